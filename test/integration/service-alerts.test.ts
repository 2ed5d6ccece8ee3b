import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { Queue } from 'bullmq';
import { test } from 'vitest';
import { keys, PREFIX } from '../../src/store/keys.ts';
import { EVALUATE } from '../../src/store/queues.ts';
import { APPLICATION_PLACES, CAUSE, planted, seeded } from '../support/canaries.ts';
import { startProxy } from '../support/cluster.ts';
import { buttonsOf, textOf } from '../support/fake-slack.ts';
import { appProject, controllerStatefulSet } from '../support/objects.ts';
import { complaints } from '../support/operator.ts';
import { descendantsOf, stillRunning } from '../support/processes.ts';
import { settled } from '../support/settled.ts';
import { shareControlPlane, type Stage } from '../support/stage.ts';
import { eventually, sleep, waitFor } from '../support/wait.ts';
import { readWholeStore } from '../support/whole-store.ts';

const setStage = shareControlPlane();

const FROM = 'driftbell@example.com';
/** Half a day off, so that its hour never comes during a test. */
const DAILY = `0 ${(new Date().getUTCHours() + 12) % 24} * * *`;
const until = (time: number) => sleep(Math.max(0, time - Date.now()));

/** Moves the last digest back three days, as if the service had been away since. */
async function missThreeDigests({ store }: Stage) {
  const name = await waitFor('the schedule to be stored', async () => (await store.hkeys(keys.digestsSent)).at(0));
  await store.hset(keys.digestsSent, name, JSON.stringify({ through: Date.now() - 3 * 86_400_000, sent: true }));
}

test.concurrent(
  'kill -9 loses no clock, repeats no message, and nothing is evaluated before the relist',
  async (context) => {
    const { expect } = context;
    const stage = await setStage(context);
    const controller = await stage.api.create(controllerStatefulSet({ namespace: stage.namespace }));
    for (const name of ['shop', 'healed']) await stage.addApp(name, { driftFor: '6s' });
    const driftbell = await stage.run({
      rules: { GitOpsControllerStalled: { for: '0s' }, UnmanagedWorkload: { enabled: false } },
    });

    await Promise.all([stage.drift('shop'), stage.drift('healed')]);
    const drift = await stage.untilIssue('shop', 'pending');
    const healed = await stage.untilIssue('healed', 'pending');
    await driftbell.kill();
    await stage.sync('healed');
    await until(healed.dueAt);
    await driftbell.start();
    await stage.untilMessage('shop');

    await stage.api.patch(controller, {
      spec: { replicas: 0 },
      status: { replicas: 0, readyReplicas: 0, availableReplicas: 0 },
    });
    const rollup = await stage.untilIssue(controller.metadata.name, 'open');
    await stage.untilMessage(controller.metadata.name);
    await driftbell.restart();
    expect(await settled(driftbell.issues)).toMatchObject([
      { key: rollup.key, state: 'open', firstSeen: new Date(rollup.firstSeen).toISOString(), affected: 2 },
      { key: drift.key, state: 'open', firstSeen: new Date(drift.firstSeen).toISOString(), firstSeenExact: true },
    ]);
    expect(await driftbell.issues('-n', 'healed')).toMatchObject([{ key: rollup.key }]);

    await stage.api.patch(controller, {
      spec: { replicas: 1 },
      status: { replicas: 1, readyReplicas: 1, availableReplicas: 1 },
    });
    await stage.untilMessage(controller.metadata.name, 'Resolved');
    expect(stage.headlines()).toEqual([
      'Resolved: GitOpsControllerStalled · argocd-application-controller',
      'Warning: OutOfSyncManual · shop',
    ]);
  },
);

test.concurrent('workers do not hang on a Redis connection that has gone mute', async (context) => {
  const { expect } = context;
  const stage = await setStage(context);
  const proxy = stage.own(await startProxy(stage.redis.port));
  await stage.addApp('shop');
  const driftbell = await stage.run({ redis: { url: `redis://127.0.0.1:${proxy.port}` } });
  await stage.addApp('before', { sync: 'OutOfSync' });
  await stage.untilMessage('before');

  proxy.blackhole();
  proxy.restore();
  await stage.drift('shop');
  await stage.untilMessage('shop');
  expect(stage.headlines()).toEqual(['Warning: OutOfSyncManual · before', 'Warning: OutOfSyncManual · shop']);

  proxy.refuse();
  expect(await driftbell.stop()).toEqual({ code: 0, signal: null });
});

