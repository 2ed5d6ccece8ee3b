import { describe, expect, test, type TestContext } from 'vitest';
import { pagerdutyModule } from '../../src/channels/pagerduty/module.ts';
import { ConfigFile } from '../../src/config/schema.ts';
import { HOUR, MINUTE } from '../../src/lib/time.ts';
import { loadDue } from '../../src/notify/load.ts';
import { send } from '../../src/notify/send.ts';
import { issueMessage, RECOVERED, sampleIssue } from '../support/channel-samples.ts';
import { startFakePagerDuty } from '../support/fake-pagerduty.ts';
import { simulateNotifier } from '../support/simulated-notifier.ts';

const ack = (severity = 'warning') => ({ by: 'ana', via: 'cli', at: Date.now(), severity }) as any;
const snooze = () => ({ ...ack(), until: Date.now() + HOUR });

async function startPagerDuty({ onTestFinished }: TestContext) {
  const pagerduty = await startFakePagerDuty();
  onTestFinished(() => pagerduty.close());
  return pagerduty;
}

async function setUp(context: TestContext) {
  const pagerduty = await startPagerDuty(context);
  return {
    ...(await simulateNotifier(context, pagerduty.receiver())),
    pagerduty,
    actions: () => pagerduty.events.map(({ event_action }) => event_action),
    statuses: () => pagerduty.incidents.map(({ status }) => status),
  };
}

/** `shop` has paged, a minute ago. */
async function paged(context: TestContext, changes = {}) {
  const rig = await setUp(context);
  await rig.set('shop', { unacknowledgedSince: Date.now(), ...changes });
  await rig.run(MINUTE);
  expect(rig.statuses()).toEqual(['triggered']);
  return rig;
}

describe('an incident', () => {
  test('is triggered, acknowledged and resolved under one key, and a recurrence has its own', async (context) => {
    const { set, recur, run, pagerduty, actions, statuses, isIdle } = await paged(context);
    await set('shop', { ack: ack() });
    await run();
    expect(statuses()).toEqual(['acknowledged']);
    await set('shop', RECOVERED);
    await run();
    expect(actions()).toEqual(['trigger', 'acknowledge', 'resolve']);
    expect(pagerduty.incidents).toMatchObject([{ dedupKey: sampleIssue().id, status: 'resolved' }]);
    expect(await isIdle()).toBe(true);
    await recur('shop');
    await run();
    expect(statuses()).toEqual(['resolved', 'triggered']);
  });

  test('of a recurrence is not closed by the late resolve of the one before', async (context) => {
    const { set, recur, run, pagerduty, statuses } = await paged(context);
    pagerduty.failNext({ status: 202, event: 'held' });
    await set('shop', RECOVERED);
    await run();
    await recur('shop');
    await run();
    pagerduty.applyHeld();
    expect(statuses()).toEqual(['resolved', 'triggered']);
  });

  test('is acknowledged at once if the issue was taken before it could be sent', async (context) => {
    const { set, run, actions } = await setUp(context);
    await set('shop', { ack: ack() });
    await run(HOUR);
    expect(actions()).toEqual(['trigger', 'acknowledge']);
  });

  test('is acknowledged once for each acknowledgement, and an undone one sends nothing', async (context) => {
    const { set, run, actions } = await paged(context);
    for (const changes of [{ ack: ack() }, { reason: 'OutOfSync' }, { ack: undefined }]) {
      await set('shop', changes);
      await run(MINUTE);
    }
    expect(actions()).toEqual(['trigger', 'acknowledge']);
    await set('shop', { ack: ack() });
    await run();
    expect(actions()).toEqual(['trigger', 'acknowledge', 'acknowledge']);
  });

  test('that a person resolved stays so through reminders, rewording, mutes and a cause', async (context) => {
    const { set, run, pagerduty, actions } = await paged(context, {
      severity: 'critical',
      notifyOptions: { chat: { remindEvery: 5 * MINUTE } },
    });
    pagerduty.incidents[0].status = 'resolved';
    for (const changes of [
      { reason: 'OutOfSync', description: { what: 'shop has been drifting', action: 'Look.' }, affected: 3 },
      { severity: 'warning' },
      { severity: 'critical' },
      { silence: { id: 'works', until: Date.now() + HOUR } },
      { silence: undefined, coveredBy: 'prod/outage' },
      { coveredBy: undefined, snooze: snooze() },
    ] as const) {
      await set('shop', changes);
      await run(HOUR);
    }
    expect(actions()).toEqual(['trigger']);
  });

  test('is triggered again under its key when it gets worse, but not while it is silenced', async (context) => {
    const { set, run, pagerduty, actions } = await paged(context);
    await set('shop', { severity: 'critical', silence: { id: 'works', until: Date.now() + HOUR } });
    await run(HOUR);
    expect(actions()).toEqual(['trigger']);
    await set('shop', { silence: undefined });
    await run(HOUR);
    expect(pagerduty.incidents).toHaveLength(1);
    expect(pagerduty.incidents[0].log.map(({ payload }) => [payload.severity, payload.custom_details.Note])).toEqual([
      ['warning', undefined],
      ['critical', 'Now critical'],
    ]);
  });

  test('that a person resolved pages once more when a snooze runs out', async (context) => {
    const { set, run, pagerduty, statuses } = await paged(context);
    pagerduty.incidents[0].status = 'resolved';
    await set('shop', { renotify: { at: Date.now(), note: 'Still open, and its snooze has run out' } });
    await run(HOUR);
    expect(statuses()).toEqual(['resolved', 'triggered']);
    expect(pagerduty.events).toHaveLength(2);
  });

  test('stays open when its issue moves to another team, and is sent nothing more until the end', async (context) => {
    const { set, run, actions } = await paged(context, { notifyOptions: { chat: { teams: ['payments'] } } });
    const teamChanges = { payments: { at: Date.now(), ended: 'moved' } } as const;
    await set('shop', { routingLabels: { team: 'search' }, teamChanges, severity: 'critical' });
    await run(HOUR);
    expect(actions()).toEqual(['trigger']);
    await set('shop', RECOVERED);
    await run();
    expect(actions()).toEqual(['trigger', 'resolve']);
  });

  test("for a team's part of a rollup ends with that part, each time", async (context) => {
    const { set, run, pagerduty, statuses } = await paged(context, {
      notifyOptions: { chat: { teams: ['payments'] } },
    });
    const change = (ended?: 'recovered') => set('shop', { teamChanges: { payments: { at: Date.now(), ended } } });
    await change('recovered');
    await run(HOUR);
    expect(statuses()).toEqual(['resolved']);
    pagerduty.failNext({ status: 504, event: 'held' });
    await change();
    await run();
    await change('recovered');
    await run(5000);
    pagerduty.applyHeld();
    await run(15_000);
    expect(statuses()).toEqual(['resolved', 'resolved']);
  });

  test('is not opened for an issue that ended while it waited', async (context) => {
    const { set, run, actions, isIdle } = await setUp(context);
    await set('shop');
    await set('shop', RECOVERED);
    await run(HOUR);
    expect(actions()).toEqual([]);
    expect(await isIdle()).toBe(true);
  });
});

