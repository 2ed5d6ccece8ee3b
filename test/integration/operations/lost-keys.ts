import { test, type TestContext } from 'vitest';
import { keys, PREFIX } from '../../../src/store/keys.ts';
import { scanKeys } from '../../../src/store/list-keys.ts';
import { startHookServer } from '../../support/hook-server.ts';
import { logged } from '../../support/operator.ts';
import { waitFor } from '../../support/wait.ts';
import { setStage } from './stage.ts';

/** A service that has told a webhook of one issue that lasts and one that has ended. */
async function setUp(context: TestContext) {
  const stage = await setStage(context);
  const hook = stage.own(await startHookServer());
  await stage.store.config('SET', 'maxmemory-policy', 'allkeys-lru');
  for (const name of ['lasts', 'ended']) await stage.addApp(name, { sync: 'OutOfSync' });
  const driftbell = await stage.run({ receivers: { hook: { webhook: { url: hook.url } } }, routes: [{ to: 'hook' }] });
  const told = (name: string) =>
    hook.requests.filter(({ body }) => body.issue.subject.name === name).map(({ body }) => body.issue.state);
  await waitFor('both', () => told('lasts').length && told('ended').length);
  await stage.sync('ended');
  await waitFor('the end', () => told('ended').includes('resolved'));
  const { id, firstSeen } = await stage.untilIssue('lasts', 'open');
  let count = 0;

  async function untilAlertsFlow(after: string) {
    const name = `app-${++count}`;
    await stage.addApp(name, { sync: 'OutOfSync' });
    await waitFor(`an alert after ${after}`, () => told(name).length);
  }

  return {
    stage,
    hook,
    driftbell,
    told,
    untilAlertsFlow,
    /** Does the damage, and waits for the loss to be recorded, for a new alert, and for the repair, which may come last. */
    survives: async (what: string, damage: () => Promise<unknown>) => {
      const from = Date.now();
      await damage();
      await waitFor(`the loss of ${what}`, async () => Number(await stage.store.hget(keys.meta, 'lostAt')) >= from);
      await untilAlertsFlow(what);
      await stage.untilIssue('lasts', 'open');
    },
    expectNoFalseNews: async () => {
      context.expect(await stage.untilIssue('lasts', 'open')).toMatchObject({ id, firstSeen });
      context.expect([told('lasts'), told('ended'), told('default')]).toEqual([['open'], ['open', 'resolved'], []]);
    },
  };
}

test.concurrent.for([
  'versions issues changes meta',
  'facts|default|Application resolved-at resolved recoveries deliveries|hook',
])('alerts go on, and StateLost is told, when Redis evicts one of: %s', async (names, context) => {
  const { expect } = context;
  const { stage, driftbell, told, survives, expectNoFalseNews } = await setUp(context);
  expect(logged(driftbell, 'Redis may evict')).toMatchObject([{ level: 'warn', policy: 'allkeys-lru' }]);
  for (const name of names.split(' ')) {
    if (name.startsWith('deliveries')) await waitFor('a sample', () => stage.store.hexists(keys.samples, 'hook'));
    await survives(name, async () => expect(await stage.store.del(PREFIX + name)).toBe(1));
  }
  expect(told('redis')[0]).toBe('open');
  expect(driftbell.stderr()).not.toMatch(/^[^{\n]/m);
  expect(logged(driftbell, 'a library warns')).toMatchObject([{ warning: expect.stringContaining('allkeys-lru') }]);
  await expectNoFalseNews();
});

test.concurrent('what can be rebuilt is: watch states, the lease, pending notifications, queues', async (context) => {
  const { expect } = context;
  const { stage, hook, told, untilAlertsFlow, expectNoFalseNews } = await setUp(context);
  const queueKeys = await scanKeys(stage.store, `${PREFIX}queue:evaluate:*`);
  for (const key of [keys.watches, keys.lease('default'), keys.clock, keys.pendingReceivers, ...queueKeys]) {
    await stage.store.del(key);
    await untilAlertsFlow(key);
  }

  hook.answerNext((response) => void stage.store.del(keys.pending('hook')).then(() => response.writeHead(503).end()));
  await stage.addApp('refused', { sync: 'OutOfSync' });
  await waitFor('a second try', () => told('refused').length === 2);
  expect(told('redis')).toEqual([]);
  await expectNoFalseNews();
});

test.concurrent(
  'a corrupt row is dropped, and what a new worker cannot find is not taken for deleted',
  async (context) => {
    const { stage, driftbell, survives, expectNoFalseNews } = await setUp(context);
    const { store, namespace } = stage;
    const facts = `${PREFIX}facts|default|Application`;
    await survives('a fact', async () => {
      await store.hset(facts, `${namespace}/lasts`, '{"kind":');
      await store
        .multi()
        .zadd(keys.changes, 1e6, `facts|default|Application ${namespace}/lasts`)
        .hset(keys.meta, 'position', 1e6)
        .exec();
    });
    await survives('an issue', async () => {
      const { id, key } = await stage.untilIssue('lasts', 'open');
      await store.multi().hset(`${PREFIX}issues`, key, '[]').zadd(keys.pending('hook'), 0, id).exec();
    });
    await survives('a key of another type', () => store.set(`${PREFIX}issues`, 'text'));
    await survives('the log, while no process runs', async () => {
      await driftbell.stop();
      await store.del(keys.changes);
      await driftbell.start();
    });
    await expectNoFalseNews();
  },
);
