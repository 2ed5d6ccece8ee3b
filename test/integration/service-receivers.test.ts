import { expect, test } from 'vitest';
import { trendDays } from '../../src/model/digest.ts';
import { trendKey } from '../../src/store/digests.ts';
import { startPaging } from '../support/alertmanager.ts';
import { startFakeTeams } from '../support/fake-msteams.ts';
import { startFakePagerDuty } from '../support/fake-pagerduty.ts';
import { startHookServer } from '../support/hook-server.ts';
import { configOf, reload, scrape } from '../support/operator.ts';
import { settled } from '../support/settled.ts';
import { shareControlPlane } from '../support/stage.ts';
import { waitFor } from '../support/wait.ts';
import { readWholeStore } from '../support/whole-store.ts';

const setStage = shareControlPlane();

test.concurrent('the built program raises, refreshes and ends an alert, and tells a webhook', async (context) => {
  const [stage, alertmanager] = [await setStage(context), await startPaging(context)];
  const hook = stage.own(await startHookServer());
  hook.refuseNext(503);
  await stage.addApp('shop');
  const driftbell = await stage.run({
    argocd: { url: 'https://argocd.example.com' },
    receivers: {
      am: { alertmanager: { url: alertmanager.url, refreshEvery: '1s' } },
      hook: { webhook: { url: `${hook.url}/hunter2`, secret: 'hunter2', headers: { 'X-Api-Key': 'hunter2' } } },
    },
    routes: [{ to: ['am', 'hook'] }],
    log: { level: 'trace' },
  });
  await stage.drift('shop');
  await alertmanager.untilPaged('firing warning');
  const [alert] = await alertmanager.firing();
  expect(alert).toMatchObject({
    labels: { alertname: 'DriftbellDrift', name: 'shop', project: 'default', key: stage.driftKey('shop') },
    annotations: { reason: 'OutOfSyncManual', summary: expect.stringContaining('shop has been out of sync') },
    startsAt: new Date((await stage.untilIssue('shop', 'open')).firstSeen).toISOString(),
    generatorURL: `https://argocd.example.com/applications/${stage.namespace}/shop`,
  });
  expect(Date.parse(alert.endsAt) - Date.now(), 'outlasts a weekend').toBeGreaterThan(2.5 * 86_400_000);
  await alertmanager.restart();
  await waitFor('a refresh to restore the alert', async () => (await alertmanager.firing()).length === 1);
  await waitFor('the retry', () => hook.requests.length > 1);

  await stage.sync('shop');
  await alertmanager.untilPaged('resolved warning');
  expect(await alertmanager.firing()).toEqual([]);
  await waitFor('the end', () => hook.requests.at(-1)!.body.event === 'resolved');
  const [refused, retried] = hook.requests.map(({ body }) => body);
  expect(retried).toMatchObject({ id: refused.id, event: 'opened', issue: { key: stage.driftKey('shop') } });
  expect(driftbell.stderr()).toContain('Webhook hook answered 503');
  expect(driftbell.stderr()).not.toContain('hunter2');
});

test.concurrent('a quiet digest is skipped on request, and the trend comes from the daily counts', async (context) => {
  const stage = await setStage(context);
  const hook = stage.own(await startHookServer());
  // It is about noon there, so the day does not change under the test.
  const hoursPastNoon = new Date().getUTCHours() - 12;
  const timezone = `Etc/GMT${hoursPastNoon < 0 ? '' : '+'}${hoursPastNoon}`;
  const keyOf = (day: string) => trendKey({ match: {}, timezone }, day);
  const days = trendDays(Date.now(), timezone);
  await stage.addApp('shop');
  const every = { schedule: '* * * * * *', timezone };
  const driftbell = await stage.run({
    receivers: { always: { webhook: { url: hook.url } }, eventful: { webhook: { url: hook.url } } },
    routes: [],
    digests: [
      { ...every, to: ['always'] },
      { ...every, to: ['eventful'], skipWhenQuiet: true },
    ],
  });
  const digestsTo = (name: string) =>
    hook.requests.filter(({ body }) => body.receiver === name).map(({ body }) => body.digest);
  await waitFor('an all-clear', () => digestsTo('always').some(({ quiet }) => quiet));
  await waitFor('one to be skipped', () => driftbell.stderr().includes('quiet digest skipped'));
  await waitFor("today's count", async () => (await stage.store.get(keyOf(days[13]))) === '0');

  await stage.store.set(keyOf(days[11]), 30_000);
  await stage.drift('shop');
  const digest = await waitFor('news of the drift', () => digestsTo('eventful').find(({ open }) => open === 1));
  expect(digest.trend.slice(10).map(({ open }: any) => open)).toEqual([null, 30_000, null, 1]);
  expect(digestsTo('eventful').filter(({ quiet }) => quiet)).toEqual([]);
  expect((await driftbell.cli('digest')).stdout).toContain('no data for 11 days, 30000, no data for 1 day, 1');
});

