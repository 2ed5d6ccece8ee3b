import { test } from 'vitest';
import { startProxy } from '../support/cluster.ts';
import { pingsOf, textOf } from '../support/fake-slack.ts';
import { bringRetriesForward } from '../support/notifier.ts';
import { settled } from '../support/settled.ts';
import { shareControlPlane, type Stage } from '../support/stage.ts';
import { eventually, sleep, waitFor } from '../support/wait.ts';

const setStage = shareControlPlane();

const names = (prefix: string, amount: number) => Array.from({ length: amount }, (_, index) => `${prefix}-${index}`);
const withButtons = ({ slack }: Stage, more = {}) => ({
  token: slack.token,
  appToken: slack.appToken,
  apiUrl: slack.apiUrl,
  ...more,
});
const untilText = ({ slack }: Stage, text: string) =>
  waitFor(`Slack to show "${text}"`, () => slack.messages.find((message) => textOf(message).includes(text)), {
    timeout: 60_000,
  });

async function inBatches(items: string[], task: (name: string) => Promise<unknown>) {
  for (let start = 0; start < items.length; start += 50) await Promise.all(items.slice(start, start + 50).map(task));
}

const untilMail = (mail, words: string) =>
  waitFor(
    `a mail about "${words}"`,
    async () => (await mail.messages()).find(({ subject }) => subject.includes(words)),
    { timeout: 60_000 },
  );

async function mailbox(stage: Stage) {
  const mail = await stage.startMail();
  return { mail, email: { url: mail.smtpUrl, from: 'driftbell@example.com' } };
}

test.concurrent(
  '2,000 that drift are a handful of messages, acknowledged as one, and so is their recovery',
  { timeout: 400_000 },
  async (context) => {
    const { expect } = context;
    const stage = await setStage(context);
    const { slack } = stage;
    const { mail, email } = await mailbox(stage);
    const fleet = names('app', 2000);
    await inBatches(fleet, (name) => stage.addApp(name, { sync: 'OutOfSync' }));
    await stage.addApp('vital');
    const driftbell = await stage.run({
      slack: withButtons(stage),
      email,
      rules: { OutOfSyncManual: { for: '0s' }, HealthDegraded: { for: '0s' } },
      receivers: { chat: { slack: { channel: 'C0ALERTS' } }, post: { email: { to: 'ops@example.com' } } },
      routes: [{ to: ['chat', 'post'] }],
    });
    const summary = await untilText(stage, '1995 more issues');
    expect(textOf(summary)).toContain('1995 OutOfSyncManual');
    await stage.setStatus('vital', { health: { status: 'Degraded' } });
    await stage.untilMessage('vital', 'Critical');
    expect(await settled(driftbell.issues)).toHaveLength(2001);
    expect(JSON.parse((await driftbell.cli('digest', '-o', 'json')).stdout).opened.total).toBe(2001);

    await slack.click(summary, { waitMs: 10_000 });
    await untilText(stage, 'All taken by <@U024BE7LH>');
    expect((await stage.stored()).filter(({ ack }) => ack)).toHaveLength(1995);
    await untilMail(mail, '1995 more issues');

    await inBatches(fleet, stage.sync);
    await untilText(stage, 'Resolved: 1995 issues');
    await eventually(() => expect(stage.headlines().filter((line) => line.startsWith('Resolved'))).toHaveLength(6));
    expect(slack.messages).toHaveLength(7);
    expect((await mail.messages()).length).toBeLessThanOrEqual(12);
    await eventually(async () => expect(await stage.store.keys('driftbell:storm|*chat')).toEqual([]));
  },
);

