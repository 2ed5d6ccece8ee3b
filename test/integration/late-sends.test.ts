import { describe, expect, test, vi, type TestContext } from 'vitest';
import { HOUR, MINUTE } from '../../src/lib/time.ts';
import { newPass } from '../../src/notify/job.ts';
import { loadDue } from '../../src/notify/load.ts';
import { openReceiver } from '../../src/notify/receivers.ts';
import { send } from '../../src/notify/send.ts';
import { summarise } from '../../src/notify/summarise.ts';
import { openRedis } from '../../src/store/connection.ts';
import { startPaging } from '../support/alertmanager.ts';
import { RECOVERED } from '../support/channel-samples.ts';
import { startMailpit } from '../support/cluster.ts';
import { startFakeTeams } from '../support/fake-msteams.ts';
import { startFakePagerDuty } from '../support/fake-pagerduty.ts';
import { textOf } from '../support/fake-slack.ts';
import { startHoldingProxy } from '../support/holding-proxy.ts';
import { startHookServer } from '../support/hook-server.ts';
import { simulateNotifier } from '../support/simulated-notifier.ts';
import { waitFor } from '../support/wait.ts';

// One worker's request is held on its way to the receiver. Another takes over and sends newer news, and then it arrives.

const NO_STORMS = { storm: { after: '100', per: '10m' } };
const ACK = { by: 'ana', via: 'cli', at: 1, severity: 'warning' } as const;
const ANSWERS = ['answered', 'unanswered'] as const;
const LONG_ENOUGH = 5 * MINUTE;

type Proxy = Awaited<ReturnType<typeof startHoldingProxy>>;

async function proxyTo({ onTestFinished }: TestContext, url: string) {
  const proxy = await startHoldingProxy(url);
  onTestFinished(() => proxy.close());
  return proxy;
}

async function setUp(context: TestContext, proxyGiven: Proxy | undefined, chat: object, config: object = {}) {
  const rig = await simulateNotifier(context, chat, { ...NO_STORMS, ...config });
  const proxy = proxyGiven ?? (await proxyTo(context, rig.slack.apiUrl));
  const { runtime } = rig.receiver;

  /** A worker begins the one send that is due. The result lets it arrive, and runs all that follows. */
  async function hold(pattern = /^POST |^Message-ID: /im) {
    const slack = { ...runtime.config.slack, ...(!proxyGiven && { apiUrl: proxy.url }) };
    const opened = await openReceiver({ ...runtime.config, slack }, 'chat');
    const worker = { ...opened, runtime, channel: { ...opened.channel, rateLimits: undefined } };
    const { steps } = await summarise(worker, await loadDue(worker, Date.now()), Date.now(), newPass());
    expect(steps).toHaveLength(1);
    const held = proxy.hold(pattern);
    const outcome = send(worker, steps[0].pending).catch((error: Error) => error.message);
    const release = await held;
    return async (answer?: (typeof ANSWERS)[number]) => {
      release(answer);
      expect(await outcome).toContain('another worker has taken over');
      await rig.run(LONG_ENOUGH);
      expect(await rig.isIdle()).toBe(true);
    };
  }

  /** Makes each change, and sends all that follows from it. */
  async function play(...changes: (() => Promise<unknown>)[]) {
    for (const change of changes) {
      await change();
      await rig.run(LONG_ENOUGH);
    }
  }
  const [open, end, recur] = [() => rig.set('a'), () => rig.set('a', RECOVERED), () => rig.recur('a')];
  return { ...rig, proxy, hold, play, open, end, back: recur };
}

async function mail(context: TestContext, config = {}) {
  const mailpit = await startMailpit();
  context.onTestFinished(() => mailpit.close());
  const proxy = await proxyTo(context, mailpit.smtpUrl);
  const email = { url: proxy.url, from: 'driftbell@example.com' };
  const rig = await setUp(context, proxy, { email: { to: 'ops@example.com' } }, { email, ...config });
  const all = async () => (await mailpit.messages()).map(({ text }) => /^\w+/.exec(text)?.[0]);
  async function isLastNew() {
    const list: any = await (await fetch(`${mailpit.webUrl}/api/v1/messages`)).json();
    const [last, ...earlier] = list.messages.map(({ MessageID }) => MessageID);
    return !earlier.includes(last);
  }
  return { ...rig, told: all, isLastNew };
}

async function teams(context: TestContext) {
  const fake = await startFakeTeams({ rateLimits: false });
  context.onTestFinished(() => fake.close());
  const proxy = await proxyTo(context, fake.urlOf());
  const rig = await setUp(context, proxy, { msteams: { url: proxy.url } });
  const told = async () => fake.cards.map(({ text }) => /Warning|Resolved/.exec(text)?.[0]);
  return { ...rig, told, isLastNew: async () => true };
}

