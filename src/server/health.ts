import { plural } from '../lib/text.ts';
import { isInFuture } from '../lib/time.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { touchStore, type StoreEpoch } from '../store/meta.ts';
import { EVALUATE, type Load } from '../store/queues.ts';
import { makePendingDue } from '../store/receiver-keys.ts';
import type { Watcher } from '../watcher/watcher.ts';

/** A part of the service that should be making progress. `mark` changes whenever it does. */
export type Progress = { part: string; mark: number | string; timeoutMs: number };

export type Stall = Progress & { stillMs: number };

/** What the last health check found. Kubernetes' probes and scrapes read this, so neither waits for Redis. */
export type Health = {
  epoch?: StoreEpoch;
  isRedisUp: boolean;
  /** How long the first job in each queue had been waiting. */
  lagMs: Map<string, number>;
  stalls: Stall[];
  isReloadRefused?: boolean;
  /** How far this machine's clock is ahead of the time in use. */
  clockSkewMs: number;
};

export const CHECK_EVERY = 5000;

/** Each is above the longest wait that a dead peer can cause before a timeout ends it. */
const STUCK_AFTER = {
  /** Two requests of 65 s, a backoff and a write. */
  watch: 180_000,
  /** A worker replaces a dead socket after 13 s. */
  queue: 30_000,
  evaluation: 120_000,
  /** A mail server may take 90 s over each step of a mail. */
  delivery: 900_000,
};

/**
 * How long each part has made no progress. Time is added step by step and not read from a clock, so that a process that
 * was paused does not report itself as stuck.
 */
export function stallsAfter(before: Stall[], parts: Progress[], stepMs: number): Stall[] {
  const earlier = new Map(before.map((stall) => [stall.part, stall]));
  return parts.map((progress) => {
    const last = earlier.get(progress.part);
    return { ...progress, stillMs: last?.mark === progress.mark ? last.stillMs + stepMs : 0 };
  });
}

export function stuckAmong(stalls: Stall[]): string[] {
  return stalls.filter(({ stillMs, timeoutMs }) => stillMs >= timeoutMs).map(({ part }) => part);
}

export function createHealth(): Health {
  return { isRedisUp: false, lagMs: new Map(), stalls: [], clockSkewMs: 0 };
}

export function progressOfWatcher(watcher: Pick<Watcher, 'cluster' | 'watches' | 'leaseAttempts'>): Progress[] {
  const { cluster } = watcher;
  const watches = watcher.watches();
  if (!watches)
    return [
      { part: `the standby for cluster ${cluster}`, mark: watcher.leaseAttempts(), timeoutMs: STUCK_AFTER.watch },
    ];
  return watches.map(({ kind, namespace, steps }) => ({
    part: `the watch of ${plural(kind)} in ${cluster}${namespace ? `/${namespace}` : ''}`,
    mark: steps,
    timeoutMs: STUCK_AFTER.watch,
  }));
}

export function progressOfQueue({ queue, next, worker }: Load): Progress[] {
  if (!worker) return [];
  const timeoutMs = queue === EVALUATE.queue ? STUCK_AFTER.evaluation : STUCK_AFTER.delivery;
  const parts: Progress[] = worker.running.map((job) => ({
    part: `job ${job} of the ${queue} queue`,
    mark: 0,
    timeoutMs,
  }));
  // With every slot taken by a slow receiver, jobs wait through no fault of the worker.
  if (next && worker.running.length < worker.slots) {
    parts.push({
      part: `the worker of the ${queue} queue`,
      mark: `${next.id} ${worker.taken}`,
      timeoutMs: STUCK_AFTER.queue,
    });
  }
  return parts;
}

export async function checkHealth(health: Health, { redis, queues, log }: Runtime, watchers: Watcher[]): Promise<void> {
  const before = stuckAmong(health.stalls);
  try {
    const touched = await touchStore(redis, health.epoch, Date.now());
    health.epoch = touched;
    if (isInFuture(touched.lastTouchedAt, Date.now())) await makePendingDue(redis);
    const loads = await queues.loads();
    health.lagMs = new Map(loads.map(({ queue, next }) => [queue, next ? Math.max(0, Date.now() - next.dueAt) : 0]));
    const parts = [...watchers.flatMap(progressOfWatcher), ...loads.flatMap(progressOfQueue)];
    health.stalls = stallsAfter(health.stalls, parts, CHECK_EVERY);
    health.isRedisUp = true;
  } catch (error) {
    if (health.isRedisUp && redis.status === 'ready')
      log.warn({ error: (error as Error).message }, 'Redis takes no writes');
    // Nothing can move without Redis, and a restart would not bring it back.
    Object.assign(health, createHealth(), { clockSkewMs: health.clockSkewMs });
  }
  for (const part of stuckAmong(health.stalls)) if (!before.includes(part)) log.error({ part }, 'wedged');
}