test.concurrent(
  'one bad channel repeats nothing, is reported to the others, and catches up when cured',
  async (context) => {
    const { expect } = context;
    const stage = await setStage(context);
    const { slack } = stage;
    const { mail, email } = await mailbox(stage);
    const cure = slack.fail({ channel: 'C0OTHER', error: 'not_in_channel' });
    await stage.addApp('shop', { sync: 'OutOfSync' });
    await stage.run({
      email,
      rules: { OutOfSyncManual: { for: '0s' }, DeliveryFailing: { for: '1s' } },
      receivers: {
        a: { slack: { channel: 'C0ALERTS' } },
        b: { slack: { channel: 'C0OTHER' } },
        post: { email: { to: 'ops@example.com' } },
      },
      routes: [{ to: ['a', 'b', 'post'] }],
    });
    await stage.untilMessage('b', 'not_in_channel; invite the app');
    await untilMail(mail, 'Receiver b has been failing');
    expect(await mail.messages()).toHaveLength(2);
    expect(slack.calls.filter(({ args }) => args.channel === 'C0OTHER')).toHaveLength(1);

    cure();
    // The next try is a minute off, so its time is brought forward.
    await bringRetriesForward(stage.store, 'b');
    await stage.untilMessage('b', 'Resolved');
    expect(slack.messages.map(({ channel }) => channel).toSorted()).toEqual(['C0ALERTS', 'C0ALERTS', 'C0OTHER']);
  },
);

test.concurrent('mail that hangs holds up no Slack message, and all 50 issues still reach email', async (context) => {
  const { expect } = context;
  const stage = await setStage(context);
  const mail = await stage.startMail();
  const slow = stage.own(await startProxy(mail.smtpPort));
  slow.blackhole();
  const fleet = names('app', 50);
  await inBatches(fleet, (name) => stage.addApp(name, { sync: 'OutOfSync' }));
  await stage.addApp('vital');
  await stage.run({
    email: { url: `smtp://127.0.0.1:${slow.port}`, from: 'driftbell@example.com' },
    storm: { per: '3s' },
    rules: { OutOfSyncManual: { for: '0s' }, HealthDegraded: { for: '0s' } },
    receivers: { chat: { slack: { channel: 'C0ALERTS' } }, post: { email: { to: 'ops@example.com' } } },
    routes: [{ to: ['chat', 'post'] }],
  });
  await waitFor('a mail to hang', () => slow.connections().open > 0);
  await stage.setStatus('vital', { health: { status: 'Degraded' } });
  await stage.untilMessage('vital', 'Critical');
  expect(await mail.messages()).toEqual([]);

  slow.refuse();
  slow.restore();
  await untilMail(mail, '45 more issues');
  await eventually(async () => {
    const all = (await mail.messages()).map(({ text }) => text).join('\n');
    expect(fleet.filter((name) => !all.includes(stage.driftKey(name)))).toEqual([]);
  });
  expect((await mail.messages()).length).toBeLessThanOrEqual(7);
});

test.concurrent('a post that a killed worker never recorded is adopted, and its recovery edits it', async (context) => {
  const { expect } = context;
  const stage = await setStage(context);
  stage.slack.fail({ method: 'chat.postMessage', times: 1, accept: true, connection: 'hang' });
  await stage.addApp('shop', { sync: 'OutOfSync' });
  const first = await stage.run();
  await stage.untilMessage('shop');
  await first.kill();
  await stage.sync('shop');
  await stage.run();
  await stage.untilMessage('shop', 'Resolved');
  expect(stage.slack.callsTo('chat.postMessage')).toHaveLength(1);
});

test.concurrent('Retry-After binds every worker, loses nothing, and shows no ended issue as open', async (context) => {
  const { expect } = context;
  const stage = await setStage(context);
  const { slack } = stage;
  const fleet = names('app', 5);
  await inBatches(fleet, (name) => stage.addApp(name));
  await Promise.all([stage.run(), stage.run()]);
  slack.fail({ method: 'chat.postMessage', times: 1, retryAfter: 8 });
  await inBatches(fleet, stage.drift);
  await Promise.all(fleet.map((name) => stage.untilIssue(name, 'open')));
  await stage.sync('app-4');
  await Promise.all(fleet.map((name) => stage.untilMessage(name)));
  const [refused, next] = slack.callsTo('chat.postMessage');
  expect(next.at - refused.at).toBeGreaterThanOrEqual(8000);
  expect(slack.messages).toHaveLength(5);
  expect((await stage.untilMessage('app-4')).versions.map(textOf)).toEqual([expect.stringContaining('Resolved')]);
});

