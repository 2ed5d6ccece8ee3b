import { test, vi } from 'vitest';
import { freePort } from '../../scripts/rig/ports.ts';
import { startRedis } from '../../scripts/rig/redis.ts';
import { checkRedis } from '../../src/app/doctor/redis.ts';
import { buildDigest } from '../../src/digest/build.ts';
import type { Engine } from '../../src/engine/engine.ts';
import { factFrom } from '../../src/kinds/tracker.ts';
import { DAY, HOUR } from '../../src/lib/time.ts';
import { newPass } from '../../src/notify/job.ts';
import { loadDue } from '../../src/notify/load.ts';
import { summarise } from '../../src/notify/summarise.ts';
import { checkHealth, createHealth } from '../../src/server/health.ts';
import { createEvaluator } from '../../src/service/evaluator.ts';
import { repairReceivers, repairTables } from '../../src/service/repairs.ts';
import { checkReceiver, markEvaluated, markSent, readCheckMarks } from '../../src/store/checks.ts';
import { openRedis } from '../../src/store/connection.ts';
import { pendingReceivers } from '../../src/store/deliveries.ts';
import { digestMark, makeDigestDue, readPast } from '../../src/store/digests.ts';
import { askForEvidence, nextAsked } from '../../src/store/evidence.ts';
import { storeReports } from '../../src/store/facts.ts';
import { claimHeartbeat } from '../../src/store/heartbeat.ts';
import { comparedTable, factsTable, ISSUES_TABLE, keys } from '../../src/store/keys.ts';
import { scanKeys } from '../../src/store/list-keys.ts';
import { holderOf, releaseLease, takeLeases } from '../../src/store/lease.ts';
import { catchUp, createMirror } from '../../src/store/mirror.ts';
import { hasOlderWorker } from '../../src/store/older-replicas.ts';
import { openQueues } from '../../src/store/queues.ts';
import { restorePending } from '../../src/store/receiver-keys.ts';
import { readSilences, setSilence } from '../../src/store/rows.ts';
import { runCli } from '../support/driftbell.ts';
import { setUpNotifier } from '../support/notifier.ts';
import { application } from '../support/objects.ts';
import { eventually } from '../support/wait.ts';

async function watch(redis: any, cluster: string) {
  const lease = { cluster, process: 'p', attempt: 1 };
  // With no expiry, which a busy machine could reach before the report.
  await redis.hset(keys.lease(cluster), 'holder', holderOf(lease));
  const fact = factFrom(cluster, 'Application', application('shop', { sync: 'OutOfSync' }), Date.now());
  await storeReports(redis, [
    {
      lease,
      lastEventAt: Date.now(),
      watches: [{ kind: 'Application', state: 'live', since: 0 }],
      facts: { kind: 'Application', writes: [{ ref: 'argocd/shop', fact }] },
    },
  ]);
}

async function mirrorOf({ redis, config }: any) {
  const mirror = createMirror(config, 0);
  await catchUp(redis, mirror);
  return mirror;
}

test.concurrent("a mirror keeps a cluster's watches as one array until they change", async (context) => {
  const { runtime } = (await setUpNotifier(context)).receiver;
  const name = runtime.config.clusters[0]!.name;
  await watch(runtime.redis, name);
  const mirror = await mirrorOf(runtime);
  const watches = () => mirror.engine.cache.get(name)!.watchStatus.watches;
  const first = watches();
  await catchUp(runtime.redis, mirror);
  context.expect(watches()).toBe(first);
  await runtime.redis.hset(keys.watches, name, JSON.stringify([{ ...first[0], state: 'blind' }]));
  await catchUp(runtime.redis, mirror);
  context.expect([first, watches()]).toMatchObject([[{ state: 'live' }], [{ state: 'blind' }]]);
});

test.concurrent('after a throw, the evaluate job goes on with a new mirror', async (context) => {
  const { receiver } = await setUpNotifier(context);
  const engines: Engine[] = [];
  const evaluate = createEvaluator(receiver.runtime, (engine) => {
    if (engines.push(engine) === 2) throw new RangeError('unforeseen');
  });
  await evaluate();
  await context.expect(evaluate()).rejects.toThrow('unforeseen');
  await evaluate();
  context.expect(engines.map((engine) => engine === engines[0])).toEqual([true, true, false]);
});

test.concurrent('issues that are lost again straight after a repair are put back again', async (context) => {
  const { redis, receiver, set } = await setUpNotifier(context);
  await set('shop');
  const table = keys.table(ISSUES_TABLE);
  const before = await redis.hgetall(table);
  const evaluate = createEvaluator(receiver.runtime, () => {});
  // A row that cannot be read, so that the first job repairs without waiting for the next count of the rows.
  await redis.multi().hset(keys.table('silences'), 'bad', '{').zadd(keys.changes, 1, 'silences bad').exec();
  await evaluate();
  await redis.del(table);
  await evaluate();
  context.expect(Object.keys(before)).toHaveLength(1);
  context.expect(await redis.hgetall(table)).toEqual(before);
});