test.concurrent('a timer and a digest that fall due while Redis is down each go out once', async (context) => {
  const { expect } = context;
  const stage = await setStage(context);
  const mail = await stage.startMail();
  await stage.addApp('shop', { driftFor: '6s' });
  const period = 10_000;
  const driftbell = await stage.run({
    email: { url: mail.smtpUrl, from: FROM },
    receivers: { chat: { slack: { channel: 'C0ALERTS' } }, mail: { email: { to: ['oncall@example.com'] } } },
    digests: [{ to: ['mail'], schedule: `*/${period / 1000} * * * * *` }],
  });
  await waitFor('the schedule to be stored', () => stage.store.hlen(keys.digestsSent));

  await stage.drift('shop');
  const { dueAt } = await stage.untilIssue('shop', 'pending');
  await stage.redis.stop('SIGTERM');
  const hour = Math.ceil(Math.max(dueAt, Date.now()) / period) * period;
  await eventually(async () => expect((await fetch(`${driftbell.url}/readyz`)).status).toBe(503));
  expect((await fetch(`${driftbell.url}/healthz`)).status).toBe(200);
  await until(hour);
  expect(stage.slack.messages).toEqual([]);

  await stage.redis.start();
  await stage.untilMessage('shop');
  const digests = async () => (await mail.messages()).filter(({ text }) => text.includes('shop has been out of sync'));
  await waitFor('the digest', async () => (await digests()).length > 0);
  await stage.sync('shop');
  await stage.untilMessage('shop', 'Resolved');
  expect(stage.slack.messages).toHaveLength(1);
  // A slow machine may reach later hours, and each of those has its own digest.
  const sent = (await digests()).length;
  expect(sent).toBeLessThanOrEqual(1 + Math.floor((Date.now() - hour) / period));
  const firstDue = driftbell.logs().find(({ msg, time }) => msg === 'digest due' && Date.parse(time) >= hour)!;
  const opened = driftbell.logs().find(({ msg }) => msg === 'issue opened')!;
  expect(Date.parse(firstDue.time) - Date.parse(opened.time), 'the digest did not wait for the next hour').toBeLessThan(
    period / 2,
  );
  expect(await driftbell.isReady()).toBe(true);
});

test.concurrent('routes pick the receivers, and missed digests go out as one', async (context) => {
  const { expect } = context;
  const stage = await setStage(context);
  const mail = await stage.startMail();
  await stage.addApp('billing', { project: 'payments', sync: 'OutOfSync' });
  await stage.addApp('shop', { sync: 'OutOfSync' });
  await stage.addApp('stray', { project: 'other', sync: 'OutOfSync' });
  const driftbell = await stage.run({
    email: { url: mail.smtpUrl, from: FROM },
    receivers: {
      chat: { slack: { channel: 'C0ALERTS' } },
      payments: { email: { to: ['payments@example.com'] } },
      daily: { email: { to: ['daily@example.com'] } },
    },
    routes: [
      { match: { project: 'pay*' }, to: ['payments'], continue: true },
      { match: { project: ['payments', 'default'] }, to: ['chat'] },
    ],
    digests: [{ to: ['daily'], schedule: DAILY, match: { project: 'default' } }],
  });
  const mailsTo = async (name: string) => (await mail.messages()).filter(({ to }) => to[0] === `${name}@example.com`);

  await Promise.all([stage.untilMessage('billing'), stage.untilMessage('shop')]);
  await waitFor('the unrouted alert', () => driftbell.stdout().includes(stage.driftKey('stray')));
  const alert = await waitFor('the mail', async () => (await mailsTo('payments'))[0]);
  expect(alert).toMatchObject({
    from: FROM,
    subject: expect.stringContaining('Warning: billing has been out of sync'),
  });
  expect(alert.html).toContain(stage.driftKey('billing'));
  await waitFor('the schedule to be stored', () => stage.store.hlen(keys.digestsSent));
  await driftbell.stop();
  expect(await mailsTo('daily')).toEqual([]);

  await missThreeDigests(stage);
  await driftbell.start();
  const digest = await waitFor('the digest', async () => (await mailsTo('daily'))[0]);
  expect(digest.text).toContain('shop has been out of sync');
  expect(digest.text).not.toMatch(/billing|no watcher/);
  await driftbell.stop();
  await driftbell.start();
  await stage.sync('billing');
  await waitFor('the recovery', async () => (await mailsTo('payments'))[1]?.subject.includes('Resolved'));
  await stage.untilMessage('billing', 'Resolved');
  expect(await mailsTo('daily')).toHaveLength(1);
  expect(await mailsTo('payments')).toHaveLength(2);
  expect(stage.headlines()).toEqual(['Resolved: OutOfSyncManual · billing', 'Warning: OutOfSyncManual · shop']);
  expect(driftbell.stdout()).not.toMatch(/billing|shop/);

  expect(await driftbell.cli('digest', '--send')).toMatchObject({ code: 0, stdout: 'Sent the digest to daily.\n' });
  expect(await mailsTo('daily')).toHaveLength(2);
  await mail.stop();
  const refused = await driftbell.cli('digest', '--send', '-o', 'json');
  expect(refused).toMatchObject({ code: 2, stderr: expect.stringMatching(/^driftbell: .*did not reach daily.*\n$/) });
  expect(JSON.parse(refused.stdout)).toEqual({ sent: [] });
});

