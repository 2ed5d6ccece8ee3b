import type { Redis } from 'ioredis';
import { pino } from 'pino';
import type { TestContext } from 'vitest';
import { ConfigFile } from '../../src/config/schema.ts';
import { recoveryOf, withRecurrence } from '../../src/engine/recurrence.ts';
import { createdAtOf, occurrenceId, type Issue } from '../../src/model/issue.ts';
import { openReceiver, type Receiver } from '../../src/notify/receivers.ts';
import { createCounters } from '../../src/runtime/counters.ts';
import { notify } from '../../src/service/pipeline.ts';
import { openRedis } from '../../src/store/connection.ts';
import { nextDueAt } from '../../src/store/deliveries.ts';
import { commitChanges } from '../../src/store/issues.ts';
import { openQueues } from '../../src/store/queues.ts';
import { sampleIssue } from './channel-samples.ts';
import { startRedis } from './cluster.ts';
import { startFakeSlack, textOf } from './fake-slack.ts';
import { eventually, sleep } from './wait.ts';

/** As if every failed message, and the receiver, had waited out its backoff. */
export async function bringRetriesForward(redis: Redis, receiver = 'chat') {
  for (const [id, json] of Object.entries(await redis.hgetall(`driftbell:retries|${receiver}`))) {
    await redis.hset(`driftbell:retries|${receiver}`, id, JSON.stringify({ ...JSON.parse(json), waitMs: 0 }));
    await redis.zadd(`driftbell:owed|${receiver}`, 'XX', 0, id);
  }
  const failure = await redis.hget('driftbell:trouble', receiver);
  if (failure) await redis.hset('driftbell:trouble', receiver, JSON.stringify({ ...JSON.parse(failure), failedAt: 0 }));
}

/** A receiver `chat` on a real Redis. The test plays the evaluator, and runs each of the receiver's jobs itself. */
export async function setUpNotifier(
  { onTestFinished }: TestContext,
  chat: object = { slack: { channel: 'C0ALERTS' } },
  more = {},
) {
  const server = await startRedis();
  onTestFinished(() => server.close());
  const slack = await startFakeSlack({ rateLimits: false });
  onTestFinished(() => slack.stop());
  const configWith = (chat: object): any =>
    ConfigFile.parse({
      redis: { url: server.url },
      slack: { token: slack.token, apiUrl: slack.apiUrl, signingSecret: 'for the buttons' },
      storm: { after: '1', per: '10m' },
      receivers: { chat },
      ...more,
    });
  const config = configWith(chat);
  const redis = await openRedis(config.redis);
  onTestFinished(() => redis.disconnect());
  const log = pino({ level: 'silent' });
  const runtime: any = {
    config,
    redis,
    log,
    counters: createCounters(),
    queues: openQueues(redis, config.redis, log),
    signal: new AbortController().signal,
  };
  /** As a worker that has just started opens it, but with no rate limits to wait for. */
  async function open(settings = chat): Promise<Receiver> {
    const opened = await openReceiver(configWith(settings), 'chat');
    return { ...opened, runtime, channel: { ...opened.channel, rateLimits: undefined } };
  }
  const live = new Map<string, Issue>();
  /** One job, which enqueues the next as src/service/workers.ts does. */
  async function pass(channel?: string) {
    const receiver = await open(channel ? { slack: { channel } } : chat);
    const notBefore = await notify(receiver);
    const job = { queue: receiver.queue, name: 'chat' };
    await runtime.queues.enqueue(job, Math.max(notBefore, await nextDueAt(redis, 'chat')));
  }

  /** Runs the receiver's jobs, as a worker does, until the test ends. Returns what they have thrown. */
  function work(receiver: Receiver) {
    const stopping = new AbortController();
    const own = { ...receiver, runtime: { ...receiver.runtime, signal: stopping.signal } };
    const thrown: Error[] = [];
    void (async () => {
      while (!stopping.signal.aborted) {
        await notify(own).catch((error) => thrown.push(error));
        await sleep(100);
      }
    })();
    onTestFinished(() => stopping.abort());
    return thrown;
  }

  return {
    work,
    server,
    slack,
    redis,
    receiver: await open(),
    pass,
    set: async (name: string, changes: Partial<Issue> = {}) => {
      const key = `prod/drift/Application/argocd/${name}`;
      const before = live.get(key);
      const subject = { ...sampleIssue().subject, name };
      const base = before ?? sampleIssue({ key, id: `${key}@1`, subject, receivers: ['chat'] });
      const after = { ...base, ...changes, version: base.version + 1 };
      live.set(key, after);
      await commitChanges(redis, [{ key, before, [after.state === 'resolved' ? 'ended' : 'live']: after }]);
    },
    /** The issue has recovered, and now has a new occurrence. */
    recur: async (name: string, changes: Partial<Issue> = {}) => {
      const key = `prod/drift/Application/argocd/${name}`;
      const ended = live.get(key)!;
      const id = occurrenceId(key, createdAtOf(ended.id) + 1);
      const fresh = sampleIssue({ key, id, subject: ended.subject, receivers: ['chat'], ...changes });
      live.set(key, withRecurrence(fresh, recoveryOf(ended), ended.resolvedAt!));
      await commitChanges(redis, [{ key, live: live.get(key) }]);
      return id;
    },
    /** Runs passes until nothing is pending. */
    settle: (channel?: string) =>
      eventually(async () => {
        await pass(channel);
        if (await redis.exists('driftbell:owed|chat')) throw new Error('Something is still pending');
      }),
    headlines: () => slack.messages.map((message) => textOf(message).split('\n')[0].replace(/^\S+ /, '')),
  };
}