describe.for([
  ['mail', mail],
  ['Teams', teams],
] as const)('in %s', ([, start]) => {
  test.for(ANSWERS)('a late "resolved" that is %s is followed by "it is back"', async (answer, context) => {
    const rig = await start(context);
    await rig.play(rig.open);
    await rig.end();
    const arrive = await rig.hold();
    await rig.play(rig.back);
    await arrive(answer);
    expect(await rig.told()).toEqual(['Warning', 'Warning', 'Resolved', 'Warning']);
    expect(await rig.isLastNew()).toBe(true);
  });

  test('a late "it is back" is followed by the ending again', async (context) => {
    const rig = await start(context);
    await rig.play(rig.open, rig.end);
    await rig.back();
    const arrive = await rig.hold();
    await rig.play(rig.end);
    await arrive();
    expect(await rig.told()).toEqual(['Warning', 'Resolved', 'Resolved', 'Warning', 'Resolved']);
    expect(await rig.isLastNew()).toBe(true);
  });

  test.for(['open', 'end'] as const)(
    'a late %s that agrees with the store is followed by nothing',
    async (step, context) => {
      const rig = await start(context);
      if (step === 'end') await rig.play(rig.open);
      await rig[step]();
      const arrive = await rig.hold();
      await rig.run(MINUTE);
      await arrive();
      expect(await rig.told()).toEqual(step === 'end' ? ['Warning', 'Resolved', 'Resolved'] : ['Warning', 'Warning']);
    },
  );
});

describe('in mail', () => {
  test('the next return is told after a late "resolved", several occurrences on', async (context) => {
    const rig = await mail(context);
    await rig.play(rig.open);
    await rig.end();
    const arrive = await rig.hold();
    await rig.play(rig.back, rig.end, rig.back);
    await rig.end();
    await rig.back();
    await arrive();
    expect((await rig.told()).slice(-2)).toEqual(['Resolved', 'Warning']);
  });

  test('a late "resolved" is corrected by a worker that had lost Redis, once it has it again', async (context) => {
    const rig = await mail(context);
    await rig.play(rig.open);
    await rig.end();
    const redis = await openRedis(rig.receiver.runtime.config.redis);
    context.onTestFinished(() => redis.disconnect());
    const worker = { ...rig.receiver, runtime: { ...rig.receiver.runtime, redis } };
    const held = rig.proxy.hold(/^Message-ID: /im);
    const outcome = send(worker, (await loadDue(worker, Date.now())).singles[0]);
    const release = await held;
    redis.disconnect();
    await rig.play(rig.back);
    release();
    await expect(outcome).rejects.toThrow('Connection is closed');
    await redis.connect();
    await waitFor('the correction to be due', async () => !(await rig.isIdle()));
    await rig.run(LONG_ENOUGH);
    expect(await rig.told()).toEqual(['Warning', 'Warning', 'Resolved', 'Warning']);
  });

  test('a late first mail is ended, although the issue has since been silenced', async (context) => {
    const rig = await mail(context);
    await rig.open();
    const arrive = await rig.hold();
    await rig.play(() => rig.set('a', { ...RECOVERED, silence: { id: 's1', until: Date.now() + HOUR } }));
    await arrive();
    expect(await rig.told()).toEqual(['Warning', 'Resolved']);
  });

  test('a late "it is back" is ended, although a later return was silenced', async (context) => {
    const rig = await mail(context);
    await rig.play(rig.open, rig.end);
    await rig.back();
    const arrive = await rig.hold();
    await rig.play(rig.end, () => rig.recur('a', { silence: { id: 's1', until: Date.now() + HOUR } }));
    await arrive();
    await rig.play(rig.end);
    expect((await rig.told()).slice(-2)).toEqual(['Warning', 'Resolved']);
  });

  test('a late summary that calls an issue resolved is followed by its return', async (context) => {
    const rig = await mail(context, { storm: { after: '1', per: '1m' } });
    await Promise.all([rig.set('0'), rig.open()]);
    await rig.play(async () => {}, rig.end);
    await rig.play(rig.back);
    await rig.set('0', RECOVERED);
    await rig.run();
    await rig.end();
    await rig.run();
    vi.setSystemTime(Date.now() + LONG_ENOUGH);
    const arrive = await rig.hold();
    await rig.play(rig.back);
    await arrive();
    expect((await rig.told()).slice(-2)).toEqual(['Resolved', 'Warning']);
  });
});

