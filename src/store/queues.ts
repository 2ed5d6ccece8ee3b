import { hash } from 'node:crypto';
import { Queue, Worker, type ConnectionOptions, type Job } from 'bullmq';
import type { Redis } from 'ioredis';
import type { Logger } from 'pino';
import type { Config } from '../config/schema.ts';
import { redisOptions } from './connection.ts';
import { PREFIX } from './keys.ts';
import { scanKeys } from './list-keys.ts';

/** Names a job: evaluating the issues, or sending one receiver's pending notifications. */
export type JobKey = { queue: string; name: string };

export const EVALUATE: JobKey = { queue: 'evaluate', name: 'issues' };

/** A queue's first waiting job, and what this process is doing about it. `running` numbers jobs as they were taken. */
export type Load = {
  queue: string;
  /** In any replica. */
  hasActiveJob?: boolean;
  next?: { id: string; dueAt: number };
  worker?: { slots: number; taken: number; running: number[] };
};

export type Queues = {
  /** Adds the job, now or at a time. It may be lost, since the sweep in service/workers.ts adds it again. */
  enqueue(job: JobKey, at?: number): Promise<void>;
  /** Clears the deduplication key of a job that Redis has lost or someone has removed, so that it can be added again. */
  unstick(job: JobKey): Promise<void>;
  work(queue: string, concurrency: number, handle: (name: string) => Promise<void>): Promise<void>;
  loads(queues: string[]): Promise<Load[]>;
  /** Deletes all that the queue holds, its jobs, locks and pause included. */
  reset(queue: string): Promise<void>;
  close(): Promise<void>;
};

/** The sweep runs more often than this, so a later timer needs no job yet. */
const TIMER_HORIZON_MS = 10_000;
/** A worker's blocking read returns within 10s, so a longer silence is a dead socket, which is then replaced. */
const DEAD_SOCKET_MS = 13_000;
const JOB_OPTIONS = { removeOnComplete: true, removeOnFail: true };
const prefix = `${PREFIX}queue`;

export function openQueues(redis: Redis, config: Config['redis'], log: Logger): Queues {
  const queues = new Map<string, Queue>();
  const workers: Worker[] = [];
  const slotStates = new Map<string, { slots: number; taken: number; running: Set<number> }>();
  const refusals = new Set<string>();
  let hasInfo: Promise<boolean> | undefined;

  /** Most errors are an outage, which is logged elsewhere. An ACL's refusal lasts, and is logged once. */
  function onError({ message }: Error): void {
    if (!message.includes('NOPERM') || refusals.has(message)) return log.debug({ error: message }, 'queue error');
    refusals.add(message);
    log.error({ error: message }, "Redis refuses a command that the queues need. Allow it in the user's ACL");
  }

  function queueNamed(name: string): Queue {
    let queue = queues.get(name);
    if (!queue) {
      const checks = { skipVersionCheck: true, skipWaitingForReady: true };
      queue = new Queue(name, { connection: redis, prefix, streams: { events: { maxLen: 100 } }, ...checks });
      queues.set(name, queue.on('error', onError));
    }
    return queue;
  }

  async function enqueue({ queue, name }: JobKey, at = 0): Promise<void> {
    const delay = at - Date.now();
    if (delay > TIMER_HORIZON_MS) return;
    // A timer only adds the real job, so that two jobs with one name never run at once.
    await (delay > 0
      ? queueNamed(queue).add('timer', name, { ...JOB_OPTIONS, delay, jobId: `t${hash('sha1', `${name} ${at}`)}` })
      : queueNamed(queue).add('look', name, { ...JOB_OPTIONS, deduplication: { id: name, keepLastIfActive: true } }));
  }

  async function loadOf(queue: string): Promise<Load> {
    const [[job], active] = await Promise.all([queueNamed(queue).getWaiting(0, 0), queueNamed(queue).getActiveCount()]);
    const slotState = slotStates.get(queue);
    return {
      queue,
      hasActiveJob: active > 0,
      next: job && { id: job.id ?? '', dueAt: job.timestamp + (job.opts.delay ?? 0) },
      worker: slotState && { ...slotState, running: [...slotState.running] },
    };
  }

  return {
    enqueue,
    loads: (names) => Promise.all(names.map(loadOf)),
    async reset(queue) {
      const all = await scanKeys(redis, `${prefix}:${queue}:*`);
      if (all.length > 0) await redis.del(all);
    },
    async unstick({ queue, name }) {
      const jobs = queueNamed(queue);
      const id = await jobs.getDeduplicationJobId(name);
      if (id === null || ((await jobs.getJobState(id)) !== 'unknown' && (await redis.exists(jobs.toKey(id))))) return;
      if ((await jobs.getDeduplicationJobId(name)) === id) await jobs.removeDeduplicationKey(name);
    },
    async work(queue, concurrency, handle) {
      // Without INFO a worker that asks for the version never starts. One that does not ask rounds timers up to seconds.
      hasInfo ??= redis.info('server').then(Boolean, () => false);
      const skipVersionCheck = !(await hasInfo);
      const slotState = { slots: concurrency, taken: 0, running: new Set<number>() };
      slotStates.set(queue, slotState);
      async function run({ name, data }: Job<string>): Promise<void> {
        const number = ++slotState.taken;
        slotState.running.add(number);
        try {
          await (name === 'timer' ? enqueue({ queue, name: data }) : handle(data));
        } finally {
          slotState.running.delete(number);
        }
      }
      // A dead worker's job is taken over within about eight seconds.
      const timing = { lockDuration: 5000, stalledInterval: 1500, maxStalledCount: 1000 };
      const worker = new Worker(queue, run, {
        connection: { ...redisOptions(config), socketTimeout: DEAD_SOCKET_MS } as ConnectionOptions,
        prefix,
        concurrency,
        skipVersionCheck,
        // After an error from Redis, such as an old primary's after a failover, BullMQ would pause for 15 s.
        runRetryDelay: 1000,
        ...timing,
      });
      worker.on('error', onError);
      worker.on('failed', (job, error) => log.warn({ queue, target: job?.data, error: error.message }, 'job failed'));
      workers.push(worker);
    },
    async close() {
      // Workers first: a job that is finishing may still add jobs.
      await Promise.allSettled(workers.map((worker) => worker.close()));
      await Promise.allSettled([...queues.values()].map((queue) => queue.close()));
    },
  };
}
