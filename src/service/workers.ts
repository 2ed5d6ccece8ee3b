import { groupBy } from '../model/multimap.ts';
import { nextDueAt } from '../store/deliveries.ts';
import { forgetOtherClusters } from '../store/facts.ts';
import { expireResolved } from '../store/issues.ts';
import { trimChangeLog } from '../store/mirror.ts';
import { EVALUATE } from '../store/queues.ts';
import { createCourier } from './courier.ts';
import { createEvaluator } from './evaluator.ts';
import { openChannel, targetsOf } from './receivers.ts';
import { repeat, type Runtime } from './runtime.ts';

const SWEEP_EVERY = 2000;
const TIDY_EVERY = 10_000;

/** Starts the evaluator and a courier for each receiver. The promise in the result resolves once they are stopped. */
export async function startWorkers(runtime: Runtime): Promise<{ done: Promise<unknown> }> {
  const { config, redis, queues, log, signal } = runtime;
  const targets = targetsOf(config, Object.keys(config.receivers));
  const couriers = new Map<string, () => Promise<void>>();
  for (const target of targets) {
    const channel = await openChannel(config, config.receivers[target.name] ?? {});
    couriers.set(target.name, createCourier(runtime, target, channel));
  }

  queues.work(EVALUATE.queue, 2, createEvaluator(runtime));
  for (const [queue, receivers] of groupBy(targets, (target) => target.queue)) {
    // One slot for each receiver, and one for timers.
    queues.work(queue, receivers.length + 1, async (name) => couriers.get(name)?.());
  }

  /** Repeats every reminder that the state calls for, so that the queues can be emptied without loss. */
  async function sweep(): Promise<void> {
    await queues.remind(EVALUATE);
    await Promise.all(targets.map(async (target) => queues.remind(target, await nextDueAt(redis, target.name))));
  }

  async function tidy(): Promise<void> {
    await Promise.all([EVALUATE, ...targets].map((target) => queues.unstick(target)));
    await expireResolved(redis, Date.now());
    await forgetOtherClusters(
      redis,
      config.clusters.map(({ name }) => name),
    );
    await trimChangeLog(redis);
  }

  const failed = (error: Error): void =>
    log[redis.status === 'ready' ? 'warn' : 'debug']({ error: error.message }, 'sweep failed');
  return {
    done: Promise.all([
      repeat(SWEEP_EVERY, signal, () => sweep().catch(failed)),
      repeat(TIDY_EVERY, signal, () => tidy().catch(failed)),
    ]),
  };
}
