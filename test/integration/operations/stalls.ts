import { Queue } from 'bullmq';
import { test } from 'vitest';
import { keys, PREFIX } from '../../../src/store/keys.ts';
import type { Driftbell } from '../../support/driftbell.ts';
import { startHookServer } from '../../support/hook-server.ts';
import { get, logged, role, scrape } from '../../support/operator.ts';
import type { Stage } from '../../support/stage.ts';
import { eventually, waitFor } from '../../support/wait.ts';
import { setStage } from './stage.ts';

const PATIENTLY = { timeout: 90_000 };

/** What the log, the metric and both probes say once the stage is first named. */
async function untilReported(driftbell: Driftbell, stage: string) {
  await waitFor(`the ${stage} stage to be named`, () => logged(driftbell, 'wedged').length, PATIENTLY);
  const [metrics, ...probes] = await Promise.all([
    scrape(driftbell),
    get(`${driftbell.url}/healthz`),
    get(`${driftbell.url}/readyz`),
  ]);
  const named = Object.keys(metrics).filter((series) => series.startsWith('driftbell_stage_wedged') && metrics[series]);
  return { metrics, probes, named, logged: [...new Set(logged(driftbell, 'wedged').map((line) => line.stage))] };
}

const reportOf = (stage: string) => ({ logged: [stage], named: [`driftbell_stage_wedged{stage="${stage}"}`] });

function pause(stage: Stage, queue: string) {
  return stage.own(new Queue(queue, { connection: stage.store, prefix: `${PREFIX}queue` })).pause();
}

test.concurrent.for([
  ['evaluate', 'evaluate', /^503 the (evaluate stage|worker of the evaluate queue) is wedged/],
  ['send', 'slack', /^503 the (send stage for slack|worker of the slack queue) is wedged/],
] as const)(
  'a stalled %s stage is named, stops the heartbeat, and recovers',
  async ([name, queue, answer], context) => {
    const { expect } = context;
    const stage = await setStage(context);
    const deadMan = stage.own(await startHookServer());
    const down = stage.own(await startHookServer());
    await down.close();
    const driftbell = await stage.run({
      heartbeat: { url: deadMan.url, every: '1s' },
      receivers: { chat: { slack: { channel: 'C0ALERTS' } }, down: { webhook: { url: down.url } } },
      routes: [{ to: ['chat', 'down'] }],
    });
    await waitFor('a check to arrive', () => stage.store.hexists(keys.checkMarks, 'send slack'));
    await waitFor('a ping', () => deadMan.requests.length);
    await pause(stage, queue);
    await stage.addApp('shop', { sync: 'OutOfSync' });

    const report = await untilReported(driftbell, name);
    const pings = deadMan.requests.length;
    expect(report).toMatchObject({
      ...reportOf(name),
      probes: [expect.stringMatching(answer), expect.stringMatching(answer)],
    });
    expect(report.metrics[`driftbell_queue_lag_seconds{queue="${queue}"}`]).toBeGreaterThan(20);
    expect(report.metrics.driftbell_wedged_parts).toBeGreaterThan(0);
    expect(report.probes[0]).not.toContain('webhook');

    let pingsWhileWedged = pings;
    await eventually(async () => {
      const count = deadMan.requests.length;
      const health = await get(`${driftbell.url}/healthz`);
      if (health !== '200 ok') pingsWhileWedged = count;
      expect(health).toBe('200 ok');
    }, PATIENTLY);
    // One may have been on its way.
    expect(pingsWhileWedged - pings).toBeLessThanOrEqual(1);
    await stage.untilMessage('shop');
    await waitFor('the pings to go on', () => deadMan.requests.length > pingsWhileWedged + 1);
    expect(await scrape(driftbell)).toMatchObject({ driftbell_recoveries_total: 1 });
    expect(stage.headlines()).toEqual(['Warning: OutOfSyncManual · shop']);
  },
);

test.concurrent(
  'a stalled store stage is named and recovers, but a full Redis is no cause to restart',
  async (context) => {
    const { expect } = context;
    const stage = await setStage(context);
    const watcher = await stage.run({}, role('watcher'));
    await stage.store.set(keys.lease('default'), 'of the wrong type');
    const answer = '503 the store stage is wedged';
    expect(await untilReported(watcher, 'store')).toMatchObject({ ...reportOf('store'), probes: [answer, answer] });
    await waitFor('it to watch again', watcher.isReady);

    await stage.redis.cli('config', 'set', 'maxmemory', '1');
    await eventually(async () => expect((await scrape(watcher)).driftbell_redis_up).toBe(0));
    expect(await get(`${watcher.url}/healthz`)).toBe('200 ok');
  },
);

test.concurrent('a watcher with no workers names the evaluate stage, and is not restarted for it', async (context) => {
  const { expect } = context;
  const stage = await setStage(context);
  const watcher = await stage.run({}, role('watcher'));
  const answer = '200 ok here, but\nthe evaluate stage is wedged';
  expect(await untilReported(watcher, 'evaluate')).toMatchObject({
    ...reportOf('evaluate'),
    probes: [answer, answer],
    metrics: { driftbell_wedged_parts: 0, driftbell_recoveries_total: 0 },
  });
});