test.concurrent('people acknowledge, undo, snooze and silence, from Slack and the command line', async (context) => {
  const { expect } = context;
  const stage = await setStage(context);
  const { slack } = stage;
  await stage.addApp('shop', { sync: 'OutOfSync' });
  await stage.addApp('cart');
  const driftbell = await stage.run({
    slack: withButtons(stage, { allowedUsers: ['U024BE7LH'] }),
    routes: [{ to: 'chat', mention: ['@here', 'S0ONCALL'] }],
  });
  const message = await stage.untilMessage('shop');
  expect(pingsOf(message)).toEqual(['@here', '@subteam^S0ONCALL']);
  await waitFor('Socket Mode', () => slack.sockets().length > 0);

  await slack.click(message, { user: 'U0STRANGER' });
  await waitFor('a refusal', () => slack.ephemerals.length > 0);
  await slack.click(message);
  await stage.untilMessage('shop', 'Taken by <@U024BE7LH>');
  await slack.click(message, { actionId: 'unack' });
  await eventually(() => expect(textOf(message)).not.toContain('Taken by'));
  await slack.click(message, { actionId: 'snooze', option: '4 hours' });
  await stage.untilMessage('shop', 'Snoozed by');
  const [listed] = await settled(driftbell.issues);
  expect(Math.round((Date.parse(listed.snoozedUntil) - Date.now()) / 3_600_000)).toBe(4);

  await driftbell.cli('snooze', stage.driftKey('shop'), '--for', '1s');
  expect(await untilText(stage, 'its snooze has run out')).toMatchObject({ thread_ts: message.ts });

  const added = await driftbell.cli('silence', 'add', 'name=c*', '--for', '1h', '--comment', 'moving', '-o', 'json');
  const { id } = JSON.parse(added.stdout);
  await stage.drift('cart');
  expect(await stage.untilIssue('cart', 'open')).toMatchObject({ silence: { id }, receivers: [] });
  expect((await driftbell.cli('silence', 'list')).stdout).toMatch(new RegExp(`^${id} .* name=c\\* +moving$`, 'm'));
  expect(await driftbell.cli('silence', 'add', 'projet=x', '--for', '1h', '--comment', 'x')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('did you mean "project"'),
  });
  await driftbell.cli('silence', 'remove', id);
  await stage.untilMessage('cart');
});

test.concurrent(
  'a summary is reminded of once for all, and a member that turns critical is told alone',
  async (context) => {
    const { expect } = context;
    const stage = await setStage(context);
    const fleet = names('app', 6);
    await inBatches(fleet, (name) => stage.addApp(name, { health: 'Progressing' }));
    await stage.run({
      storm: { after: 1, per: '2s' },
      rules: { ProgressingTooLong: { for: '0s' }, HealthDegraded: { for: '0s' } },
      routes: [{ to: 'chat', remindEvery: '6s' }],
    });
    const summary = await untilText(stage, '5 more issues');
    const replies = () => stage.slack.messages.filter(({ thread_ts }) => thread_ts === summary.ts);
    await waitFor('a reminder', () => replies().length > 0);
    await sleep(1500);
    expect(replies().map(textOf)).toEqual([expect.stringContaining('no one has acknowledged it')]);

    await stage.setStatus('app-5', { health: { status: 'Degraded' } });
    await stage.untilMessage('app-5', 'Critical');
    await stage.deleteApp('app-4');
    await untilText(stage, '4 open, 1 deleted');
    expect(stage.slack.messages.filter(({ thread_ts }) => !thread_ts)).toHaveLength(3);
  },
);

test.concurrent(
  'a channel that an annotation names is told, with no receiver for it in the config',
  async (context) => {
    const stage = await setStage(context);
    const annotations = { 'notifications.argoproj.io/subscribe.on-sync-failed.slack': 'alerts' };
    await stage.addApp('shop', { sync: 'OutOfSync', annotations });
    await stage.run({ receivers: undefined, routes: undefined, subscriptions: { slack: '*' } });
    await stage.untilMessage('shop');
    await stage.sync('shop');
    context.expect(await stage.untilMessage('shop', 'Resolved')).toMatchObject({ channel: 'C0ALERTS' });
  },
);
