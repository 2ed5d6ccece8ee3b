import { createHmac } from 'node:crypto';
import { expect, test, type TestContext } from 'vitest';
import { githubModule } from '../../src/channels/github/module.ts';
import { notify } from '../../src/service/pipeline.ts';
import { routeDeployment } from '../../src/routing/deployments.ts';
import { loadDue } from '../../src/notify/load.ts';
import type { Receiver } from '../../src/notify/receivers.ts';
import { send } from '../../src/notify/send.ts';
import { commitDeployments, readDeployment, setCommit } from '../../src/store/deployments.ts';
import { commitChanges } from '../../src/store/issues.ts';
import { restorePending } from '../../src/store/receiver-keys.ts';
import { setSilence } from '../../src/store/rows.ts';
import { commitStatusesOf } from '../../src/views/commit-status.ts';
import { RECOVERED, sampleIssue } from '../support/channel-samples.ts';
import { deployed, sampleDeployment } from '../support/deployment-samples.ts';
import { startFakeTeams } from '../support/fake-msteams.ts';
import { startFakePagerDuty } from '../support/fake-pagerduty.ts';
import { buttonsOf, pingsOf, textOf } from '../support/fake-slack.ts';
import { startHookServer } from '../support/hook-server.ts';
import { simulateNotifier } from '../support/simulated-notifier.ts';

const [SECOND, MINUTE] = [1000, 60_000];
const SLACK = { slack: { channel: 'C0ALERTS' } };
const TITLE = 'apps 1a2b3c4d5e6f';
const PAGE = 'https://driftbell.example.com/deployments?id=deployment%7Cfirst';
const FAILED = { state: 'failed', cause: 'SyncFailed', error: 'the Service is invalid' };

/** The test plays the part that works deployments out. Time is simulated. */
async function setUp(context: TestContext, chat: object = SLACK, entry = {}) {
  const more = {
    web: { url: 'https://driftbell.example.com' },
    storm: { after: '5', per: '1m' },
    deployments: [{ to: 'chat', ...entry }],
  };
  const rig = await simulateNotifier(context, chat, more);
  const { redis, receiver, slack } = rig;

  /** By name, each Application's state, or its fields. */
  async function deploy(states: Record<string, any>, name = 'first') {
    const [id, now] = [`deployment|${name}`, Date.now()];
    const before = (await readDeployment(redis, id)) ?? sampleDeployment({ id, seenAt: now, applications: [] });
    const changed = Object.entries(states).map(([app, given]) => {
      const earlier = before.applications.find(({ subject }) => subject.name === app);
      const fields = typeof given === 'string' ? { state: given } : given;
      return deployed(app, { seenAt: earlier?.seenAt ?? now, endedAt: now, ...fields });
    });
    const applications = [...before.applications.filter(({ subject }) => !(subject.name in states)), ...changed];
    const change = { deployment: { ...before, applications }, changed };
    await commitDeployments(
      redis,
      [routeDeployment(change, { cache: new Map(), settings: receiver.runtime.config })],
      now,
    );
  }

  const live = new Map();
  /** Opens or changes the issue of a failed sync. */
  async function issue(name: string, changes = {}) {
    const key = `prod/sync/Application/argocd/${name}`;
    const before = live.get(key);
    const fresh = { key, id: `${key}@1`, subject: deployed(name).subject, receivers: ['chat'], openedAt: Date.now() };
    const base = before ?? sampleIssue({ ...fresh, reason: 'OperationFailed', category: 'sync', severity: 'critical' });
    const after = { ...base, ...changes, version: base.version + 1 };
    live.set(key, after);
    await commitChanges(redis, [{ key, before, [after.state === 'resolved' ? 'ended' : 'live']: after }]);
    return key;
  }

  /** The messages that Slack showed in the channel, each of which notified. */
  const notified = () => slack.messages.filter(({ thread_ts, isBroadcast }) => !thread_ts || isBroadcast);
  return { ...rig, deploy, issue, notified };
}

async function withTeams(context: TestContext, entry = {}) {
  const teams = await startFakeTeams({ rateLimits: false });
  context.onTestFinished(() => teams.close());
  const titles = () => teams.cards.map(({ text }) => text.split('\n')[0]);
  return { ...(await setUp(context, teams.receiver(), entry)), teams, titles };
}