test.concurrent(
  'a timer fires by itself, two clicks give one owner, and an old button misses the recurrence',
  async (context) => {
    const { expect } = context;
    const stage = await setStage(context);
    const { slack } = stage;
    const { token, appToken, signingSecret, apiUrl } = slack;
    const password = 'correct-horse-battery';
    await stage.store.acl('SETUSER', 'bell', 'on', `>${password}`, '~*', '&*', '+@all');
    await stage.addApp('shop');
    const driftbell = await stage.run({
      redis: { url: `redis://bell:${password}@127.0.0.1:${stage.redis.port}` },
      slack: { token, appToken, signingSecret, apiUrl },
      rules: { OutOfSyncManual: { for: '2s' } },
      log: { level: 'trace' },
    });
    const url = `${driftbell.url}/slack/actions`;
    slack.fail({ method: 'chat.update', times: 1, status: 503 });

    const driftedAt = Date.now();
    await stage.drift('shop');
    const first = await stage.untilMessage('shop');
    expect(slack.callsTo('chat.postMessage')[0].at).toBeGreaterThanOrEqual(driftedAt + 2000);

    expect(await slack.click(first, { url, signingSecret: 'another-secret' })).toMatchObject({ status: 401 });
    expect(await slack.click(first, { url, signedAt: Date.now() - 600_000 })).toMatchObject({ status: 401 });
    expect((await fetch(url, { method: 'POST', body: 'payload={}' })).status).toBe(401);
    expect((await stage.untilIssue('shop', 'open')).ack).toBeUndefined();

    await waitFor('Socket Mode', () => slack.sockets().length > 0);
    const users = ['U0ALICE', 'U0BOB'];
    // A click counts as answered only within Slack's three seconds.
    const answers = await Promise.all([
      slack.click(first, { user: users[0] }),
      slack.click(first, { user: users[1], url }),
    ]);
    expect(answers).toMatchObject([{ answered: true }, { answered: true }]);
    const owner = (await stage.untilIssue('shop', 'open')).ack.by;
    const loser = users.find((user) => user !== owner);
    await stage.untilMessage('shop', `Taken by <@${owner}>`);
    await eventually(() => expect(slack.ephemerals).toMatchObject([{ user: loser }]));
    expect(first.versions.map(textOf).join()).not.toContain(loser);

    await stage.sync('shop');
    await stage.untilMessage('shop', 'Resolved');
    expect(buttonsOf(first)).toEqual([]);
    await stage.drift('shop');
    const second = await stage.untilMessage('shop', 'Warning');
    for (const way of [{}, { url }])
      expect(await slack.click(first, { version: 0, ...way })).toMatchObject({ answered: true });
    expect((await stage.untilIssue('shop', 'open')).ack).toBeUndefined();
    expect(await slack.click(second, { user: 'U0CAROL', url })).toMatchObject({ answered: true });
    await stage.untilMessage('shop', 'Taken by <@U0CAROL>');
    expect((await driftbell.cli('issues')).stdout).toContain('Taken by oncall');
    expect((await driftbell.cli('explain', stage.driftKey('shop'))).stdout).toMatch(
      /Runs on +default \(in-cluster\), namespace shop\n +Source +\S+apps.git at c315cf7cabce[^]*Taken by oncall[^]*oncall acknowledged/,
    );
    expect(second).toBe(first);
    await eventually(() => expect(slack.messages.map(({ thread_ts }) => thread_ts)).toEqual([undefined, first.ts]));

    expect(await driftbell.stop()).toEqual({ code: 0, signal: null });
    expect(driftbell.logs()).toHaveLength(driftbell.stderr().trimEnd().split('\n').length);
    expect(driftbell.logs()).toContainEqual(expect.objectContaining({ msg: 'delivery failed' }));
    for (const secret of [token, appToken, signingSecret, password, stage.cluster.tokens.admin]) {
      expect(driftbell.stderr() + driftbell.stdout()).not.toContain(secret);
    }
  },
);

