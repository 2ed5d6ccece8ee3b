import { hash } from 'node:crypto';
import { Queue, Worker, type ConnectionOptions, type Job } from 'bullmq';
import type { Redis } from 'ioredis';
import type { Config } from '../config/schema.ts';
import type { Logger } from '../service/log.ts';
import { redisOptions } from './connection.ts';
import { PREFIX } from './keys.ts';

/** What a job reminds a worker to look at: the issues, or what is owed to one receiver. */
export type Target = { queue: string; name: string };

export const EVALUATE: Target = { queue: 'evaluate', name: 'issues' };

export type Queues = {
  /** Has the target looked at, now or at a time. A reminder may be lost: the sweep repeats it. */
  remind(target: Target, at?: number): Promise<void>;
  /** Frees a target whose job was taken out of the queue by hand. */
  unstick(target: Target): Promise<void>;
  work(queue: string, concurrency: number, handle: (name: string) => Promise<void>): void;
  close(): Promise<void>;
};

/** The sweep comes round sooner than this, so a later timer needs no job yet. */
const TIMER_HORIZON_MS = 10_000;
/** A worker's blocking read returns within 10s, so a longer silence is a dead socket, which is then replaced. */
const MUTE_AFTER_MS = 13_000;
const JOB_OPTIONS = { removeOnComplete: true, removeOnFail: true };
const prefix = `${PREFIX}queue`;

export function openQueues(redis: Redis, config: Config['redis'], log: Logger): Queues {
  const queues = new Map<string, Queue>();
  const workers: Worker[] = [];
  const onError = (error: Error): void => log.debug({ error: error.message }, 'queue error');

  function queueNamed(name: string): Queue {
    let queue = queues.get(name);
    if (!queue) {
      const checks = { skipVersionCheck: true, skipWaitingForReady: true };
      queue = new Queue(name, { connection: redis, prefix, streams: { events: { maxLen: 100 } }, ...checks });
      queues.set(name, queue.on('error', onError));
    }
    return queue;
  }

  async function remind({ queue, name }: Target, at = 0): Promise<void> {
    const delay = at - Date.now();
    if (delay > TIMER_HORIZON_MS) return;
    // A timer only adds the real job, so that one target is never worked on twice at once.
    await (delay > 0
      ? queueNamed(queue).add('timer', name, { ...JOB_OPTIONS, delay, jobId: `t${hash('sha1', `${name} ${at}`)}` })
      : queueNamed(queue).add('look', name, { ...JOB_OPTIONS, deduplication: { id: name, keepLastIfActive: true } }));
  }

  return {
    remind,
    async unstick({ queue, name }) {
      const jobs = queueNamed(queue);
      const id = await jobs.getDeduplicationJobId(name);
      if (id === null || (await jobs.getJobState(id)) !== 'unknown') return;
      if ((await jobs.getDeduplicationJobId(name)) === id) await jobs.removeDeduplicationKey(name);
    },
    work(queue, concurrency, handle) {
      const run = ({ name, data }: Job<string>): Promise<void> =>
        name === 'timer' ? remind({ queue, name: data }) : handle(data);
      // A dead worker's job is taken over within about eight seconds.
      const timing = { lockDuration: 5000, stalledInterval: 1500, maxStalledCount: 1000 };
      const worker = new Worker(queue, run, {
        connection: { ...redisOptions(config), socketTimeout: MUTE_AFTER_MS } as ConnectionOptions,
        prefix,
        concurrency,
        ...timing,
      });
      worker.on('error', onError);
      worker.on('failed', (job, error) => log.warn({ queue, target: job?.data, error: error.message }, 'job failed'));
      workers.push(worker);
    },
    async close() {
      // Workers first: a job that is finishing still adds its reminders.
      await Promise.allSettled(workers.map((worker) => worker.close()));
      await Promise.allSettled([...queues.values()].map((queue) => queue.close()));
    },
  };
}