test.concurrent.for([keys.table(factsTable('default', 'Application')), keys.changes])(
  'a new mirror does not take the loss of %s for deleted objects',
  async (key, context) => {
    const { expect } = context;
    const { redis, receiver } = await setUpNotifier(context);
    await watch(redis, 'default');
    expect(await mirrorOf(receiver.runtime)).toMatchObject({ isDamaged: false });
    await redis.del(key);
    const damaged = await mirrorOf(receiver.runtime);
    expect(damaged.isDamaged).toBe(true);

    await repairTables(receiver.runtime, damaged);
    const { isDamaged, engine } = await mirrorOf(receiver.runtime);
    expect([isDamaged, engine.cache.get('default')!.watchStatus.watched]).toEqual([false, false]);
    expect(engine.selfStatus).toMatchObject({ isLossPartial: true });
  },
);

test.concurrent(
  'a worker puts back the silences that Redis has lost, but not one that was removed',
  async (context) => {
    const { redis, receiver } = await setUpNotifier(context);
    const silence = (id: string): any => ({ id, match: {}, until: Date.now() + HOUR });
    for (const id of ['kept', 'removed']) await setSilence(redis, id, silence(id));
    const mirror = await mirrorOf(receiver.runtime);
    await setSilence(redis, 'removed', undefined);
    await redis.del(keys.table('silences'));
    await repairTables(receiver.runtime, mirror);
    context.expect(await readSilences(redis)).toMatchObject([{ id: 'kept' }]);
  },
);

test.concurrent(
  'a worker puts back lost facts with their history, and the watcher must list again',
  async (context) => {
    const { redis, receiver } = await setUpNotifier(context);
    await watch(redis, 'default');
    const table = keys.table(factsTable('default', 'Application'));
    const [before, mirror] = [await redis.hgetall(table), await mirrorOf(receiver.runtime)];
    await redis.del(table);
    await repairTables(receiver.runtime, mirror);
    context.expect(before['argocd/shop']).toContain('"bad"');
    context.expect([await redis.hgetall(table), await redis.exists(keys.lease('default'))]).toEqual([before, 0]);
  },
);

test.concurrent('the open members of a lost summary are announced anew', async (context) => {
  const { expect } = context;
  const { redis, receiver, set, settle, slack } = await setUpNotifier(context);
  for (const name of ['one', 'two', 'three', 'four']) await set(name);
  await settle();
  await repairReceivers(receiver.runtime);
  const posts = slack.messages.length;
  expect(await redis.hget(keys.meta, 'lostAt')).toBeNull();

  const [summary] = await scanKeys(redis, keys.summary('storm|*'));
  const members = await redis.hkeys(summary);
  await redis.del(summary);
  await repairReceivers(receiver.runtime);
  await settle();
  expect(await redis.hget(keys.meta, 'lostAt')).not.toBeNull();
  expect(slack.messages).toHaveLength(posts + 1);
  const [next] = await scanKeys(redis, keys.summary('storm|*'));
  expect((await redis.hkeys(next)).sort()).toEqual(members.sort());
});

test.concurrent('a digest that waits is sent once, although the pending notifications are lost', async (context) => {
  const { redis, receiver, settle, slack } = await setUpNotifier(context);
  const request = { from: 0, to: Date.now(), timezone: 'UTC', match: {} };
  const digest = buildDigest((await mirrorOf(receiver.runtime)).engine, await readPast(redis, request), request);
  await makeDigestDue(redis, 'daily', await digestMark(redis, 'daily', request.to), digest, ['chat']);
  await redis.del(keys.pending('chat'));
  await repairReceivers(receiver.runtime);
  await settle();
  await restorePending(redis, ['chat']);
  await settle();
  context.expect(slack.messages).toHaveLength(1);
  context.expect(await redis.exists(keys.deliveries('chat'), keys.hasPending)).toBe(0);
});

test.concurrent('a summary that waits is sent, although the pending notifications are lost', async (context) => {
  const { redis, receiver, set, settle, headlines } = await setUpNotifier(context);
  await set('one');
  await settle();
  for (const name of ['two', 'three']) await set(name);
  await summarise(receiver, await loadDue(receiver, Date.now()), Date.now(), newPass());
  await redis.del(keys.pending('chat'));
  await repairReceivers(receiver.runtime);
  await settle();
  context
    .expect(headlines())
    .toEqual([context.expect.stringContaining('one'), context.expect.stringContaining('2 more issues')]);
});