test.concurrent(
  'a paused worker, a replayed job, emptied queues and an emptied Redis all end on the newest state',
  async (context) => {
    const { expect } = context;
    const stage = await setStage(context);
    await stage.addApp('shop', { driftFor: '6s' });
    await stage.run({}, { args: ['--role', 'watcher'] });
    const worker = await stage.run({ digests: [{ to: ['chat'], schedule: DAILY }] }, { args: ['--role', 'worker'] });

    await stage.drift('shop');
    const { dueAt } = await stage.untilIssue('shop', 'pending');
    worker.pause();
    await stage.sync('shop');
    await until(dueAt);
    const queue = new Queue(EVALUATE.queue, { connection: stage.store, prefix: `${PREFIX}queue` });
    await Promise.all([queue.add('timer', EVALUATE.name), queue.add('look', EVALUATE.name)]);
    await queue.close();
    worker.resume();
    await eventually(async () => expect(await stage.stored()).toEqual([]));

    await stage.addApp('later', { sync: 'OutOfSync', driftFor: '6s' });
    await stage.untilIssue('later', 'pending');
    await stage.store.eval(
      "for _, key in ipairs(redis.call('KEYS', ARGV[1])) do redis.call('DEL', key) end",
      0,
      `${PREFIX}queue:*`,
    );
    await stage.untilMessage('later');
    expect(stage.headlines()).toEqual(['Warning: OutOfSyncManual · later']);

    await stage.store.flushall();
    await stage.untilIssue('later', 'open');
    await waitFor('the next digest to be scheduled again', () => stage.store.hlen(keys.digestsSent));
  },
);

test.concurrent(
  'with no receiver and the embedded Redis, alerts reach the console, commands work, and SIGTERM leaves nothing',
  async (context) => {
    const { expect } = context;
    const stage = await setStage(context);
    const key = stage.driftKey('shop');
    await stage.addApp('shop', { sync: 'OutOfSync' });
    await stage.addApp('slow', { sync: 'OutOfSync', driftFor: '1h' });
    const driftbell = await stage.run({
      redis: { dataDir: 'data' },
      slack: undefined,
      receivers: undefined,
      routes: undefined,
    });
    const printed = (text: string) => waitFor(text, () => driftbell.stdout().includes(text));
    await printed('Warning OutOfSyncManual · shop');

    const table = await driftbell.cli('issues');
    expect(table.stdout).toMatch(/^warning +open +OutOfSyncManual\n +shop has been out of sync/m);
    expect(table.stdout).toContain(key);
    expect(table.stdout).toMatch(/^warning +pending .*\n +slow/m);
    expect(await driftbell.cli('ack', key, '--by', 'dana')).toMatchObject({ code: 0, stderr: '' });
    await printed('Taken by dana');
    expect(await driftbell.cli('ack', `${key}s`)).toMatchObject({
      code: 2,
      stderr: expect.stringMatching(/^driftbell: No pending or open issue.*\n$/),
    });
    expect((await driftbell.cli('digest')).stdout).toContain('shop has been out of sync');

    await stage.sync('shop');
    await printed('Resolved OutOfSyncManual · shop');
    expect(await driftbell.issues('-n', 'elsewhere')).toEqual([]);
    expect(await driftbell.issues('--all', '-n', stage.namespace)).toMatchObject([
      { key: stage.driftKey('slow'), state: 'pending', firstSeenExact: false, ack: null },
      { key, state: 'resolved', ack: { by: 'dana' } },
    ]);

    const servers = descendantsOf(driftbell.pid()).filter(({ command }) => /^\S*(redis|valkey)-server/.test(command));
    expect(servers).toHaveLength(1);
    expect(await driftbell.stop()).toEqual({ code: 0, signal: null });
    await eventually(() => expect(stillRunning(servers)).toEqual([]));
    expect(existsSync(join(dirname(driftbell.configFile), 'data', 'redis.sock'))).toBe(false);
    expect(complaints(driftbell)).toEqual([]);
  },
);

