import { test, type TestContext } from 'vitest';
import { explain } from '../../src/app/explain/explain.ts';
import { HOUR } from '../../src/lib/time.ts';
import { createLeftoverRemover } from '../../src/notify/leftovers.ts';
import { openReceiver } from '../../src/notify/receivers.ts';
import { openRedis } from '../../src/store/connection.ts';
import { pendingReceivers } from '../../src/store/deliveries.ts';
import { takeRateLimit } from '../../src/store/rate-limits.ts';
import { readReceiverFailures } from '../../src/store/rows.ts';
import { RECOVERED, sampleIssue } from '../support/channel-samples.ts';
import { textOf } from '../support/fake-slack.ts';
import { startHookServer } from '../support/hook-server.ts';
import { bringRetriesForward, setUpNotifier } from '../support/notifier.ts';
import { startSlowProxy } from '../support/slow-proxy.ts';
import { eventually, waitFor } from '../support/wait.ts';

type Rig = Awaited<ReturnType<typeof setUpNotifier>>;

const NO_STORMS = { storm: { after: '100', per: '10m' } };
const ACK = { by: 'U024BE7LH', via: 'slack', at: 1, severity: 'warning' } as const;

const names = (prefix: string, amount: number) => Array.from({ length: amount }, (_, index) => `${prefix}-${index}`);
const idOf = (name: string) => `prod/drift/Application/argocd/${name}@1`;
const critical = () => ({ severity: 'critical', openedAt: Date.now() }) as const;
const reworded = (words: string) => ({ description: { ...sampleIssue().description, details: [words] } });
const failureOf = async ({ redis }: Rig) => (await readReceiverFailures(redis)).get('chat');

/** A webhook that answers each event with the status for its issue's name, or never if there is none. */
async function withWebhook(context: TestContext, statusFor: (name: string) => number | undefined) {
  const hook = await startHookServer();
  context.onTestFinished(() => hook.close());
  const taken: string[] = [];
  hook.answerEach((response, { body }) => {
    const status = statusFor(body.issue.subject.name);
    if (status === 200) taken.push(body.issue.subject.name);
    if (status) response.writeHead(status).end();
  });
  const rig = await setUpNotifier(context, { webhook: { url: hook.url } });
  return { ...rig, taken, tried: () => hook.requests.map(({ body }): string => body.issue.subject.name) };
}

async function changeRecord({ redis }: Rig, key: string, field: string, change: (record: any) => unknown) {
  const record = JSON.parse((await redis.hget(`driftbell:${key}`, field))!);
  change(record);
  await redis.hset(`driftbell:${key}`, field, JSON.stringify(record));
}

test.concurrent.for([400, 500])('two messages refused with %i hold up no third', async (status, context) => {
  const rig = await withWebhook(context, (name) => (name.startsWith('bad') ? status : 200));
  for (const name of names('bad', 2)) await rig.set(name, critical());
  await waitFor('both refusals', () => rig.pass().then(() => new Set(rig.tried()).size === 2));
  const { since } = (await failureOf(rig))!;

  await rig.set('third');
  await bringRetriesForward(rig.redis);
  const before = rig.tried().length;
  await rig.pass();
  context.expect(rig.tried()[before], 'the untried warning goes before the criticals').toBe('third');
  context.expect(await failureOf(rig), 'it has been failing all along').toMatchObject({ since });
});

test.concurrent.for([400, 403, 500, undefined])(
  'a new issue overtakes 200 that are answered with %s',
  async (status, context) => {
    const rig = await withWebhook(context, (name) => (name.startsWith('bad') ? status : 200));
    await Promise.all(names('bad', 200).map((name) => rig.set(name, critical())));
    const thrown = rig.work(rig.receiver);
    await waitFor('some tries', () => rig.tried().length >= (status ? 20 : 2));
    await rig.set('new', { openedAt: Date.now() + 1 });
    const before = rig.tried().length;
    await waitFor('the new issue', () => rig.taken.length > 0);
    // Those that are refused at once for what they say are each tried without a pause.
    context.expect(rig.tried().indexOf('new') - before).toBeLessThan(status === 400 ? 200 : 5);
    context.expect(thrown).toEqual([]);
  },
);