test('one Slack message follows a commit from its start until all is healthy, in few edits', async (context) => {
  const { deploy, run, slack, redis, isIdle } = await setUp(context, SLACK, { match: { name: 'app-*' } });
  const names = Array.from({ length: 40 }, (_, index) => `app-${index}`);
  await deploy(Object.fromEntries([...names, 'other'].map((name) => [name, 'waiting'])));
  await run(MINUTE);
  expect(slack.messages).toEqual([]);
  await deploy({ 'app-0': 'started' });
  await run();
  expect(slack.messages[0].text).toBe(`Deploying: ${TITLE}: 0 of 40 Applications healthy, 1 in progress, 39 waiting`);
  for (const name of names) {
    await deploy({ [name]: 'succeeded', ...(name !== 'app-39' && { 'app-39': 'started' }) });
    await run(SECOND / 2);
  }
  await run(MINUTE);
  await setCommit(redis, 'deployment|first', { author: 'Ada', message: 'Raise the limit\n\nIt was too low.' });
  await run(MINUTE);

  expect(slack.messages.map(({ text }) => text)).toEqual([`Deployed: ${TITLE}: 40 of 40 Applications healthy`]);
  expect(slack.messages[0].versions.length).toBeLessThan(12);
  expect(JSON.stringify(slack.messages[0].blocks)).toContain(PAGE);
  for (const words of [
    'Ada',
    'Raise the limit\n',
    'automated sync',
    'shop:1.4 → registry.example.com/shop:1.5',
    '30 more',
  ])
    expect(textOf(slack.messages[0])).toContain(words);
  expect(await isIdle()).toBe(true);
});

test('failures with different causes are counted apart', async (context) => {
  const { deploy, run, slack } = await setUp(context);
  await deploy({ a: FAILED, b: { state: 'failed', cause: 'Degraded' } });
  await run(MINUTE);
  expect(slack.messages[0].text).toContain('2 failed (1 because the sync failed, 1 because it is degraded)');
});

test('a change that is stored during a send is not lost', async (context) => {
  const { deploy, run, slack, open } = await setUp(context);
  await deploy({ a: 'started' });
  const receiver = await open();
  const { singles } = await loadDue(receiver, Date.now());
  await deploy({ a: 'succeeded' });
  await send(receiver, singles[0]);
  await run(MINUTE);
  expect(slack.messages.map(({ text }) => text)).toEqual([`Deployed: ${TITLE}: 1 of 1 Application healthy`]);
});

test('nothing is sent twice when the worker dies after each post, or when what is pending is lost', async (context) => {
  const { deploy, run, slack, open, redis } = await setUp(context);
  async function dieAfterSending() {
    const receiver = await open();
    const [pending] = (await loadDue(receiver, Date.now())).singles;
    await new Promise<void>((died) => {
      const dying =
        (call) =>
        async (...args) => {
          await call(...args);
          died();
          return new Promise<never>(() => {});
        };
      const { post, followUp } = receiver.channel as any;
      void send(
        { ...receiver, channel: { ...receiver.channel, post: dying(post), followUp: dying(followUp) } },
        pending,
      );
    });
    await run(MINUTE);
  }
  await deploy({ a: 'started' });
  await redis.del('driftbell:owed|chat');
  await restorePending(redis, ['chat']);
  await dieAfterSending();
  await deploy({ a: { ...FAILED, endedAt: Date.now() - MINUTE } });
  await dieAfterSending();
  await restorePending(redis, ['chat']);
  await run(MINUTE);
  expect(slack.messages.map(({ text, isBroadcast }) => [text.split(':')[0], isBroadcast])).toEqual([
    ['Deployment failed', undefined],
    ['Deployment failed', true],
  ]);
});

test('a failure notifies once, and its issue takes over that reply, with its buttons', async (context) => {
  const { deploy, issue, run, slack, notified } = await setUp(context);
  await deploy({ a: 'started', b: 'started' });
  await run();
  await deploy({ a: FAILED, b: 'succeeded' });
  await run(2 * MINUTE);
  expect(notified()).toHaveLength(2);
  expect(textOf(slack.messages[1])).toContain('a: failed (the sync failed): the Service is invalid');

  await issue('a');
  await run(MINUTE);
  expect(slack.messages).toHaveLength(2);
  expect(buttonsOf(slack.messages[1]).map(({ action_id }) => action_id)).toContain('ack');
  await issue('a', { unacknowledgedSince: Date.now(), notifyOptions: { chat: { remindEvery: 10 * MINUTE } } });
  await run(11 * MINUTE);
  expect(slack.messages[2]).toMatchObject({
    thread_ts: slack.messages[0].ts,
    text: expect.stringContaining('Still open'),
  });
  await issue('a', RECOVERED);
  await run(MINUTE);
  expect(slack.messages[1].text).toMatch(/^Resolved/);
  expect(slack.messages[0].text).toMatch(/^Deployment failed.* 1 of 2/);
});