test.concurrent('a renamed receiver closes its earlier message, and posts no second one', async (context) => {
  const stage = await setStage(context);
  await stage.addApp('shop', { sync: 'OutOfSync' });
  const before = await stage.run();
  await stage.untilMessage('shop');
  await before.stop();
  await stage.run({ receivers: { team: { slack: { channel: 'C0ALERTS' } } }, routes: [{ to: ['team'] }] });
  await stage.addApp('search', { sync: 'OutOfSync' });
  await stage.untilMessage('search');
  await stage.sync('shop');
  await stage.untilMessage('shop', 'Resolved');
  expect(stage.headlines()).toEqual(['Resolved: OutOfSyncManual · shop', 'Warning: OutOfSyncManual · search']);
});

test.concurrent(
  'each receiver gets its own template and the links, and a failing template loses nothing',
  async (context) => {
    const stage = await setStage(context);
    const hook = stage.own(await startHookServer());
    await stage.addApp('shop', { sync: 'OutOfSync' });
    const driftbell = await stage.run({
      links: [{ text: 'Runbook', url: 'https://wiki.example.com/{{ issue.reason }}' }],
      templates: {
        short: { title: 'Look · {{ issue.subject.name }}', body: 'It is {{ issue.state }}' },
        broken: { body: '{% for i in (1..999999999) %}x{% endfor %}' },
      },
      receivers: {
        chat: { slack: { channel: 'C0ALERTS' }, template: 'short' },
        hook: { webhook: { url: hook.url }, template: 'broken' },
      },
      routes: [{ to: ['chat', 'hook'] }],
    });
    const runbook = { text: 'Runbook', url: 'https://wiki.example.com/OutOfSyncManual' };
    expect(JSON.stringify((await stage.untilMessage('shop', 'It is open')).blocks)).toContain(runbook.url);
    const { body } = await waitFor('the event', () => hook.requests[0]);
    expect(body).toMatchObject({
      issue: { links: [runbook] },
      message: { body: null, problem: expect.stringContaining('Template broken failed') },
    });
    expect(driftbell.stderr()).toContain('template failed');
    expect((await settled(driftbell.issues))[0].links).toEqual([runbook]);
    const preview = await driftbell.cli('template', 'preview', 'short', '--issue', stage.driftKey('shop'));
    expect(preview.stdout).toContain(`Warning: Look · shop\nIt is open\nRunbook: ${runbook.url}`);

    await stage.sync('shop');
    await stage.untilMessage('shop', 'It is resolved');
    expect(stage.headlines()).toEqual(['Resolved: Look · shop']);
  },
);

