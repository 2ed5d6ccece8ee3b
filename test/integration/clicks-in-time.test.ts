import { test, vi, type TestContext } from 'vitest';
import { storeAction } from '../../src/app/act.ts';
import { createClicks } from '../../src/server/slack/clicks.ts';
import { commitChanges, liveIssues } from '../../src/store/issues.ts';
import { startRedis } from '../support/cluster.ts';
import { setUpNotifier } from '../support/notifier.ts';
import { eventually, waitFor } from '../support/wait.ts';

const keyOf = (name: string) => `prod/drift/Application/argocd/${name}`;

/** An issue `a` that Slack shows, and a process that takes clicks over Socket Mode. */
async function setUp(context: TestContext, hangUpAfterMs?: number) {
  const rig = await setUpNotifier(context);
  const { slack, redis } = rig;
  const { runtime } = rig.receiver;
  const withSlack = (more: object): any => ({
    ...runtime,
    config: { ...runtime.config, slack: { ...(runtime.config as any).slack, appToken: slack.appToken, ...more } },
  });
  const clicks = createClicks(redis, true, hangUpAfterMs);
  context.onTestFinished(() => clicks.stop());
  await rig.set('a');
  await rig.settle();
  await clicks.follow(withSlack({}));
  await waitFor('Socket Mode', () => slack.sockets().length);
  return {
    ...rig,
    clicks,
    reload: (more: object) => clicks.follow(withSlack(more)),
    click: async (options = {}) => (await slack.click(slack.messages[0], options)).answered,
    stored: async () => (await liveIssues(redis, [keyOf('a')]))[0],
    note: () => waitFor('a note', () => slack.ephemerals[0]?.text),
  };
}

/** Gives a replica that has all so far, and has just been promoted without the primary's knowing. */
async function promotedReplica({ onTestFinished }: TestContext, { redis, server }: Awaited<ReturnType<typeof setUp>>) {
  await redis.config('SET', 'repl-diskless-sync-delay', '0');
  const replica = await startRedis({ settings: [`replicaof 127.0.0.1 ${server.port}`] });
  onTestFinished(() => replica.close());
  await waitFor('the replica', async () => (await replica.cli('hlen', 'driftbell:issues')) === '1');
  await replica.cli('replicaof', 'no', 'one');
  return replica;
}

test.concurrent(
  'a click is answered without a missing Redis replica, and stored again if that is promoted',
  async (context) => {
    const rig = await setUp(context);
    const replica = await promotedReplica(context, rig);
    context.expect(await rig.click()).toBe(true);
    context.expect(await rig.stored()).toMatchObject({ ack: { by: 'U024BE7LH' } });
    context.expect(await replica.cli('hvals', 'driftbell:issues')).not.toContain('U024BE7LH');

    rig.redis.options.port = replica.port;
    await rig.server.stop();
    await eventually(async () => context.expect(await rig.stored()).toMatchObject({ ack: { by: 'U024BE7LH' } }));
    await rig.clicks.stop();
    context.expect(rig.slack.ephemerals).toEqual([]);
  },
);

test.concurrent(
  'a click is stored again if the primary is demoted during the wait for its replica',
  async (context) => {
    const rig = await setUp(context);
    const replica = await promotedReplica(context, rig);
    const clicking = rig.click({ waitMs: 30_000 });
    await waitFor('the write', async () => (await rig.stored()).ack);
    rig.redis.options.port = replica.port;
    await rig.server.cli('replicaof', '127.0.0.1', `${replica.port}`);
    context.expect(await clicking).toBe(true);
    await rig.clicks.stop();
    context.expect(await replica.cli('hvals', 'driftbell:issues')).toContain('U024BE7LH');
  },
);

test.concurrent('a click waits for a connection to Redis that is being made again', async (context) => {
  const { redis, click, stored } = await setUp(context);
  redis.options.retryStrategy = () => 500;
  redis.disconnect(true);
  context.expect(await click()).toBe(true);
  context.expect((await stored()).ack).toBeDefined();
});

test.concurrent('a click while Redis is down is not answered, and its author is told', async (context) => {
  const { server, click, note } = await setUp(context);
  await server.stop();
  context.expect(await click()).toBe(false);
  context.expect(await note()).toContain('may not have been saved');
});

test.concurrent('the author of a click that Redis took too late is told that it counts', async (context) => {
  const { server, click, note, stored } = await setUp(context);
  await server.cli('client', 'pause', '60000', 'write');
  context.expect(await click()).toBe(false);
  await server.cli('client', 'unpause');
  context.expect(await note()).toContain('it was saved');
  context.expect((await stored()).ack).toBeDefined();
});

test.concurrent('a process that has lost Redis leaves clicks to the others until it is back', async (context) => {
  const { server, slack, click } = await setUp(context, 100);
  await server.stop();
  await waitFor('it to hang up', () => slack.sockets().length === 0);
  await server.start();
  await waitFor('it to connect', () => slack.sockets().length === 1);
  context.expect(await click()).toBe(true);
});

test.concurrent('a reload keeps the connection, and its config applies to the next click', async (context) => {
  const { slack, reload, click, note } = await setUp(context);
  const [socket] = slack.sockets();
  await reload({ allowedUsers: ['U0OTHER'] });
  context.expect(await click()).toBe(true);
  context.expect(await note()).toContain('slack.allowedUsers');
  context.expect(slack.sockets()).toEqual([socket]);
  context.expect(slack.callsTo('apps.connections.open')).toHaveLength(1);
  await reload({ appToken: undefined });
  await waitFor('it to hang up', () => slack.sockets().length === 0);
});

test.concurrent('the answer does not wait for the queues', async (context) => {
  const { receiver, click } = await setUp(context);
  let release = () => {};
  vi.spyOn(receiver.runtime.queues, 'enqueue').mockReturnValue(new Promise((resolve) => (release = resolve)));
  context.expect(await click()).toBe(true);
  release();
});

test.concurrent('one issue that keeps changing does not hold up the rest of a summary', async (context) => {
  const { redis, set, receiver } = await setUpNotifier(context);
  const names = ['busy', 'b', 'c', 'd'];
  for (const name of names) await set(name);
  const read = redis.hmget.bind(redis) as any;
  // Another writer gets in between every read of several issues and its write.
  vi.spyOn(redis, 'hmget').mockImplementation((async (table: string, ...keys: string[]) => {
    const rows = await read(table, ...keys);
    if (keys.length > 1) {
      const [before] = await liveIssues(redis, [keyOf('busy')]);
      await commitChanges(redis, [{ key: before.key, before, live: { ...before, version: before.version + 1 } }]);
    }
    return rows;
  }) as any);
  const snooze = () =>
    storeAction(
      receiver.runtime,
      { keys: names.map(keyOf) },
      { do: 'snooze', for: 1000 },
      { by: 'dana', via: 'cli' },
      5,
    );
  const issues = await snooze();
  context.expect(issues.map(({ snooze }) => snooze?.until)).toEqual([1005, 1005, 1005, 1005]);
  context.expect((await snooze()).slice(1), 'storing it again changes nothing').toEqual(issues.slice(1));
});