test('issues of failures that were told go in the thread and still mention, and any other is posted', async (context) => {
  const { deploy, issue, run, slack, notified } = await setUp(context);
  await deploy({ a: FAILED, b: FAILED, c: 'started' });
  await run(MINUTE);
  await deploy({ c: FAILED });
  await issue('a', { notifyOptions: { chat: { mention: ['here'] } } });
  await issue('b');
  await issue('c');
  await run(MINUTE);
  expect(notified().map(({ text }) => text.split(':')[0])).toEqual(['Deployment failed', 'Critical']);
  expect(textOf(notified()[1])).toContain('argocd/c');
  const quiet = slack.messages.filter(({ thread_ts }) => thread_ts);
  expect(quiet.map((each) => [pingsOf(each), buttonsOf(each).length])).toEqual([
    [['@here'], 2],
    [[], 2],
  ]);
});

test('a rollup of the failures that were told does not tell them again', async (context) => {
  const { deploy, issue, run, notified, slack } = await setUp(context);
  const names = Array.from({ length: 12 }, (_, index) => `app-${index}`);
  await deploy(Object.fromEntries(names.map((name) => [name, FAILED])));
  await run(MINUTE);
  const coveredBy = await issue('rollup', { affected: 12 });
  for (const name of names) await issue(name, { coveredBy, receivers: [] });
  await run(MINUTE);
  expect([notified().length, slack.messages.length]).toEqual([1, 2]);
});

test('a failure only edits if its issue has told it, but notifies if that issue is from an earlier commit', async (context) => {
  const { deploy, issue, run, slack, notified } = await setUp(context);
  await deploy({ a: 'started' });
  await run(SECOND);
  await deploy({ a: FAILED });
  await issue('a');
  await run(MINUTE);
  expect(slack.messages.map(({ text }) => text.split(':')[0])).toEqual(['Deployment failed', 'Critical']);
  await deploy({ a: 'started' }, 'second');
  await run(SECOND);
  await deploy({ a: FAILED }, 'second');
  await run(MINUTE);
  expect(notified()).toHaveLength(4);
});

test('under a silence a deployment is told, and its failure only edits', async (context) => {
  const { deploy, run, slack, redis } = await setUp(context);
  const silence = { id: 's', match: { name: ['a'] }, comment: '', by: 'ada', via: 'cli', at: Date.now() } as const;
  await setSilence(redis, 's', { ...silence, match: { name: ['a'] }, until: Date.now() + 60 * MINUTE });
  await deploy({ a: 'started' });
  await run(SECOND);
  await deploy({ a: FAILED });
  await run(MINUTE);
  expect(slack.messages.map(({ text }) => text.split(':')[0])).toEqual(['Deployment failed']);
});

test('sixty commits at once give a few messages that count them all, after a critical issue', async (context) => {
  const { deploy, issue, run, slack, isIdle } = await setUp(context);
  for (let index = 0; index < 60; index++) await deploy({ [`app-${index}`]: 'started' }, `commit-${index}`);
  await issue('db');
  await run(20 * SECOND);
  expect(slack.messages.map(({ text }) => text.split(':')[0])).toEqual(['Critical', ...Array(5).fill('Deploying')]);
  for (let index = 0; index < 60; index++) await deploy({ [`app-${index}`]: 'succeeded' }, `commit-${index}`);
  await run(5 * MINUTE);
  expect(slack.messages.slice(1).map(({ text }) => text.split(':')[0])).toEqual([
    ...Array(5).fill('Deployed'),
    '55 more deployments',
  ]);
  expect(await isIdle()).toBe(true);
});