test.concurrent.for(['scrubbed', 'withheld'])(
  'with errorText: %s, no planted secret reaches Slack, the log, a key or Redis',
  async (errorText, context) => {
    const { expect } = context;
    const stage = await setStage(context);
    const random = seeded(56);
    const all = Object.values(APPLICATION_PLACES).map((plant, index) => planted(plant, `cart-${index}`, random));
    for (const { object } of all)
      await stage.api.create({ ...object, metadata: { ...object.metadata, namespace: stage.namespace } });
    const reasons = ['ComparisonError', 'OperationFailed', 'AdmissionDenied', 'HydrationFailed'];
    const driftbell = await stage.run({
      errorText,
      rules: Object.fromEntries(reasons.map((reason) => [reason, { for: '0s' }])),
      log: { level: 'trace' },
      routes: [{ to: ['chat', 'console'] }],
    });
    for (const { object } of all) await stage.untilIssue(object.metadata.name, 'open');
    const wanted = errorText === 'scrubbed' ? CAUSE : '(text withheld)';
    await waitFor('an error in Slack', () => stage.slack.messages.find((message) => textOf(message).includes(wanted)));

    const everywhere = JSON.stringify([
      await driftbell.issues(),
      await readWholeStore(stage.store),
      stage.slack.messages,
      driftbell.stdout(),
      driftbell.stderr(),
    ]);
    expect(all.flatMap(({ marks }) => marks).filter((mark) => everywhere.includes(mark))).toEqual([]);
    expect(everywhere.includes(CAUSE)).toBe(errorText === 'scrubbed');
  },
);

test.concurrent(
  'objects that cannot be read or evaluated are not checked, resolve nothing, and stop no alert',
  async (context) => {
    const { expect } = context;
    const stage = await setStage(context);
    const { api, namespace } = stage;
    const windowOn = (glob) => ({
      spec: { syncWindows: [{ kind: 'deny', schedule: '0 0 1 1 *', duration: '1s', applications: [glob] }] },
    });
    const project = await api.create(appProject('frozen', { namespace }));
    await api.patch(project, windowOn('*a'.repeat(33_000)));
    await stage.addApp('windowed', {
      project: 'frozen',
      sync: 'OutOfSync',
      automated: { selfHeal: true },
      driftFor: '0',
    });
    const odd = await stage.addApp('odd', { sync: 'OutOfSync' });
    await stage.addApp('ledger');
    const driftbell = await stage.run();
    await stage.untilMessage('odd');

    await api.patch(odd, { spec: { project: 'p'.repeat(600) }, status: { sync: { status: 'Synced' } } });
    await stage.drift('ledger');
    await stage.untilMessage('ledger');
    const both = ['odd', 'windowed'].map((name) => `Application ${namespace}/${name} in default`);
    const namesIn = (notes) =>
      notes
        .map(({ what }) => what)
        .filter((what) => both.includes(what))
        .sort();
    const listedBy = async (...args) =>
      namesIn(JSON.parse((await driftbell.cli(...args, '-o', 'json')).stdout).notChecked);
    expect(await Promise.all([listedBy('issues'), listedBy('scan'), listedBy('explain', 'app/odd')])).toEqual([
      both,
      both,
      both,
    ]);
    expect(namesIn(driftbell.logs().filter(({ msg }) => msg === 'not checked'))).toEqual(both);
    const counted = async () =>
      Number(/^driftbell_not_checked (\d+)/m.exec(await (await fetch(`${driftbell.url}/metrics`)).text())?.[1]);
    const before = await counted();
    expect(stage.headlines()).toEqual(['Warning: OutOfSyncManual · ledger', 'Warning: OutOfSyncManual · odd']);

    await api.patch(project, windowOn('other-*'));
    await api.patch(odd, { spec: { project: 'default' } });
    await stage.untilMessage('windowed');
    await stage.untilMessage('odd', 'Resolved');
    await eventually(async () => expect(await counted()).toBe(before - 2));
  },
);
