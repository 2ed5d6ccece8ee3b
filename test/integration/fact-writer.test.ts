import { test } from 'vitest';
import { createTracker } from '../../src/kinds/tracker.ts';
import { storedFacts } from '../../src/store/facts.ts';
import { keys } from '../../src/store/keys.ts';
import { holderOf } from '../../src/store/lease.ts';
import { EVALUATE } from '../../src/store/queues.ts';
import { createFactWriter } from '../../src/watcher/fact-writer.ts';
import { setUpNotifier } from '../support/notifier.ts';
import { application } from '../support/objects.ts';
import { MINUTE, START } from '../support/timeline.ts';

test.concurrent.for([
  { sync: 'Synced', addsJob: false },
  { sync: 'OutOfSync', addsJob: true },
])('a first comparison that says $sync is stored at once, and adds a job: $addsJob', async (row, context) => {
  const { runtime } = (await setUpNotifier(context)).receiver;
  const lease = { cluster: 'default', process: 'p', attempt: 1 };
  await runtime.redis.hset(keys.lease('default'), 'holder', holderOf(lease));
  const tracker = createTracker('default', 'Application');
  const watch: any = { kind: 'Application', tracker, watch: { state: 'live' }, steps: 0 };
  const writer = createFactWriter({ runtime, lease, watches: [watch], prober: { notice() {} } as any }, {} as any);
  tracker.saw(application('shop', { reconciledAt: START }), { now: START, watched: false });

  const now = START + 3 * MINUTE;
  const compared = application('shop', { reconciledAt: now, sync: row.sync });
  await writer.write(watch, tracker.saw(compared, { now, watched: true }));

  const { value: facts } = await storedFacts(runtime.redis, 'default', 'Application').next();
  const [{ next }] = await runtime.queues.loads([EVALUATE.queue]);
  context.expect(facts).toMatchObject([{ sync: row.sync, reconciledAt: now }]);
  context.expect(next !== undefined).toBe(row.addsJob);
});