test('with "on: succeeded", Slack hears nothing until it has succeeded', async (context) => {
  const { deploy, run, slack } = await setUp(context, SLACK, { on: 'succeeded' });
  await deploy({ a: 'started' });
  await run(MINUTE);
  await deploy({ a: FAILED });
  await run(MINUTE);
  expect(slack.messages).toEqual([]);
  await deploy({ a: 'succeeded' });
  await run(MINUTE);
  expect(slack.messages.map(({ text }) => text.split(':')[0])).toEqual(['Deployed']);
});

test('Teams gets no card for a step, one when the last is deployed, and one for all that come later', async (context) => {
  const { deploy, run, titles } = await withTeams(context);
  const manual = { state: 'waiting', cause: 'ManualSync' };
  await deploy({ a: 'started', b: 'started', c: manual, d: manual });
  for (const step of [{ a: 'succeeded' }, { b: 'succeeded' }, { c: 'succeeded' }, { d: 'succeeded' }]) {
    await run(MINUTE);
    await deploy(step);
  }
  for (const late of ['e', 'f', 'g']) {
    await run(20 * SECOND);
    await deploy({ [late]: 'succeeded' });
  }
  expect(titles()).toEqual([`Partly deployed: ${TITLE}`, `Deployed: ${TITLE}`]);
  await run(2 * MINUTE);
  expect(titles().slice(2)).toEqual([`Deployed: ${TITLE}`]);
});

test('Teams gets one card for a failure, which gives the key of its issue, and then its end', async (context) => {
  const { deploy, issue, run, teams, titles } = await withTeams(context);
  await deploy({ a: FAILED });
  await run(2 * MINUTE);
  const key = await issue('a');
  await run(MINUTE);
  expect(titles()).toEqual([`Deployment failed: ${TITLE}`]);
  expect(teams.cards[0].text).toContain(key);
  await issue('a', RECOVERED);
  await run(MINUTE);
  expect(titles()[1]).toMatch(/^Resolved/);
});

test('a webhook gets each event once, in order and signed, though it was down until the end', async (context) => {
  const hook = await startHookServer();
  context.onTestFinished(() => hook.close());
  const { deploy, run, isIdle } = await setUp(context, { webhook: { url: hook.url, secret: 'shared' } });
  hook.refuseNext(503);
  await deploy({ a: 'succeeded', b: FAILED });
  await run(MINUTE);
  for (const step of [{ b: 'started' }, { b: FAILED }, { b: 'succeeded' }]) {
    await deploy(step);
    await run(MINUTE);
  }
  const [refused, ...taken] = hook.requests;
  expect(taken.map(({ body }) => [body.event, body.deployment.state])).toEqual(
    ['started', 'failed', 'succeeded'].map((event) => [`deployment.${event}`, event]),
  );
  expect(refused.body.id).toBe(taken[0].body.id);
  expect(new Set(taken.map(({ body }) => body.id)).size).toBe(3);
  const { headers, raw, body } = taken[2];
  const signed = createHmac('sha256', 'shared').update(`${body.id}.${headers['webhook-timestamp']}.${raw}`);
  expect(headers['webhook-signature']).toBe(`v1,${signed.digest('base64')}`);
  expect(body.deployment).toMatchObject({
    revision: sampleDeployment().revision,
    initiatedBy: 'automated',
    commit: null,
    links: [{ text: 'Open in Driftbell', url: PAGE }],
    applications: ['a', 'b'].map((name) => ({
      namespace: 'argocd',
      name,
      state: 'succeeded',
      images: ['registry.example.com/shop:1.5'],
    })),
  });

  // Those that join after the success share one more.
  for (const step of [{ c: 'started' }, { c: 'succeeded' }, { d: 'succeeded' }]) {
    await deploy(step);
    await run(20 * SECOND);
  }
  await run(2 * MINUTE);
  expect(hook.requests.slice(4)).toMatchObject([{ body: { event: 'deployment.succeeded', deployment: { total: 4 } } }]);
  expect(hook.requests[4].body.id).not.toBe(body.id);
  expect(await isIdle()).toBe(true);
});

