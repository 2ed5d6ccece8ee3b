import type { Redis } from 'ioredis';
import { secretsOf } from '../config/load.ts';
import type { Config } from '../config/schema.ts';
import { groupUnderCause } from '../engine/causes.ts';
import type { Engine } from '../engine/engine.ts';
import { evaluate, rollBack } from '../engine/evaluate.ts';
import { UserError } from '../lib/user-error.ts';
import type { Issue } from '../model/issue.ts';
import { openStore } from '../store/meta.ts';
import { catchUp, createMirror } from '../store/mirror.ts';
import type { Queues } from '../store/queues.ts';

/** What the use cases work on. The service's `Runtime` fits it too, so Slack's clicks and the CLI share their code. */
export type App = { config: Config; redis: Redis; queues: Pick<Queues, 'enqueue'> };

/** For a CLI command. The connections are never closed, as they end with the process. */
export async function openApp(config: Config): Promise<App> {
  const redis = await openStore(config.redis);
  // Most commands only read, and need not load BullMQ.
  async function loadQueues(): Promise<Queues> {
    const [{ openQueues }, { createLog }] = await Promise.all([
      import('../store/queues.ts'),
      import('../runtime/log.ts'),
    ]);
    return openQueues(redis, config.redis, createLog({ level: 'error', secrets: secretsOf(config) }));
  }
  let queues: Promise<Queues> | undefined;
  return { config, redis, queues: { enqueue: async (job, at) => (await (queues ??= loadQueues())).enqueue(job, at) } };
}

export function noSuchIssue(key: string): UserError {
  return new UserError(`No pending or open issue has the key ${key}. "driftbell issues" lists the keys.`);
}

export function issueWithKey({ issueIndex }: Engine, key: string): Issue {
  const issue = issueIndex.byKey.get(key);
  if (!issue) throw noSuchIssue(key);
  return issue;
}

/** The store as it is now, with the notes that the rules have on what they cannot check. */
export async function snapshot({ redis, config }: App): Promise<Engine> {
  const mirror = createMirror(config, 0);
  await catchUp(redis, mirror);
  // Only workers change issues, so this evaluation is rolled back. Only its notes are kept.
  rollBack(mirror.engine, evaluate(mirror.engine, Date.now(), [groupUnderCause]));
  return mirror.engine;
}