describe('in Slack', () => {
  const slack = (context: TestContext, config = {}) =>
    setUp(context, undefined, { slack: { channel: 'C0ALERTS' } }, config);
  const OPEN = 'Warning: OutOfSyncManual · a';

  test.for(ANSWERS)('a late edit to "resolved" that is %s is undone, with no second reply', async (answer, context) => {
    const rig = await slack(context);
    await rig.play(rig.open);
    await rig.end();
    const arrive = await rig.hold();
    await rig.play(rig.back);
    await arrive(answer);
    expect(rig.headlines()).toEqual([OPEN, expect.stringContaining('back')]);
  });

  test('a late edit that agrees with the store is not repeated', async (context) => {
    const rig = await slack(context);
    await rig.play(rig.open);
    await rig.set('a', { ack: ACK });
    const arrive = await rig.hold();
    await rig.run(MINUTE);
    await arrive();
    expect(rig.slack.messages[0].versions).toHaveLength(3);
  });

  test('a late reply that it has ended again is followed by "it is back"', async (context) => {
    const rig = await slack(context);
    await rig.play(rig.open, rig.end);
    await rig.back();
    await rig.end();
    await send(rig.receiver, (await loadDue(rig.receiver, Date.now())).singles[0]);
    const arrive = await rig.hold();
    await rig.play(async () => {}, rig.back);
    await arrive();
    expect(rig.headlines().slice(-2)).toEqual([
      expect.stringContaining('ended again'),
      expect.stringMatching(/is back$/),
    ]);
  });

  test.for([
    ['is still open', ['a', 'b'], 'Warning: 3 more issues'],
    ['has been closed', ['a', 'b', 'c'], 'Resolved: 3 issues'],
  ] as const)('a late edit of a summary that %s is undone', async ([, ending, headline], context) => {
    const rig = await slack(context, { storm: { after: '1', per: '1h' } });
    await rig.play(
      () => rig.set('first'),
      rig.open,
      () => rig.set('b'),
    );
    await rig.set('a', RECOVERED);
    const arrive = await rig.hold();
    await rig.play(() => rig.set('c'));
    for (const name of ending.slice(1)) await rig.play(() => rig.set(name, RECOVERED));
    const tally = () => /^Too many came at once.*/m.exec(textOf(rig.slack.messages[1]))![0];
    const before = tally();
    await arrive();
    expect(rig.headlines()).toEqual([expect.any(String), expect.stringMatching(headline)]);
    expect(tally()).toEqual(before);
  });
});

test.for(ANSWERS)(
  'a late webhook event that is %s is followed by the ending, under a new ID',
  async (answer, context) => {
    const hooks = await startHookServer();
    context.onTestFinished(() => hooks.close());
    const proxy = await proxyTo(context, hooks.url);
    const rig = await setUp(context, proxy, { webhook: { url: proxy.url } });
    await rig.open();
    const arrive = await rig.hold();
    await rig.play(rig.end);
    await arrive(answer);
    expect(hooks.requests.map(({ body }) => body.event)).toEqual(['resolved', 'opened', 'resolved']);
    expect(new Set(hooks.requests.map(({ body }) => body.id)).size).toBe(3);
  },
);

test('a late PagerDuty trigger is resolved', async (context) => {
  const pagerduty = await startFakePagerDuty();
  context.onTestFinished(() => pagerduty.close());
  const proxy = await proxyTo(context, pagerduty.url);
  const rig = await setUp(context, proxy, { pagerduty: { ...pagerduty.receiver().pagerduty, url: proxy.url } });
  await rig.open();
  const arrive = await rig.hold();
  await rig.play(rig.end);
  await arrive();
  expect(pagerduty.incidents.map(({ status }) => status)).toEqual(['resolved']);
});

test("a late PagerDuty resolve leaves the return's incident open, and pages no one again", async (context) => {
  const pagerduty = await startFakePagerDuty();
  context.onTestFinished(() => pagerduty.close());
  const proxy = await proxyTo(context, pagerduty.url);
  const rig = await setUp(context, proxy, { pagerduty: { ...pagerduty.receiver().pagerduty, url: proxy.url } });
  await rig.play(rig.open);
  await rig.end();
  const arrive = await rig.hold();
  await rig.play(rig.back);
  await arrive();
  expect(pagerduty.incidents.map(({ status }) => status)).toEqual(['resolved', 'triggered']);
  expect(pagerduty.events.filter(({ event_action }) => event_action === 'trigger')).toHaveLength(2);
});

test('a late Alertmanager post is ended again', async (context) => {
  const alertmanager = await startPaging(context);
  const proxy = await proxyTo(context, alertmanager.url);
  const rig = await setUp(context, proxy, { alertmanager: { url: proxy.url } });
  await rig.set('a', { firstSeen: Date.now() - HOUR });
  const arrive = await rig.hold();
  await rig.play(() => rig.set('a', { ...RECOVERED, clearSince: Date.now() - MINUTE, resolvedAt: Date.now() }));
  await arrive();
  expect(await alertmanager.firing()).toEqual([]);
});
