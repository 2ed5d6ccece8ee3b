import { test } from 'vitest';
import { HOUR, MINUTE } from '../../../src/lib/time.ts';
import { keys } from '../../../src/store/keys.ts';
import { startHookServer } from '../../support/hook-server.ts';
import { logged, role } from '../../support/operator.ts';
import { steppingClock } from '../../support/stepping-clock.ts';
import { waitFor } from '../../support/wait.ts';
import { setStage } from './stage.ts';

test.concurrent('alerts and the heartbeat go on when a clock that was an hour fast is corrected', async (context) => {
  const { expect } = context;
  const stage = await setStage(context);
  const clock = stage.own(steppingClock(HOUR));
  const deadMan = stage.own(await startHookServer());
  await stage.addApp('early');
  await stage.addApp('waits', { driftFor: '8s' });
  const driftbell = await stage.run({ heartbeat: { url: deadMan.url, every: '1s' } }, clock);
  await stage.drift('early');
  await Promise.all([stage.untilMessage('early'), waitFor('a ping', () => deadMan.requests.length)]);
  await stage.drift('waits');
  await stage.untilIssue('waits', 'pending');

  clock.shiftTo(0);
  await waitFor('the step to be logged', () => logged(driftbell, 'the clock has stepped').length);
  const pings = deadMan.requests.length;
  await stage.addApp('late', { sync: 'OutOfSync' });
  await stage.sync('early');
  await Promise.all([stage.untilMessage('late'), stage.untilMessage('waits'), stage.untilMessage('early', 'Resolved')]);
  await waitFor('another ping', () => deadMan.requests.length > pings + 1);
  expect(stage.headlines()).toEqual([
    'Resolved: OutOfSyncManual · early',
    'Warning: OutOfSyncManual · late',
    'Warning: OutOfSyncManual · waits',
  ]);
  for (const { firstSeen } of await stage.stored()) expect(firstSeen).toBeLessThan(Date.now());
});

test.concurrent('a replica whose clock is wrong from its start, or steps, keeps the common time', async (context) => {
  const { expect } = context;
  const stage = await setStage(context);
  const [workerClock, watcherClock] = [stage.own(steppingClock()), stage.own(steppingClock(HOUR))];
  await stage.addApp('patient', { sync: 'OutOfSync', driftFor: '30m' });
  const worker = await stage.run({}, { ...role('worker'), ...workerClock });
  await stage.run({}, { ...role('watcher'), ...watcherClock });
  const { firstSeen } = await stage.untilIssue('patient', 'pending');

  for (const [name, shift] of Object.entries({ ahead: 2 * HOUR, behind: -2 * HOUR })) {
    workerClock.shiftTo(shift);
    watcherClock.shiftTo(name === 'ahead' ? shift : 0);
    await stage.addApp(name, { sync: 'OutOfSync' });
    await stage.untilMessage(name);
    expect(Math.abs((await stage.untilIssue(name, 'open')).openedAt! - Date.now())).toBeLessThan(HOUR / 2);
  }
  await waitFor('the warning', () => logged(worker, "this machine's clock is off").length);
  expect(await stage.untilIssue('patient', 'pending')).toMatchObject({ firstSeen });
  expect(stage.headlines()).toEqual(['Warning: OutOfSyncManual · ahead', 'Warning: OutOfSyncManual · behind']);

  // What a step back of Redis's own clock leaves: its last reading, and every expiry, lie an hour too far ahead.
  const throttle = keys.throttle('chat.postMessage');
  await stage.store
    .multi()
    .set(throttle, '', 'PX', HOUR + 3000)
    .hincrby(keys.clock, 'readAt', HOUR)
    .exec();
  await stage.addApp('after', { sync: 'OutOfSync' });
  await stage.untilMessage('after');
});

test.concurrent('a lone replica that restarts while its clock is stepped keeps the earlier time', async (context) => {
  const { expect } = context;
  const stage = await setStage(context);
  const clock = stage.own(steppingClock());
  await stage.addApp('patient', { sync: 'OutOfSync', driftFor: '30m' });
  const driftbell = await stage.run({}, clock);
  const { firstSeen } = await stage.untilIssue('patient', 'pending');
  await waitFor('the offset', () => stage.store.hexists(keys.clock, 'offset'));

  await driftbell.kill();
  // As after a minute without a replica.
  await stage.store.pexpire(keys.clock, (await stage.store.pttl(keys.clock)) - MINUTE);
  clock.shiftTo(HOUR);
  await driftbell.start();
  await stage.addApp('late', { sync: 'OutOfSync' });
  await stage.untilMessage('late');
  expect(await stage.untilIssue('patient', 'pending')).toMatchObject({ firstSeen });
  expect(stage.headlines()).toEqual(['Warning: OutOfSyncManual · late']);
});
