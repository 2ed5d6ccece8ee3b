import { channelsInUse } from '../config/channels.ts';
import type { Engine } from '../engine/engine.ts';
import { receiverNamed } from '../model/settings.ts';
import { createLeftoverRemover, REMOVE_LEFTOVERS_EVERY } from '../notify/leftovers.ts';
import { enqueueReceivers, jobsOf, openReceiver, withFormerNames, type Receiver } from '../notify/receivers.ts';
import { increment } from '../runtime/counters.ts';
import { repeat, type Runtime } from '../runtime/runtime.ts';
import type { Health } from '../server/health.ts';
import { suggestsCorruption } from '../store/corrupt.ts';
import { nextDueAt, pendingReceivers } from '../store/deliveries.ts';
import { expireDeployments } from '../store/deployments.ts';
import { forgetOtherClusters } from '../store/facts.ts';
import { expireResolved } from '../store/issues.ts';
import { trimChangeLog } from '../store/mirror.ts';
import { EVALUATE, type JobKey } from '../store/queues.ts';
import { expireSilences, failingReceivers } from '../store/rows.ts';
import { addCommitAuthors } from './commit-authors.ts';
import { createEvaluator } from './evaluator.ts';
import { createHeartbeat } from './heartbeat.ts';
import { createHistoryKeeper, KEEP_HISTORY_EVERY } from './history.ts';
import { checkJob, createCheckSender } from './pipeline-check.ts';
import { notify } from './pipeline.ts';
import { createCorruptionSearch, repairReceivers } from './repairs.ts';

export type Workers = {
  /** Resolves once the sweeps have stopped. */
  done: Promise<unknown>;
  /** The engine as of this worker's last evaluation, or undefined if that is too old to trust. */
  currentEngine(): Engine | undefined;
  /** The receivers whose jobs are throwing. */
  failingJobs(): string[];
  closeChannels(): Promise<void>;
};

const SWEEP_EVERY = 2000;
/** An evaluate job that has run since the last sweep is not lost. The one that that sweep added does not count. */
const EVALUATED_LATELY = SWEEP_EVERY - 200;
const TIDY_EVERY = 10_000;
/** It counts the rows of every deployment, so it runs less often than the rest. */
const EXPIRE_DEPLOYMENTS_EVERY = 60_000;
/** A slot costs nothing while it is free, and subscribers that hang must not take them all. */
const SUBSCRIBER_SLOTS = 10_000;
const ENGINE_CURRENT_FOR = 10_000;
/** The sweep adds a failed job again, so one that has not failed for this long has succeeded in another worker. */
const FAILURE_CURRENT_FOR = 10_000;