test.concurrent('a message that hangs is not sent twice, and its end does not overtake it', async (context) => {
  const rig = await withWebhook(context, (name) => (name === 'slow' ? undefined : 200));
  await rig.set('slow', critical());
  rig.work(rig.receiver);
  await waitFor('it to hang', () => rig.tried().length > 0);
  await rig.set('slow', RECOVERED);
  await rig.set('other');
  await waitFor('the other', () => rig.taken.length > 0);
  context.expect(rig.tried()).toEqual(['slow', 'other']);
});

test.concurrent('a receiver that is down gets a try a second, and everything once it is back', async (context) => {
  let status = 503;
  const rig = await withWebhook(context, () => status);
  await Promise.all(names('app', 200).map((name) => rig.set(name)));
  const began = performance.now();
  rig.work(rig.receiver);
  await waitFor('the slow tries', () => rig.tried().length >= 23);
  context.expect(rig.tried().length).toBeLessThanOrEqual(21 + (performance.now() - began) / 1000);

  status = 200;
  await waitFor('all of them', () => rig.taken.length >= 200, { timeout: 90_000 });
  context.expect(rig.taken.toSorted()).toEqual(names('app', 200).toSorted());
  await eventually(async () => context.expect(await failureOf(rig)).toBeUndefined());
  context.expect(await rig.redis.exists('driftbell:retries|chat')).toBe(0);
});

test.concurrent('a receiver stops failing when the one message that it refused is no longer due', async (context) => {
  const rig = await withWebhook(context, () => 400);
  await rig.set('bad');
  await rig.pass();
  context.expect(await failureOf(rig)).toMatchObject({ permanent: true });
  await rig.set('bad', { coveredBy: 'prod/comparison/Source/git.example.com' });
  await rig.pass();
  context.expect(await failureOf(rig)).toBeUndefined();
});

test.concurrent('a receiver that is down is still failing when nothing is due any more', async (context) => {
  const rig = await withWebhook(context, () => 404);
  await rig.set('a');
  await rig.pass();
  await rig.set('a', { coveredBy: 'prod/comparison/Source/git.example.com' });
  await rig.settle();
  context.expect(await failureOf(rig)).toMatchObject({ error: context.expect.stringContaining('404') });
});

test.concurrent('records that are corrupt, and issues that throw, fail alone', async (context) => {
  const rig = await setUpNotifier(context, undefined, NO_STORMS);
  const { redis } = rig;
  for (const name of ['unparsable', 'undecidable', 'unrenderable']) await rig.set(name, critical());
  await redis.hset('driftbell:issues', 'prod/drift/Application/argocd/unparsable', '{"id":');
  await changeRecord(rig, 'issues', 'prod/drift/Application/argocd/undecidable', (issue) => {
    issue.terms = { chat: { quietHours: 'nonsense' } };
    issue.previous = {};
    delete issue.audience;
  });
  await changeRecord(rig, 'issues', 'prod/drift/Application/argocd/unrenderable', (issue) => delete issue.story);
  const records = { cut: '{"shown":', odd: '{"shown":7,"history":3}', spaced: '{ "alone": true }', list: '[]' };
  for (const [name, json] of Object.entries(records)) {
    await rig.set(name);
    await redis.hset('driftbell:deliveries|chat', idOf(name), json);
  }
  await redis.hset('driftbell:lanes', 'chat', 'null');
  await redis.hset('driftbell:retries|chat', idOf('cut'), '{');
  await redis.set('driftbell:digest|1', 'nonsense');
  await redis.zadd('driftbell:owed|chat', 0, 'digest|1');

  const failing = [...['undecidable', 'unparsable', 'unrenderable'].map(idOf), 'digest|1'].toSorted();
  const thrown = rig.work(rig.receiver);
  await eventually(async () => {
    context.expect((await redis.hkeys('driftbell:retries|chat')).toSorted()).toEqual(failing);
    const sent = Object.keys(records).map((name) => `Warning: OutOfSyncManual · ${name}`);
    context.expect(rig.headlines().toSorted()).toEqual(sent.toSorted());
  });
  context.expect(await failureOf(rig)).toBeDefined();
  context.expect(thrown).toEqual([]);

  const explained = (name: string) => explain(rig.receiver.runtime, `Application/${name}`, undefined);
  for (const name of ['undecidable', 'unrenderable']) {
    const { hasIssue, explanations, ownNotes } = await explained(name);
    context.expect([hasIssue, explanations]).toEqual([true, []]);
    context.expect(ownNotes).toContainEqual({
      what: `Application argocd/${name} in prod`,
      why: context.expect.stringContaining('its OutOfSyncManual cannot be shown'),
    });
  }
  context
    .expect(await explained('cut'))
    .toMatchObject({ explanations: [{ why: 'It was routed to chat.' }], ownNotes: [] });
});

