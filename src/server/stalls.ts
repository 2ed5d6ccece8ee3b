import { plural } from '../lib/text.ts';
import { PIPELINE_CHECK_EVERY, type CheckMarks } from '../store/checks.ts';
import { EVALUATE, type Load } from '../store/queues.ts';
import type { Watcher } from '../watcher/watcher.ts';

export const STAGES = ['watch', 'store', 'evaluate', 'send'] as const;

/** A part of the service that should be making progress. `mark` changes whenever it does. */
export type Progress = {
  part: string;
  stage: (typeof STAGES)[number];
  mark: number | string;
  timeoutMs: number;
  /** The queue that it takes its work from. */
  queue?: string;
  /** The part that hands it its work. While that one stands still, this one is not to blame. */
  after?: string;
  /** Restarting this process would not help: another replica runs it, or its fault lies in what is stored. */
  isElsewhere?: boolean;
};

export type Stall = Progress & { stillMs: number; isStuck: boolean };

/** Each is above the longest wait that a dead peer can cause before a timeout ends it. */
const STUCK_AFTER = {
  /** Two requests of 65 s, a backoff and a write. */
  watch: 180_000,
  /** A worker replaces a dead socket after 13 s, and a standby takes a lease over within 7 s. */
  queue: 30_000,
  evaluation: 120_000,
  /** A mail server may take 90 s over each step of a mail. */
  delivery: 900_000,
};

/** A stage that has passed nothing on for this long leaves the next one with nothing to do. */
const IDLE_AFTER = 3 * PIPELINE_CHECK_EVERY;

/** The limits above leave time for some hundred answers from Redis, if each comes within this. */
const SLOW_REDIS_MS = 250;

/** Each stage slows down with Redis, and a restart would not help, so time then counts for that much less. */
export function timeThatCounts(ms: number, redisAnswerMs: number): number {
  return ms / Math.max(1, redisAnswerMs / SLOW_REDIS_MS);
}

/**
 * How long each part has made no progress. Time is added step by step and not read from a clock, so that a process that
 * was paused does not report itself as stuck. A part comes later in `parts` than the one that it is `after`.
 */
export function stallsAfter(before: Stall[], parts: Progress[], stepMs: number): Stall[] {
  const earlier = new Map(before.map((stall) => [stall.part, stall]));
  const idle = new Set<string | undefined>();
  return parts.map((progress) => {
    const last = earlier.get(progress.part);
    const hasNoWork = idle.has(progress.after);
    const isStill = last?.mark === progress.mark && !hasNoWork;
    const stillMs = isStill ? last.stillMs + stepMs : 0;
    if (hasNoWork || stillMs >= IDLE_AFTER) idle.add(progress.part);
    return { ...progress, stillMs, isStuck: isStill && (last.isStuck || stillMs >= progress.timeoutMs) };
  });
}

export function stuckAmong(stalls: Stall[]): Stall[] {
  return stalls.filter(({ isStuck }) => isStuck);
}

export function stuckHere(stalls: Stall[]): Stall[] {
  return stuckAmong(stalls).filter(({ isElsewhere }) => !isElsewhere);
}

export function progressOfWatcher(watcher: Pick<Watcher, 'cluster' | 'watches' | 'leaseAttempts'>): Progress[] {
  const { cluster } = watcher;
  const watches = watcher.watches();
  const common = { stage: 'watch', timeoutMs: STUCK_AFTER.watch } as const;
  if (!watches) return [{ ...common, part: `the standby for cluster ${cluster}`, mark: watcher.leaseAttempts() }];
  return watches.map(({ kind, namespace, steps }) => ({
    ...common,
    part: `the watch of ${plural(kind)} in ${cluster}${namespace ? `/${namespace}` : ''}`,
    mark: steps,
  }));
}

/** With every slot taken by a slow receiver, jobs wait through no fault of the worker. */
function hasFreeSlot({ worker }: Load): boolean {
  return worker !== undefined && worker.running.length < worker.slots;
}

export function progressOfQueue(load: Load): Progress[] {
  const { queue, next, worker } = load;
  if (!worker) return [];
  const stage = queue === EVALUATE.queue ? 'evaluate' : 'send';
  const timeoutMs = stage === 'evaluate' ? STUCK_AFTER.evaluation : STUCK_AFTER.delivery;
  const parts: Progress[] = worker.running.map((job) => ({
    part: `job ${job} of the ${queue} queue`,
    stage,
    queue,
    mark: 0,
    timeoutMs,
  }));
  if (next && hasFreeSlot(load)) {
    const mark = `${next.id} ${worker.taken}`;
    parts.push({ part: `the worker of the ${queue} queue`, stage, queue, mark, timeoutMs: STUCK_AFTER.queue });
  }
  return parts;
}

/** A job that throws every time, as opposed to one whose receiver refuses it. */
export function progressOfFailingJob(receiver: string): Progress {
  const part = `the job of receiver ${receiver}`;
  return { part, stage: 'send', mark: 0, timeoutMs: STUCK_AFTER.queue, isElsewhere: true };
}

/** The stages as the pipeline check finds them. `storesHere` means that this process holds a lease, or ought to. */
export function progressOfCheck(marks: CheckMarks, loads: Load[], storesHere: boolean): Progress[] {
  const [store, evaluate] = ['the store stage', 'the evaluate stage'];
  const queued = loads.map((load): Progress => {
    const { queue, worker, hasActiveJob } = load;
    const common = { queue, isElsewhere: !worker };
    if (queue === EVALUATE.queue) {
      // A new worker's first job reads the whole store.
      const timeoutMs = hasActiveJob ? STUCK_AFTER.evaluation : STUCK_AFTER.queue;
      return { ...common, part: evaluate, stage: 'evaluate', after: store, mark: marks.evaluated ?? '', timeoutMs };
    }
    const timeoutMs = hasActiveJob && !hasFreeSlot(load) ? STUCK_AFTER.delivery : STUCK_AFTER.queue;
    const mark = marks.sent.get(queue) ?? '';
    return { ...common, part: `the send stage for ${queue}`, stage: 'send', after: evaluate, mark, timeoutMs };
  });
  const mark = marks.stored ?? '';
  return [{ part: store, stage: 'store', mark, timeoutMs: STUCK_AFTER.queue, isElsewhere: !storesHere }, ...queued];
}