describe('a trigger that gets no clear answer', () => {
  test('is repeated, and makes one incident', async (context) => {
    const { set, run, pagerduty, actions, statuses } = await setUp(context);
    pagerduty.failNext({ status: 500, event: 'applied' });
    pagerduty.failNext({ status: 429 });
    await set('shop');
    await run(HOUR);
    expect(actions()).toEqual(['trigger', 'trigger', 'trigger']);
    expect(statuses()).toEqual(['triggered']);
  });

  const quietHours = { from: '00:00', to: '23:59', timezone: 'UTC', weekends: true, holdCritical: true };
  test.for([
    ['nothing else', {}],
    ['a silence', { silence: { id: 'works', until: Infinity } }],
    ['a cause', { coveredBy: 'prod/outage' }],
    ['quiet hours', { notifyOptions: { chat: { quietHours } } }],
  ] as const)('is resolved and never repeated once the issue has ended, after %s', async ([, changes], context) => {
    const { set, run, pagerduty, actions, statuses, isIdle } = await setUp(context);
    pagerduty.failNext({ status: 504, event: 'applied' });
    await set('shop');
    await run();
    await set('shop', { ...changes, ...RECOVERED });
    await run(HOUR);
    expect(actions()).toEqual(['trigger', 'resolve', 'resolve']);
    expect(statuses()).toEqual(['resolved']);
    expect(await isIdle()).toBe(true);
  });

  test('has time to arrive before the resolve, so that it does not page again', async (context) => {
    const { set, run, pagerduty, statuses } = await setUp(context);
    pagerduty.failNext({ status: 504, event: 'held' });
    await set('shop');
    await run(5000);
    expect(statuses(), 'the retry').toEqual(['triggered']);
    await set('shop', RECOVERED);
    await run(5000);
    pagerduty.applyHeld();
    await run(10_000);
    expect(statuses()).toEqual(['resolved']);
  });

  test('is resolved if its worker died before it could store the answer', async (context) => {
    const { set, run, open, statuses } = await setUp(context);
    await set('shop');
    const worker = await open();
    const { channel } = worker;
    worker.channel = {
      ...channel,
      post: (message) => channel.post(message).then(() => Promise.reject(new Error('killed'))),
    };
    const { singles } = await loadDue(worker, Date.now());
    await expect(send(worker, singles[0])).rejects.toThrow('killed');
    await set('shop', { ...RECOVERED, snooze: snooze() });
    await run(MINUTE);
    expect(statuses()).toEqual(['resolved']);
  });
});

test.for([202, 504])(
  'a trigger answered with %i that the resolve overtakes is resolved again',
  async (status, context) => {
    const { set, run, pagerduty, statuses } = await setUp(context);
    pagerduty.failNext({ status, event: 'held' });
    await set('shop');
    await run();
    await set('shop', RECOVERED);
    await run(MINUTE);
    pagerduty.applyHeld();
    expect(statuses()).toEqual(['triggered']);
    await run(2 * MINUTE);
    expect(statuses()).toEqual(['resolved']);
  },
);