test.concurrent(
  'refused messages use up no later allowance, and a refused summary goes without names',
  async (context) => {
    const rig = await setUpNotifier(context);
    const { set, slack, redis } = rig;
    for (const name of names('bad', 3)) await set(name, critical());
    slack.fail({ method: 'chat.postMessage', times: 2, error: 'slack_connect_file_link_sharing_blocked' });
    await waitFor('the summary', () => rig.pass().then(() => slack.messages.length > 0));
    context.expect(rig.headlines()).toEqual(['Critical: 2 more issues']);
    context.expect(textOf(slack.messages[0])).not.toContain('bad-');

    // The storm is over.
    await redis.hdel('driftbell:lanes', 'chat');
    await set('new', critical());
    await rig.pass();
    context.expect(rig.headlines().at(-1)).toBe('Critical: OutOfSyncManual · new');
  },
);

test.concurrent('an outage builds no backlog of single messages', async (context) => {
  const rig = await setUpNotifier(context);
  const cure = rig.slack.fail({ error: 'not_in_channel' });
  for (const name of names('app', 4)) {
    await rig.set(name);
    await rig.pass();
    await changeRecord(rig, 'lanes', 'chat', ({ other }) => (other.arrivals = []));
  }
  cure();
  await bringRetriesForward(rig.redis);
  await rig.settle();
  context.expect(rig.headlines().toSorted()).toEqual(['Warning: 3 more issues', 'Warning: OutOfSyncManual · app-0']);
});

test.concurrent('an issue that joins a summary while that is being posted is added afterwards', async (context) => {
  const rig = await setUpNotifier(context);
  await rig.set('a');
  await rig.settle();
  rig.slack.fail({ method: 'chat.postMessage', times: 1, delayMs: 2500 });
  await rig.set('b');
  const thrown = rig.work(rig.receiver);
  await waitFor('the slow post', () => rig.slack.callsTo('chat.postMessage').length === 2);
  await rig.set('c');
  await eventually(() => context.expect(rig.headlines().slice(1)).toEqual(['Warning: 2 more issues']));
  context.expect(thrown).toEqual([]);
});

test.concurrent('acknowledged issues in an archived channel go to the channel that replaced it', async (context) => {
  const rig = await setUpNotifier(context, undefined, NO_STORMS);
  for (const name of ['a', 'b']) await rig.set(name);
  await rig.settle();
  rig.slack.archive('C0ALERTS');
  for (const name of ['a', 'b']) await rig.set(name, { ack: ACK });
  await rig.set('c');
  await rig.settle('C0NEW');
  const moved = rig.slack.messages.filter(({ channel }) => channel === 'C0NEW');
  context.expect(moved.map((message) => /· (\w)/.exec(textOf(message))![1])).toEqual(['c', 'a', 'b']);
  context.expect(await failureOf(rig)).toBeUndefined();
});