test('a commit status is set while it only waits, and again when one environment changes', async (context) => {
  const { deploy, receiver, redis } = await setUp(context);
  const calls: string[] = [];
  const call = (name: string) => async () => (calls.push(name), {});
  const channel = { post: call('post'), update: call('update'), followUp: call('followUp') };
  const statuses = { ...receiver, channel, capabilities: githubModule.capabilities };
  const inEnvironment = (env: string, state: string) => ({ state, routingLabels: { labels: { env } } });
  const steps = [
    { a: inEnvironment('dev', 'started'), b: inEnvironment('prod', 'started'), c: inEnvironment('prod', 'started') },
    { b: inEnvironment('prod', 'succeeded') },
    { a: inEnvironment('dev', 'succeeded') },
  ];
  const counts: number[] = [];
  for (const step of [{ a: { ...inEnvironment('dev', 'waiting'), cause: 'ManualSync' } }, ...steps]) {
    await deploy(step);
    await notify(statuses);
    counts.push(calls.length);
  }
  expect([calls, counts]).toEqual([
    ['post', 'update', 'update'],
    [1, 2, 2, 3],
  ]);
  expect(await redis.exists('driftbell:owed|chat')).toBe(0);
});

test("a commit's second deployment does not turn its status green while the first has failed", async (context) => {
  const { deploy, receiver } = await setUp(context);
  const shown: string[] = [];
  const show = async ({ content }) => (shown.push(commitStatusesOf(content.deployment)[0].description), {});
  const channel = { post: show, update: (_, message) => show(message), followUp: (_, message) => show(message) };
  const statuses = { ...receiver, channel, capabilities: githubModule.capabilities };
  for (const [states, id] of [
    [{ a: FAILED, b: 'succeeded' }, 'commit@1'],
    [{ c: 'succeeded' }, 'commit@2'],
    [{ d: 'succeeded' }, 'another@3'],
    [{ a: 'succeeded' }, 'commit@1'],
  ] as const) {
    await deploy(states, id);
    await notify(statuses);
  }
  expect(shown).toEqual([
    'Not deployed: the sync failed',
    'Not deployed: the sync failed',
    'Deployed: 1 of 1 Application healthy',
    'Deployed: 3 of 3 Applications healthy',
  ]);
});

/** Begins the send that is due, and holds its call until the result is called. */
async function heldSend(receiver: Receiver, call: 'post' | 'update') {
  let release: () => void;
  const released = new Promise<void>((resolve) => (release = resolve));
  const [pending] = (await loadDue(receiver, Date.now())).singles;
  let outcome: Promise<unknown>;
  await new Promise<void>((onCall) => {
    const held = (...args) => released.then(() => (receiver.channel[call] as any)(...args));
    outcome = send({ ...receiver, channel: { ...receiver.channel, [call]: held } }, pending, onCall);
  });
  return () => (release(), expect(outcome).rejects.toThrow('another worker has taken over'));
}

test("a late edit of a deployment's message is undone", async (context) => {
  const { deploy, run, slack, receiver } = await setUp(context);
  await deploy({ a: 'started', b: 'started' });
  await run(MINUTE);
  await deploy({ a: 'succeeded' });
  const arrive = await heldSend(receiver, 'update');
  await deploy({ b: 'succeeded' });
  await run(MINUTE);
  await arrive();
  await run(MINUTE);
  expect(slack.messages.map(({ text }) => text)).toEqual([`Deployed: ${TITLE}: 2 of 2 Applications healthy`]);
});

test('a late commit status is replaced', async (context) => {
  const { deploy, receiver } = await setUp(context);
  const shown: string[] = [];
  const show = async ({ content }) => (shown.push(commitStatusesOf(content.deployment)[0].description), {});
  const channel = { post: show, update: (_, message) => show(message), followUp: (_, message) => show(message) };
  const statuses = { ...receiver, channel, capabilities: githubModule.capabilities };
  await deploy({ a: 'started' });
  const arrive = await heldSend(statuses, 'post');
  await deploy({ a: 'succeeded' });
  await notify(statuses);
  await arrive();
  await notify(statuses);
  expect(shown.map((description) => description.split(':')[0])).toEqual(['Deployed', 'Deploying', 'Deployed']);
});

test('PagerDuty gets change events, and no incident even for a failure', async (context) => {
  const pagerduty = await startFakePagerDuty();
  context.onTestFinished(() => pagerduty.close());
  const { deploy, run } = await setUp(context, pagerduty.receiver());
  await deploy({ a: FAILED });
  await run(MINUTE);
  expect(pagerduty.changes.map(({ payload }) => payload.summary.split(':')[0])).toEqual([
    'Deploying',
    'Deployment failed',
  ]);
  expect(pagerduty.events).toEqual([]);
});