/** Starts the workers of the evaluate queue and of each channel's queue. */
export async function startWorkers(given: Runtime, health: Health): Promise<Workers> {
  // A reload must work while Redis is away, at the price of not noticing a rename.
  const runtime = { ...given, config: await withFormerNames(given).catch(() => given.config) };
  const { config, redis, queues, log, counters, signal } = runtime;
  const configured = Object.keys(config.receivers);
  const receivers = new Map<string, Promise<Receiver>>();

  const searchForCorruption = createCorruptionSearch(runtime);
  const onFailure = async (error: unknown): Promise<void> =>
    suggestsCorruption(error) ? searchForCorruption() : undefined;
  /** By receiver, when its job last threw, if it has not succeeded since. */
  const failedAt = new Map<string, number>();

  function receiverOf(name: string): Promise<Receiver> {
    const receiver = receivers.get(name) ?? openReceiver(config, name, log).then((opened) => ({ ...opened, runtime }));
    receivers.set(name, receiver);
    return receiver;
  }

  async function counted(queue: string, job: Promise<void>): Promise<void> {
    try {
      await job;
      increment(counters, `jobs ${queue} done`);
    } catch (error) {
      increment(counters, `jobs ${queue} failed`);
      await onFailure(error);
      throw error;
    }
  }

  async function sendTo({ queue, name }: JobKey): Promise<void> {
    if (receiverNamed(config, name)?.channel !== queue) return;
    try {
      const notBefore = await notify(await receiverOf(name));
      await queues.enqueue({ queue, name }, Math.max(notBefore, await nextDueAt(redis, name)));
      failedAt.delete(name);
    } catch (error) {
      failedAt.set(name, performance.now());
      throw error;
    }
  }

  await Promise.all(configured.map(receiverOf));
  const heartbeat = createHeartbeat(runtime, health);
  let evaluated: { engine: Engine; at: number } | undefined;
  const currentEngine = (): Engine | undefined =>
    evaluated && performance.now() - evaluated.at < ENGINE_CURRENT_FOR ? evaluated.engine : undefined;
  const evaluate = createEvaluator(runtime, (engine) => {
    evaluated = { engine, at: performance.now() };
    heartbeat(engine.cache);
  });
  await queues.work(EVALUATE.queue, 2, () => counted(EVALUATE.queue, evaluate()));
  for (const queue of channelsInUse(config)) {
    const own = Object.values(config.receivers).filter(({ channel }) => channel === queue).length;
    // One slot for each receiver, and one for timers and the pipeline check.
    const slots = own + (config.subscriptions[queue] ? SUBSCRIBER_SLOTS : 0) + 1;
    const check = await createCheckSender(runtime, queue);
    await queues.work(queue, slots, (name) =>
      name === checkJob(queue).name ? check() : counted(queue, sendTo({ queue, name })),
    );
  }

  let allCheckedAt = -Infinity;
  async function dueJobs(): Promise<[JobKey, number][]> {
    // Hundreds of teams' receivers are idle at any time, so they are not all asked at every sweep.
    const also = performance.now() - allCheckedAt >= TIDY_EVERY ? configured : [];
    if (also === configured) allCheckedAt = performance.now();
    return (await pendingReceivers(redis, also)).flatMap(([name, dueAt]) =>
      jobsOf(config, [name]).map((job): [JobKey, number] => [job, dueAt]),
    );
  }

  /** Enqueues every job that the stored state calls for, so that the queues can be emptied without loss. */
  async function sweep(): Promise<void> {
    if (performance.now() - (evaluated?.at ?? -Infinity) > EVALUATED_LATELY) {
      await queues.unstick(EVALUATE);
      await queues.enqueue(EVALUATE);
    }
    if (await repairReceivers(runtime)) await searchForCorruption();
    await Promise.all(
      (await dueJobs()).map(async ([job, dueAt]) => {
        if (dueAt <= Date.now()) await queues.unstick(job);
        await queues.enqueue(job, dueAt);
      }),
    );
  }

  const history = createHistoryKeeper(runtime);

  async function tidy(): Promise<void> {
    await Promise.all(channelsInUse(config).map((queue) => queues.unstick(checkJob(queue))));
    if (history.hasTriedCarryOver()) await expireResolved(redis, Date.now());
    await expireSilences(redis, Date.now());
    // A failure ends when its message expires, which leaves nothing pending to call for a job.
    await enqueueReceivers(runtime, await failingReceivers(redis));
    await forgetOtherClusters(
      redis,
      config.clusters.map(({ name }) => name),
    );
    await trimChangeLog(redis);
  }

  const removeLeftovers = createLeftoverRemover(given);

  function failed(error: Error): Promise<void> {
    log[redis.status === 'ready' ? 'warn' : 'debug']({ error: error.message }, 'sweep failed');
    return onFailure(error);
  }

  return {
    done: Promise.all([
      repeat(SWEEP_EVERY, signal, () => sweep().catch(failed)),
      repeat(TIDY_EVERY, signal, () => tidy().catch(failed)),
      repeat(KEEP_HISTORY_EVERY, signal, () => history.run(evaluated?.engine)),
      repeat(EXPIRE_DEPLOYMENTS_EVERY, signal, () => expireDeployments(redis, Date.now()).catch(failed)),
      repeat(REMOVE_LEFTOVERS_EVERY, signal, () => removeLeftovers().catch(failed)),
      addCommitAuthors(runtime, () => currentEngine()?.cache),
    ]),
    currentEngine,
    failingJobs: () =>
      [...failedAt].flatMap(([name, at]) => (performance.now() - at < FAILURE_CURRENT_FOR ? name : [])),
    async closeChannels() {
      await Promise.allSettled([...receivers.values()].map(async (receiver) => (await receiver).channel.close?.()));
    },
  };
}
