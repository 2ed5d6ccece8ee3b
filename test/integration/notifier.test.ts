import { setTimeout as sleep } from 'node:timers/promises';
import { test, type TestContext } from 'vitest';
import { act } from '../../src/app/act.ts';
import { loadDue, loadSummary } from '../../src/notify/load.ts';
import { stepOf } from '../../src/notify/pending.ts';
import { send } from '../../src/notify/send.ts';
import { summariseStorms } from '../../src/notify/summarise.ts';
import { notify } from '../../src/service/pipeline.ts';
import { throttle } from '../../src/store/rate-limits.ts';
import { RECOVERED } from '../support/channel-samples.ts';
import { startProxy, startRedis } from '../support/cluster.ts';
import { textOf } from '../support/fake-slack.ts';
import { startHookServer } from '../support/hook-server.ts';
import { setUpNotifier } from '../support/notifier.ts';
import { waitFor } from '../support/wait.ts';

const ACK = { by: 'U024BE7LH', via: 'slack', at: 1, severity: 'warning' } as const;

/** `a` has a message of its own, and `b` is in a summary. */
async function withSummary(context: TestContext) {
  const rig = await setUpNotifier(context);
  await rig.set('a');
  await rig.set('b');
  await rig.settle();
  context.expect(rig.headlines()).toEqual(['Warning: OutOfSyncManual · a', 'Warning: 1 more issue']);
  return rig;
}

test.concurrent('a closed summary is not posted again for a member whose own edit is late', async (context) => {
  const { set, settle, slack, headlines, redis } = await withSummary(context);
  await set('b', { severity: 'critical' });
  await settle();
  const own = slack.messages[2];
  const { push } = slack.calls;
  let isRefused = false;
  slack.calls.push = (call) => {
    if (call.method === 'chat.update' && call.args.ts === own.ts && !isRefused) {
      isRefused = true;
      slack.fail({ method: 'chat.update', times: 1, retryAfter: 1 });
    }
    return push.call(slack.calls, call);
  };
  await set('b', RECOVERED);
  await settle();
  context.expect(isRefused).toBe(true);
  context.expect(headlines().slice(1)).toEqual(['Resolved: 1 issue', 'Resolved: OutOfSyncManual · b']);
  context.expect(await redis.keys('driftbell:storm|*')).toEqual([]);
});

async function loadSummaryOf({ redis, receiver }: Awaited<ReturnType<typeof setUpNotifier>>) {
  const [key] = await redis.keys('driftbell:storm|*');
  return loadSummary(receiver, key.replace('driftbell:', ''));
}

async function dueSteps({ receiver }: Awaited<ReturnType<typeof setUpNotifier>>) {
  const { singles, stormStates } = await loadDue(receiver, Date.now());
  return [singles.map((pending) => stepOf(pending, Date.now())), stormStates] as const;
}

test.concurrent("a member that waits out Slack's Retry-After does not keep the notifier busy", async (context) => {
  const { set, settle, pass, redis } = await withSummary(context);
  await set('b', { severity: 'critical' });
  await settle();
  await throttle(redis, 'chat.update', 600_000);
  await set('b', { reason: 'OutOfSync' });
  await pass();
  await redis.del(...(await redis.keys('driftbell:queue:*')));
  await pass();
  context.expect(await redis.llen('driftbell:queue:slack:wait')).toBe(0);
});

test.concurrent('a worker that wakes from a pause cannot reopen a member that has ended', async (context) => {
  const rig = await withSummary(context);
  await rig.set('b', { dueAt: 1 });
  const stale = await dueSteps(rig);
  await rig.set('b', RECOVERED);
  await rig.settle();

  await summariseStorms(rig.receiver, ...stale, Date.now()).catch(() => {});
  await rig.settle();
  context.expect(rig.headlines()).toEqual(['Warning: OutOfSyncManual · a', 'Resolved: 1 issue']);
});

test.concurrent("a worker that wakes from a pause cannot cancel a summary's pending edit", async (context) => {
  const rig = await withSummary(context);
  const stale = await loadSummaryOf(rig);
  await rig.set('b', RECOVERED);
  await summariseStorms(rig.receiver, ...(await dueSteps(rig)), Date.now());

  await context.expect(send(rig.receiver, stale)).rejects.toThrow('another worker');
  await rig.settle();
  context.expect(rig.headlines()).toContain('Resolved: 1 issue');
});

test.concurrent('a worker that wakes from a pause cannot edit an ended issue back to open', async (context) => {
  const rig = await setUpNotifier(context);
  await rig.set('a');
  await rig.settle();
  await rig.set('a', { ack: ACK });
  const [stale] = (await loadDue(rig.receiver, Date.now())).singles;
  await rig.set('a', RECOVERED);
  await rig.settle();

  await context.expect(send(rig.receiver, stale)).rejects.toThrow('another worker');
  context.expect(rig.headlines()).toEqual(['Resolved: OutOfSyncManual · a']);
});

test.concurrent('an edit that arrived unconfirmed is undone when the issue changes back', async (context) => {
  const { set, settle, pass, slack } = await setUpNotifier(context);
  await set('a');
  await settle();
  slack.fail({ method: 'chat.update', times: 1, accept: true, status: 503 });
  await set('a', { ack: ACK });
  await pass();
  context.expect(textOf(slack.messages[0])).toContain('Taken by');

  await set('a', { ack: undefined });
  await settle();
  context.expect(textOf(slack.messages[0])).not.toContain('Taken by');
});

