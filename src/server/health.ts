import { channelsInUse } from '../config/channels.ts';
import { readCheckMarks } from '../store/checks.ts';
import { touchStore, type StoreEpoch } from '../store/meta.ts';
import { hasOlderWorker, startCheckForOlderWatcher } from '../store/older-replicas.ts';
import { EVALUATE } from '../store/queues.ts';
import {
  progressOfCheck,
  progressOfFailingJob,
  progressOfQueue,
  progressOfWatcher,
  stallsAfter,
  stuckAmong,
  timeThatCounts,
  type Stall,
} from './stalls.ts';
import type { InstanceStatus } from './status.ts';

/** What the last health check found. Kubernetes' probes and scrapes read this, so neither waits for Redis. */
export type Health = {
  epoch?: StoreEpoch;
  isRedisUp: boolean;
  /** How long the first job in each queue had been waiting. */
  lagMs: Map<string, number>;
  stalls: Stall[];
  isReloadRefused?: boolean;
  /** How far this machine's clock is ahead of the time in use. */
  clockSkewMs?: number;
};

export const CHECK_EVERY = 5000;

export function createHealth(): Health {
  return { isRedisUp: false, lagMs: new Map(), stalls: [] };
}

async function measure({ health, runtime, watchers, workers }: InstanceStatus): Promise<void> {
  const { redis, queues, config } = runtime;
  const channels = channelsInUse(config);
  const askedAt = performance.now();
  health.epoch = await touchStore(redis, health.epoch, Date.now());
  const stepMs = timeThatCounts(CHECK_EVERY, performance.now() - askedAt);
  const [loads, marks, isMixed] = await Promise.all([
    queues.loads([EVALUATE.queue, ...channels]),
    readCheckMarks(redis, channels),
    hasOlderWorker(redis),
    startCheckForOlderWatcher(
      redis,
      config.clusters.map(({ name }) => name),
    ),
  ]);
  health.lagMs = new Map(loads.map(({ queue, next }) => [queue, next ? Math.max(0, Date.now() - next.dueAt) : 0]));
  const storesHere = watchers.some((watcher) => watcher.watches() ?? watcher.whyNotReady());
  const parts = [
    ...watchers.flatMap(progressOfWatcher),
    // An older worker takes the check's jobs and drops them.
    ...progressOfCheck(marks, isMixed ? [] : loads, storesHere),
    ...loads.flatMap(progressOfQueue),
    ...(workers?.failingJobs() ?? []).map(progressOfFailingJob),
  ];
  health.stalls = stallsAfter(health.stalls, parts, stepMs);
  health.isRedisUp = true;
}

/** Rejects if Redis fails it. */
export async function checkHealth(instance: InstanceStatus): Promise<void> {
  const { health, runtime } = instance;
  const { redis, log } = runtime;
  const before = stuckAmong(health.stalls);
  try {
    await measure(instance);
  } catch (error) {
    if (health.isRedisUp && redis.status === 'ready')
      log.warn({ error: (error as Error).message }, 'Redis takes no writes');
    // Nothing can move without Redis, and a restart would not bring it back.
    Object.assign(health, createHealth());
    throw error;
  }
  const after = stuckAmong(health.stalls);
  const without = (stalls: Stall[], others: Stall[]): Stall[] =>
    stalls.filter(({ part }) => !others.some((other) => other.part === part));
  for (const { part, stage } of without(after, before)) log.error({ part, stage }, 'wedged');
  for (const { part, stage } of without(before, after)) log.info({ part, stage }, 'no longer wedged');
}