test.concurrent('the built program pages and posts to Teams, and keeps their keys to itself', async (context) => {
  const stage = await setStage(context);
  const [pagerduty, teams] = [stage.own(await startFakePagerDuty()), stage.own(await startFakeTeams())];
  await stage.addApp('shop');
  const driftbell = await stage.run({
    slack: undefined,
    receivers: {
      pager: pagerduty.receiver('hunter2'),
      samePager: pagerduty.receiver('hunter2'),
      chat: teams.receiver('hunter2'),
    },
    routes: [{ to: ['pager', 'samePager', 'chat'] }],
    log: { level: 'trace' },
  });
  const doctor = await driftbell.cli('doctor');
  expect(doctor.stdout).toMatch(/ok +pager: PagerDuty/);
  expect(doctor.stdout).toMatch(/ok +chat: Microsoft Teams/);
  expect([pagerduty.incidents, teams.cards]).toEqual([[], []]);

  teams.refuseNext(503);
  const until = (status: string) => waitFor(`it to be ${status}`, () => pagerduty.incidents[0]?.status === status);
  await stage.drift('shop');
  await until('triggered');
  await driftbell.cli('ack', stage.driftKey('shop'));
  await until('acknowledged');
  await waitFor('the card', () => teams.cards.length === 1);
  await stage.sync('shop');
  await until('resolved');
  await waitFor('the card of its end', () => teams.cards.length === 2);
  expect(pagerduty.incidents.map(({ log }) => log.map(({ event_action }) => event_action))).toEqual([
    ['trigger', 'acknowledge', 'resolve'],
  ]);
  expect(teams.cards.map(({ title }) => title)).toEqual([
    'Warning: OutOfSyncManual · shop',
    'Resolved: OutOfSyncManual · shop',
  ]);
  expect(driftbell.stderr()).toContain('Microsoft Teams chat answered 503');
  const stored = JSON.stringify(await readWholeStore(stage.store));
  expect(stored).toContain('dedupKey');
  expect([doctor.stdout, driftbell.stderr(), stored].join()).not.toContain('hunter2');
});

test.concurrent(
  'a receiver that answers 429 for ever, or refuses one message, is reported and counted',
  async (context) => {
    const stage = await setStage(context);
    const [busy, picky] = [stage.own(await startHookServer()), stage.own(await startHookServer())];
    busy.answerEach((response) => response.writeHead(429, { 'retry-after': '1' }).end());
    picky.answerEach((response, { body }) => response.writeHead(body.issue.subject.name === 'shop' ? 400 : 200).end());
    await Promise.all([stage.addApp('shop', { sync: 'OutOfSync' }), stage.addApp('cart')]);
    const driftbell = await stage.run({
      rules: { OutOfSyncManual: { for: '0s' }, DeliveryFailing: { for: '2s' } },
      receivers: {
        chat: { slack: { channel: 'C0ALERTS' } },
        busy: { webhook: { url: busy.url } },
        picky: { webhook: { url: picky.url } },
      },
      routes: [{ to: ['chat', 'busy', 'picky'] }],
    });
    await stage.untilMessage('busy', 'answered 429');
    await stage.untilMessage('picky', 'answered 400');
    await stage.drift('cart');
    await waitFor('the other issue', () => picky.requests.some(({ body }) => body.issue.subject.name === 'cart'));
    const samples = await scrape(driftbell);
    expect(samples.driftbell_failing_receivers).toBe(2);
    expect(samples['driftbell_deliveries_total{channel="webhook",outcome="throttled"}']).toBeGreaterThan(0);

    busy.answerEach((response) => response.end());
    await stage.untilMessage('busy', 'Resolved');
    expect(stage.headlines()).toContain('Warning: DeliveryFailing · picky');

    const config = configOf(driftbell);
    await reload(driftbell, { ...config, receivers: { chat: config.receivers.chat }, routes: [{ to: 'chat' }] });
    await waitFor(
      'a removed receiver not to count',
      async () => (await scrape(driftbell)).driftbell_failing_receivers === 0,
    );
  },
);

test.concurrent('subscribers that hang hold up no other receiver', async (context) => {
  const stage = await setStage(context);
  const hanging = Array.from({ length: 15 }, (_, index) => `C0HANGS${index}`);
  for (const channel of hanging) stage.slack.fail({ channel, connection: 'hang' });
  const annotations = { 'notifications.argoproj.io/subscribe.slack': hanging.join(';') };
  await Promise.all([stage.addApp('shop', { sync: 'OutOfSync', annotations }), stage.addApp('cart')]);
  const driftbell = await stage.run({ subscriptions: { slack: '*' } });
  await waitFor('all to hang', () => stage.slack.calls.filter(({ outcome }) => outcome === 'hang').length >= 15);
  await stage.drift('cart');
  await stage.untilMessage('cart');
  expect(driftbell.stderr(), 'none has timed out yet').not.toContain('delivery failed');
  await driftbell.kill();
});