test.concurrent(
  'a digest that a fast clock sent early is not repeated, and holds back no later one',
  async (context) => {
    const { expect } = context;
    const { redis } = await setUpNotifier(context);
    const now = Date.now();
    await digestMark(redis, 'unsent', now + HOUR);
    expect(await digestMark(redis, 'unsent', now)).toEqual({ through: now, sent: false });
    for (const [ahead, through] of [
      [HOUR, now + HOUR],
      [400 * DAY, now],
    ]) {
      await redis.hset(keys.digestsSent, 'sent', JSON.stringify({ through: now + ahead, sent: true }));
      expect(await digestMark(redis, 'sent', now)).toMatchObject({ through });
    }
  },
);

test.concurrent('a watch event that a fast clock dated holds back no later heartbeat', async (context) => {
  const { redis } = await setUpNotifier(context);
  const now = Date.now();
  const granted = [];
  for (const lastEventAt of [now + HOUR, now, now]) granted.push(await claimHeartbeat(redis, lastEventAt, 0));
  context.expect(granted).toEqual([false, true, false]);
});

test.concurrent('many clusters start one pipeline check between them', async (context) => {
  const { redis } = await setUpNotifier(context);
  await Promise.all(Array.from({ length: 300 }, (_, index) => watch(redis, `cluster-${index}`)));
  // One row for each cluster's fact, and the check.
  context.expect(await redis.hget(keys.meta, 'position')).toBe('301');
});

test.concurrent('a check counts as sent although the next comes before the sender has said so', async (context) => {
  const { redis } = await setUpNotifier(context);
  const evaluate = (id: string) => markEvaluated(redis, { id, cluster: 'default' }, ['slack', 'email']);
  await evaluate('1');
  await redis.del(keys.pending(checkReceiver('slack')));
  await evaluate('2');
  await markSent(redis, 'slack');
  const { sent } = await readCheckMarks(redis, ['slack', 'email']);
  context.expect(Object.fromEntries(sent)).toEqual({ slack: '1', email: '' });
});

/** The stages that stand still from one health check to the next, with `between` run before each. */
async function stillAfter(runtime: any, between: (step: number) => Promise<unknown>) {
  const health = createHealth();
  for (let step = 1; step <= 3; step++) {
    await runtime.redis.del(keys.checkStarted);
    await between(step);
    await checkHealth({ runtime, health, watchers: [] } as any);
  }
  return health.stalls.filter(({ stillMs }) => stillMs > 0).map(({ part }) => part);
}

test.concurrent('replicas of release 0.1.0 are not taken for wedged stages, unless they stop', async (context) => {
  const { expect } = context;
  const { redis, receiver } = await setUpNotifier(context);
  const renew = (step: number) => redis.hset(keys.lease('default'), { holder: 'old 1', beatAt: step, heardAt: step });
  const sweep = () => redis.del(keys.pendingReceivers);
  const still = (between: (step: number) => Promise<unknown>) => stillAfter(receiver.runtime, between);
  expect(await still((step) => renew(step).then(() => pendingReceivers(redis, [])))).toContain('the evaluate stage');
  expect(await still((step) => renew(step).then(sweep))).toEqual([]);
  expect(await still(sweep)).toEqual(['the store stage']);
});

test.concurrent('what a worker of release 0.1.0 has sent is not logged as lost', async (context) => {
  const { redis, receiver, set } = await setUpNotifier(context);
  const error = vi.fn();
  async function emptied(...others: string[]) {
    await hasOlderWorker(redis);
    await set('shop');
    await redis.del(keys.pending('chat'), ...others);
    await repairReceivers({ ...receiver.runtime, log: { error } as any });
    return error.mock.calls.splice(0).map(([line]) => line.keys);
  }
  context.expect([await emptied(), await emptied(keys.pendingReceivers)]).toEqual([[['owed|chat']], []]);
});

test.concurrent('jobs run under an ACL without INFO, and any other refusal is logged', async (context) => {
  const { expect, onTestFinished } = context;
  const { server, receiver } = await setUpNotifier(context);
  async function workAs(user: string, ...rules: string[]) {
    await server.cli('acl', 'setuser', user, 'on', '>secret', '~driftbell:*', '+@all', '-@dangerous', ...rules);
    const { config } = receiver.runtime;
    const settings = { ...config.redis, url: server.url.replace('//', `//${user}:secret@`) };
    const [redis, handle, error] = [await openRedis(settings), vi.fn(), vi.fn()];
    const queues = openQueues(redis, settings, { error, debug() {} } as any);
    onTestFinished(() => queues.close().finally(() => redis.disconnect()));
    await queues.work(user, 1, handle);
    await queues.enqueue({ queue: user, name: 'job' });
    return { handle, error, config: { ...config, redis: settings } };
  }
  const [usual, narrow] = [await workAs('usual'), await workAs('narrow', '-@blocking')];
  await eventually(() => expect(usual.handle).toHaveBeenCalledWith('job'));
  await eventually(() => expect(narrow.error.mock.calls[0][0].error).toContain('bzpopmin'));
  expect(usual.error).not.toHaveBeenCalled();
  expect(await checkRedis(usual.config)).toMatchObject([{ status: 'warning', cure: expect.stringContaining('+info') }]);
});