test.for(['first', 'second'])('a held-up worker cannot send a %s trigger after the end', async (which, context) => {
  const { set, run, open, actions } = await (which === 'first' ? setUp : paged)(context);
  await set('shop', { severity: 'critical' });
  const slow = await open();
  const { singles } = await loadDue(slow, Date.now());
  await set('shop', RECOVERED);
  await run();
  await expect(send(slow, singles[0])).rejects.toThrow('another worker has taken over');
  expect(actions()).toEqual(which === 'first' ? [] : ['trigger', 'resolve']);
});

test('a storm stays within the rate limit, critical issues first', async (context) => {
  const { set, run, pagerduty } = await setUp(context);
  for (let index = 0; index < 130; index++)
    await set(`app-${index}`, { severity: index < 125 ? 'warning' : 'critical' });
  await run(2 * MINUTE);
  expect(pagerduty.refusals).toEqual([]);
  expect(pagerduty.incidents).toHaveLength(130);
  expect(pagerduty.incidents.findLastIndex(({ payload }) => payload.severity === 'critical')).toBe(4);
});

describe('the channel', () => {
  test('says what is wrong, where, and what to do', async (context) => {
    const pagerduty = await startPagerDuty(context);
    const options = { ...pagerduty.receiver().pagerduty, url: `${pagerduty.url}/v2/enqueue` };
    const channel = await pagerdutyModule.open(options, {
      receiver: 'pager',
      section: undefined,
      argocdUrl: 'https://argocd.example.com',
    });
    await channel.post(issueMessage({ routingLabels: { project: 'storefront' } }));
    expect(pagerduty.events).toMatchObject([
      {
        links: [{ href: 'https://argocd.example.com/applications/argocd/shop', text: 'Argo CD' }],
        payload: {
          summary: expect.stringMatching(/^shop has been out of sync for .+, and auto-sync is off$/),
          source: 'prod',
          severity: 'warning',
          timestamp: '2026-03-02T09:00:00.000Z',
          component: 'shop',
          group: 'storefront',
          class: 'OutOfSyncManual',
          custom_details: { 'What to do': sampleIssue().description.action, Details: 'Deployment shop/web differs' },
        },
      },
    ]);
  });

  test('uses a template and links, and says when one has failed', async (context) => {
    const pagerduty = await startPagerDuty(context);
    const links = [
      { text: 'Runbook', url: 'https://wiki.example.com/{{ issue.reason }}' },
      { text: 'Broken', url: '{{ issue.reason }}' },
    ];
    const templates = {
      short: { title: '{{ issue.subject.name }}: {{ issue.reason }}', body: 'One\n{{ issue.severity }}' },
    };
    const { set, run } = await simulateNotifier(
      context,
      { ...pagerduty.receiver(), template: 'short' },
      { links, templates },
    );
    await set('shop');
    await run();
    expect(pagerduty.events).toMatchObject([
      {
        links: [{ href: 'https://wiki.example.com/OutOfSyncManual', text: 'Runbook' }],
        payload: {
          summary: 'shop: OutOfSyncManual',
          custom_details: { Summary: 'One\nwarning', 'Template error': expect.stringMatching(/link/i) },
        },
      },
    ]);
  });

  test('fails its check, and names the likely cause, when the key is refused', async (context) => {
    const pagerduty = await startPagerDuty(context);
    pagerduty.failNext({ status: 400 });
    expect(await pagerdutyModule.check([['pager', pagerduty.receiver().pagerduty]], undefined)).toMatchObject([
      { status: 'failed', detail: expect.stringContaining('400 Bad Request; check its routingKey') },
    ]);
  });

  test('keeps apart two issues whose long names differ only at the end', async (context) => {
    const pagerduty = await startPagerDuty(context);
    const channel = await pagerdutyModule.open(pagerduty.receiver().pagerduty, {
      receiver: 'pager',
      section: undefined,
    });
    const [a, b] = ['a', 'b'].map((end) => `prod/drift/Application/argocd/${'x'.repeat(252)}${end}@1`);
    const ref = await channel.post(issueMessage({ id: a }));
    await channel.post(issueMessage({ id: b }));
    await channel.update(ref, issueMessage({ id: a, ...RECOVERED }));
    expect(pagerduty.incidents.map(({ status }) => status)).toEqual(['resolved', 'triggered']);
  });

  test.each(['u+restApiKeyOfTwenty', 'PABC123', `${'a'.repeat(32)}b`])(
    'refuses the key %s without quoting it',
    (routingKey) => {
      const receivers = { pager: { pagerduty: { routingKey, url: 'http://127.0.0.1:1' } } };
      const { issues } = ConfigFile.safeParse({ receivers }).error!;
      expect(issues).toMatchObject([
        { path: ['receivers', 'pager', 'pagerduty', 'routingKey'], message: expect.stringContaining('32 characters') },
      ]);
      expect(issues[0].message).not.toContain(routingKey);
    },
  );
});