test.concurrent('a Slack channel that is throttled for ever stops the others only once', async (context) => {
  const { set, slack, redis, receiver, work } = await setUpNotifier(context);
  slack.fail({ channel: 'C0ALERTS', times: 1, retryAfter: 1 });
  slack.fail({ channel: 'C0ALERTS', retryAfter: 600 });
  await set('a');
  work(receiver);
  await waitFor('the second 429', () => redis.exists('driftbell:throttle|chat.postMessage C0ALERTS'));
  const { config } = receiver.runtime;
  const other = { ...config.receivers.chat, options: { channel: 'C0OTHER' } };
  await set('b', { receivers: ['other'] });
  work({ ...(await openReceiver({ ...config, receivers: { other } }, 'other')), runtime: receiver.runtime });
  await waitFor('the other channel', () => slack.messages.length > 0);
  context.expect(slack.calls.map(({ outcome }) => outcome)).toEqual(['ratelimited', 'ratelimited', 'ok']);
});

test.concurrent('a call to notify again that is dated ahead is answered once', async (context) => {
  const { set, settle, slack } = await setUpNotifier(context);
  await set('a');
  await settle();
  await set('a', { unacknowledgedSince: 1, renotify: { at: Date.now() + HOUR, note: 'Its snooze has run out' } });
  await settle();
  context.expect(slack.messages).toHaveLength(2);
});

test.concurrent('rewording waits for news, and leaves it half of the rate limit', async (context) => {
  const rig = await setUpNotifier(context, undefined, { storm: { after: '30', per: '10m' } });
  const { set, slack, redis } = rig;
  const noisy = names('noisy', 28);
  for (const name of [...noisy, 'recovers', 'taken', 'x-summarised']) await set(name, { severity: 'critical' });
  await rig.settle();
  for (const id of await redis.hkeys('driftbell:deliveries|chat'))
    await changeRecord(rig, 'deliveries|chat', id, ({ shown }) => (shown.at -= HOUR));
  // The limit does not refill during the test.
  const update = { name: 'chat.update', every: HOUR, burst: 10 };
  const limited = { ...rig.receiver, channel: { ...rig.receiver.channel, rateLimits: { update } } };
  for (const name of noisy) await set(name, reworded('CrashLoopBackOff'));
  await set('taken', { ack: ACK });
  rig.work(limited);
  await waitFor('the spare edits', () => slack.callsTo('chat.update').length >= 5);
  context.expect(JSON.stringify(slack.callsTo('chat.update')[0].args)).toContain('Taken by');

  await set('recovers', RECOVERED);
  await set('joins', critical());
  const news = ['Resolved: OutOfSyncManual · recovers', 'Critical: 2 more issues'];
  await eventually(() => context.expect(rig.headlines()).toEqual(context.expect.arrayContaining(news)));
  context.expect(slack.callsTo('chat.update')).toHaveLength(7);
  context.expect(await takeRateLimit(redis, [], update)).toBe(0);
});

test.concurrent('Slack is sent to although Redis takes 1.5 s over each answer', async (context) => {
  const rig = await setUpNotifier(context, undefined, NO_STORMS);
  await rig.set('loads-the-scripts');
  await rig.settle();
  const proxy = await startSlowProxy(rig.server.port);
  const { runtime } = rig.receiver;
  const redis = await openRedis({ ...runtime.config.redis, url: `redis://127.0.0.1:${proxy.port}` });
  context.onTestFinished(() => (redis.disconnect(), proxy.close()));
  proxy.delay(1500);
  await rig.set('a');
  rig.work({ ...(await openReceiver(runtime.config, 'chat')), runtime: { ...runtime, redis } });
  await waitFor('the post', () => rig.slack.messages.length === 2, { timeout: 60_000 });
  context.expect(rig.headlines()[1]).toBe('Warning: OutOfSyncManual · a');
});