test.concurrent('run and doctor refuse a Redis in cluster mode', async ({ expect, onTestFinished }) => {
  const server = await startRedis({ settings: ['cluster-enabled yes', `cluster-port ${await freePort()}`] });
  onTestFinished(() => server.close());
  await server.cli('cluster', 'addslotsrange', '0', '16383');
  async function outcome(database: number, ...args: string[]) {
    const config = { redis: { url: `${server.url}/${database}` }, clusters: [{ kubeconfig: 'absent' }] };
    const { code, stdout, stderr } = await runCli([...args, '--config', 'c.yaml'], {
      files: { 'c.yaml': JSON.stringify(config) },
    });
    return [code, (stdout + stderr).match(/Redis is in cluster mode/g)?.length];
  }
  expect(await outcome(0, 'run', '--role', 'worker')).toEqual([2, 1]);
  expect(await outcome(1, 'run', '--role', 'worker')).toEqual([2, 1]);
  expect(await outcome(0, 'doctor')).toEqual([1, 1]);
});

test("one cluster's corrupt queue holds up no other's evidence", async (context) => {
  const { redis } = await setUpNotifier(context);
  await redis.set(keys.evidenceQueue('broken'), 'x');
  await askForEvidence(redis, [{ cluster: 'sound', app: 'argocd/shop' } as any]);
  const asked = await nextAsked(redis, ['broken', 'idle', 'sound']);
  context.expect(asked).toMatchObject({ cluster: 'sound', app: 'argocd/shop' });
  await context.expect(nextAsked(redis, ['broken'])).rejects.toThrow('WRONGTYPE');
});

/** How release 0.1.0 takes a lease. It gives 0, or when the holder last renewed it. */
const OLDER_TAKE = `
local holder = redis.call('HGET', ARGV[1], 'holder')
if holder and string.sub(holder, 1, #ARGV[3]) ~= ARGV[3] then return redis.call('HGET', ARGV[1], 'beatAt') end
redis.call('HSET', ARGV[1], 'holder', ARGV[2], 'beatAt', 0, 'heardAt', 0)
redis.call('PEXPIRE', ARGV[1], 600000)
return 0`;

test('a lease that release 0.1.0 holds, or a corrupt one, affects no other in its batch', async (context) => {
  const { expect } = context;
  const { redis } = await setUpNotifier(context);
  const takeAsOlder = (cluster: string) => redis.eval(OLDER_TAKE, 0, keys.lease(cluster), 'old 1', 'old');
  const leases = ['theirs', 'corrupt', 'ours'].map((cluster) => ({ cluster, process: 'new', attempt: 1 }));
  const compared = [{ ref: 'argocd/shop', reconciledAt: 7 }];
  const reports = leases.map((lease) => ({ lease, lastEventAt: 5, compared }));
  await redis.set(keys.lease('corrupt'), 'x');
  expect(await takeAsOlder('theirs')).toBe(0);

  // Sent together, so that no lease can run out in between. The first two calls only load the scripts.
  await Promise.all([takeLeases(redis, []), storeReports(redis, [])]);
  const [outcomes, results, renewedAt] = await Promise.all([
    takeLeases(redis, leases),
    storeReports(redis, reports),
    takeAsOlder('ours'),
  ]);
  expect(outcomes.map(({ taken }) => taken)).toEqual([false, false, true]);
  expect(results.map(String)).toEqual([
    expect.stringContaining('has passed'),
    expect.stringContaining('WRONGTYPE'),
    '0',
  ]);
  expect(Number(renewedAt)).toBeGreaterThan(0);
  const stored = leases.map(({ cluster }) => redis.hget(keys.table(comparedTable(cluster)), 'argocd/shop'));
  expect(await Promise.all(stored)).toEqual([null, null, '7']);

  for (const lease of [leases[0], leases[2]]) await releaseLease(redis, lease);
  expect([await redis.hget(keys.lease('theirs'), 'holder'), await takeAsOlder('ours')]).toEqual(['old 1', 0]);
  await redis.del(keys.lease('theirs'));
  expect(await takeLeases(redis, [leases[0], leases[2]])).toMatchObject([{ taken: true }, { taken: false }]);
});
