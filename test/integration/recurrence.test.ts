import { test } from 'vitest';
import { buttonsOf, textOf } from '../support/fake-slack.ts';
import { startHookServer } from '../support/hook-server.ts';
import { settled } from '../support/settled.ts';
import { shareControlPlane, type Stage } from '../support/stage.ts';
import { waitFor } from '../support/wait.ts';

const setStage = shareControlPlane();

const SLOW = { timeout: 120_000 };

const parentsIn = ({ slack }: Stage) => slack.messages.filter(({ thread_ts }) => !thread_ts);
const repliesIn = ({ slack }: Stage) => slack.messages.filter(({ thread_ts }) => thread_ts);
const untilParent = (stage: Stage, pattern: RegExp) =>
  waitFor(`the post to match ${pattern}`, () => parentsIn(stage).find((each) => pattern.test(textOf(each))), SLOW);
const untilReplies = (stage: Stage, amount: number) =>
  waitFor(`${amount} replies`, () => repliesIn(stage).length >= amount, SLOW);

test.concurrent(
  'a fault that comes and goes three times is one Slack thread, one mail thread and three webhook occurrences',
  { timeout: 400_000 },
  async (context) => {
    const { expect } = context;
    const stage = await setStage(context);
    const { slack } = stage;
    const [mail, hook] = [await stage.startMail(), stage.own(await startHookServer())];
    const untilMails = (amount: number) =>
      waitFor(`${amount} mails`, async () => (await mail.messages()).length >= amount, { timeout: 200_000 });
    await stage.addApp('shop', { sync: 'OutOfSync' });
    await stage.run({
      slack: { token: slack.token, appToken: slack.appToken, apiUrl: slack.apiUrl },
      email: { url: mail.smtpUrl, from: 'driftbell@example.com' },
      receivers: {
        chat: { slack: { channel: 'C0ALERTS' } },
        post: { email: { to: 'ops@example.com' } },
        hook: { webhook: { url: hook.url } },
      },
      routes: [{ to: ['chat', 'post', 'hook'] }],
    });
    const events = () => hook.requests.map(({ body }) => body.event).filter((event) => event !== 'updated');
    const untilEvents = (amount: number) => waitFor(`${amount} events`, () => events().length >= amount, SLOW);

    await Promise.all([untilParent(stage, /Warning/), untilMails(1), untilEvents(1)]);
    await stage.sync('shop');
    await Promise.all([untilParent(stage, /Resolved/), untilMails(2), untilEvents(2)]);
    await stage.drift('shop');
    await Promise.all([untilParent(stage, /Warning.*\n.*2nd time/), untilReplies(stage, 1), untilMails(3)]);
    await stage.sync('shop');
    await Promise.all([untilParent(stage, /Resolved.*\n.*2nd time/), untilEvents(4)]);
    await stage.drift('shop');
    const parent = await untilParent(stage, /Warning.*\n.*3rd time/);
    await untilReplies(stage, 2);

    await slack.click(parent, { waitMs: 10_000 });
    await untilParent(stage, /Taken by/);
    expect(await settled(stage.stored)).toMatchObject([{ recurrences: 2, ack: { via: 'slack' } }]);
    await stage.sync('shop');
    await Promise.all([untilParent(stage, /Resolved.*\n.*3rd time/), untilMails(4), untilEvents(6)]);

    expect(parentsIn(stage)).toEqual([parent]);
    expect(buttonsOf(parent)).toEqual([]);
    expect(repliesIn(stage).map(textOf)).toEqual([
      expect.stringMatching(/^It is back\nWarning: .*2nd time/),
      expect.stringMatching(/^It is back\nWarning: .*3rd time/),
    ]);
    const [, ...replies] = slack.callsTo('chat.postMessage').filter(({ outcome }) => outcome === 'ok');
    for (const { args } of replies) expect([args.thread_ts, String(args.reply_broadcast)]).toEqual([parent.ts, 'true']);
    expect(events()).toEqual(Array(3).fill(['opened', 'resolved']).flat());

    const mails = await mail.messages();
    expect(mails.map(({ text }) => [/^\w+/.exec(text)?.[0], /\w+ time\b/.exec(text)?.[0]])).toEqual([
      ['Warning', undefined],
      ['Resolved', undefined],
      ['Warning', '2nd time'],
      ['Resolved', '3rd time'],
    ]);
    const [first, ...later] = await Promise.all(
      mails.map(async ({ id }): Promise<any> => (await fetch(`${mail.webUrl}/api/v1/message/${id}/headers`)).json()),
    );
    for (const headers of later) expect(headers['In-Reply-To']).toEqual(first['Message-Id']);
  },
);

test.concurrent(
  'the thread outlasts kill -9, between occurrences and during the reply',
  { timeout: 300_000 },
  async (context) => {
    const { expect } = context;
    const stage = await setStage(context);
    await stage.addApp('shop', { sync: 'OutOfSync' });
    const first = await stage.run();
    await untilParent(stage, /Warning/);
    await stage.sync('shop');
    await untilParent(stage, /Resolved/);
    await first.kill();

    stage.slack.fail({ method: 'chat.postMessage', times: 1, accept: true, connection: 'hang' });
    await stage.drift('shop');
    const second = await stage.run();
    await untilReplies(stage, 1);
    await second.kill();

    await stage.sync('shop');
    await stage.run();
    await untilParent(stage, /Resolved.*\n.*2nd time/);
    await waitFor('nothing to be pending', async () => !(await stage.store.exists('driftbell:owed|chat')), SLOW);
    expect([parentsIn(stage).length, repliesIn(stage).length]).toEqual([1, 1]);
  },
);