test.concurrent('times that were stored while the clock was an hour fast hold nothing back', async (context) => {
  const rig = await setUpNotifier(context, undefined, NO_STORMS);
  const { set, slack, redis } = rig;
  await set('edited');
  await rig.settle();
  slack.fail({ method: 'chat.postMessage', times: 1, status: 503 });
  await set('retried');
  await rig.pass();
  await set('edited', reworded('new words'));
  for (const key of ['deliveries|chat', 'retries|chat', 'trouble', 'lanes']) {
    for (const [field, json] of Object.entries(await redis.hgetall(`driftbell:${key}`))) {
      const fast = json.replace(/(?<=[:,[])\d{13}\b/g, (at) => String(Number(at) + HOUR));
      await redis.hset(`driftbell:${key}`, field, fast);
    }
  }
  for (const name of ['edited', 'retried']) await redis.zadd('driftbell:owed|chat', Date.now() + HOUR, idOf(name));
  await redis.incrby('driftbell:latest-time', HOUR);

  await pendingReceivers(redis, []);
  await rig.settle();
  context
    .expect(slack.messages.map(textOf))
    .toMatchObject([context.expect.stringContaining('new words'), context.expect.stringContaining('· retried')]);
  context.expect(await failureOf(rig)).toBeUndefined();
});

/** `chat` has a message, a summary and a failure. `replicaWith` gives the task of a replica with other receivers. */
async function withLeftovers(context: TestContext) {
  const rig = await setUpNotifier(context);
  const { runtime } = rig.receiver;
  for (const name of ['a', 'b']) await rig.set(name);
  await rig.settle();
  rig.slack.fail({ error: 'token_revoked' });
  await rig.set('a', { ack: ACK });
  await rig.pass();
  const own = createLeftoverRemover(runtime);
  await own();

  async function traces() {
    const keys = await rig.redis.keys('driftbell:*');
    const readers = { hash: 'hkeys', set: 'smembers' };
    const found = keys.map(async (key) => {
      const reader = readers[await rig.redis.type(key)];
      return key.endsWith('|chat') || (reader && (await rig.redis[reader](key)).includes('chat')) ? key : [];
    });
    return (await Promise.all(found)).flat().toSorted();
  }
  return {
    ...rig,
    own,
    traces,
    replicaWith: (receivers: object) => createLeftoverRemover({ ...runtime, config: { ...runtime.config, receivers } }),
    /** Runs the tasks as if a number of times, `stepMs` apart. */
    repeatedly: async (times: number, stepMs: number, ...tasks: (() => Promise<void>)[]) => {
      for (let time = 0; time < times; time++) {
        for (const task of tasks) await task();
        const [absentMs, at] = (await rig.redis.hget('driftbell:absent-receivers', 'chat'))?.split(' ') ?? [];
        if (at) await rig.redis.hset('driftbell:absent-receivers', 'chat', `${absentMs} ${Number(at) - stepMs}`);
      }
    },
  };
}

test.concurrent('a receiver leaves no keys once no replica has had it for an hour', async (context) => {
  const { redis, own, traces, replicaWith, repeatedly } = await withLeftovers(context);
  const stored = await traces();
  context.expect(stored.length).toBeGreaterThanOrEqual(8);
  const without = replicaWith({});

  await repeatedly(35, HOUR / 30, without, own);
  context.expect(await traces(), 'one replica still has it').toEqual(stored);
  await repeatedly(3, 5 * HOUR, without);
  await repeatedly(25, HOUR / 30, without);
  context.expect(await traces(), 'a jump of the clock is no absence').toEqual(context.expect.arrayContaining(stored));
  await repeatedly(4, HOUR / 30, without);
  context.expect([await traces(), await redis.keys('driftbell:queue:slack:*')]).toEqual([[], []]);
});

test.concurrent('a renamed receiver keeps its keys', async (context) => {
  const { receiver, traces, replicaWith, repeatedly } = await withLeftovers(context);
  const stored = await traces();
  await repeatedly(35, HOUR / 30, replicaWith({ team: receiver.runtime.config.receivers.chat }));
  context.expect(await traces()).toEqual(stored);
});