test.concurrent('messages left in an archived channel do not hold up the channel that replaced it', async (context) => {
  const { set, settle, slack, redis, headlines } = await setUpNotifier(context);
  await set('a');
  await settle();
  slack.archive('C0ALERTS');
  await set('a', RECOVERED);
  await set('b', { severity: 'critical' });
  await settle('C0NEW');
  context.expect(headlines().at(-1)).toBe('Critical: OutOfSyncManual · b');
  context.expect(await redis.hlen('driftbell:trouble')).toBe(0);
});

/** An alert has been raised in Alertmanager, and its refresh has just been loaded. */
async function withRefreshDue(context: TestContext) {
  const alertmanager = await startHookServer();
  context.onTestFinished(() => alertmanager.close());
  const rig = await setUpNotifier(context, { alertmanager: { url: alertmanager.url, refreshEvery: '1s' } });
  await rig.set('a');
  await rig.pass();
  const refresh = await waitFor('the refresh', async () => (await loadDue(rig.receiver, Date.now())).singles[0]);
  return {
    ...rig,
    alertmanager,
    refresh,
    alerts: () =>
      alertmanager.requests.map(({ body: [{ endsAt }] }) => (Date.parse(endsAt) <= Date.now() ? 'ended' : 'firing')),
  };
}

/** The delivery as Redis holds it while Alertmanager has the next request and has not yet answered. */
function storedDuringNextSend({ alertmanager, redis, refresh }: Awaited<ReturnType<typeof withRefreshDue>>) {
  return new Promise<string | null>((resolve, reject) =>
    alertmanager.answerNext((response) =>
      redis
        .hget('driftbell:deliveries|chat', refresh.id)
        .finally(() => response.end())
        .then(resolve, reject),
    ),
  );
}

test.concurrent('an Alertmanager refresh writes nothing ahead to Redis', async (context) => {
  const rig = await withRefreshDue(context);
  const before = await rig.redis.hget('driftbell:deliveries|chat', rig.refresh.id);
  const during = storedDuringNextSend(rig);
  // It stays fresh however slow this machine is.
  await send(rig.receiver, { ...rig.refresh, loadedAt: Date.now() + 600_000 });
  context.expect(await during).toBe(before);
  context.expect(rig.alerts()).toEqual(['firing', 'firing']);
});

test.concurrent('a refresh that was held up writes ahead, and is sent if the issue is still open', async (context) => {
  const rig = await withRefreshDue(context);
  await sleep(2100);
  const during = storedDuringNextSend(rig);
  await send(rig.receiver, rig.refresh);
  context.expect(JSON.parse((await during)!)).toMatchObject({ shown: { status: '' } });
  context.expect(rig.alerts()).toEqual(['firing', 'firing']);
});

test.concurrent('a refresh that was held up while another worker sent the end is not sent', async (context) => {
  const rig = await withRefreshDue(context);
  await rig.set('a', RECOVERED);
  await rig.settle();
  await sleep(2100);

  await context.expect(send(rig.receiver, rig.refresh)).rejects.toThrow('another worker');
  context.expect(rig.alerts()).toEqual(['firing', 'ended']);
});

/** The primary has a replica, which hears nothing more once `cutOff` is called. */
async function withReplica(context: TestContext) {
  const rig = await setUpNotifier(context);
  await rig.redis.config('SET', 'repl-diskless-sync-delay', 0);
  const link = await startProxy(rig.server.port);
  context.onTestFinished(() => link.close());
  const replica = await startRedis({ settings: [`replicaof 127.0.0.1 ${link.port}`] });
  context.onTestFinished(() => replica.close());
  await waitFor('the replica', async () => (await rig.redis.info('replication')).includes('state=online'));
  return {
    ...rig,
    cutOff: link.blackhole,
    /** Kills the primary as soon as Driftbell has begun to wait for the replica. */
    crashDuring: async (work: () => Promise<unknown>) => {
      link.blackhole();
      const outcome = work().then(
        () => 'done',
        () => 'failed',
      );
      await waitFor('a WAIT', async () => (await rig.redis.info('commandstats')).includes('cmdstat_wait'));
      await rig.server.stop();
      return outcome;
    },
  };
}

test.concurrent('nothing is posted that a failover would forget', async (context) => {
  const { set, pass, crashDuring, slack } = await withReplica(context);
  await set('a');
  context.expect(await crashDuring(pass)).toBe('failed');
  context.expect(slack.messages).toEqual([]);
});

test.concurrent('no click is answered that a failover would forget', async (context) => {
  const { set, crashDuring, receiver } = await withReplica(context);
  await set('a', { receivers: [] });
  const click = () => act(receiver.runtime, { keys: ['prod/drift/Application/argocd/a'] }, { do: 'ack' }, ACK);
  context.expect(await crashDuring(click)).toBe('failed');
});

test.concurrent('a replica that stays away delays an alert, and does not stop it', async (context) => {
  const { set, settle, cutOff, headlines } = await withReplica(context);
  cutOff();
  await set('a');
  await settle();
  context.expect(headlines()).toEqual(['Warning: OutOfSyncManual · a']);
});

test.concurrent('a first post waits for Redis no more than five times', async (context) => {
  const { set, redis, receiver } = await setUpNotifier(context, undefined, { storm: { after: '5', per: '10m' } });
  // Redis does not know the scripts before.
  await set('a');
  await notify(receiver);
  await set('b');
  let [unanswered, roundTrips] = [0, 0];
  const sendCommand = redis.sendCommand.bind(redis);
  redis.sendCommand = (command) => {
    if (unanswered++ === 0) roundTrips++;
    void command.promise.finally(() => unanswered--);
    return sendCommand(command);
  };
  const beforePosts: number[] = [];
  const post = (message) => (beforePosts.push(roundTrips), receiver.channel.post(message));
  await notify({ ...receiver, channel: { ...receiver.channel, post, methods: undefined } });
  context.expect(beforePosts).toEqual([5]);
});
