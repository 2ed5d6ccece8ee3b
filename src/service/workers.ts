import { creditors } from '../store/deliveries.ts';
import { forgetOtherClusters } from '../store/facts.ts';
import { expireResolved } from '../store/issues.ts';
import { trimChangeLog } from '../store/mirror.ts';
import { EVALUATE, type Target } from '../store/queues.ts';
import { expireSilences } from '../store/rows.ts';
import { createCourier } from './courier.ts';
import { createEvaluator } from './evaluator.ts';
import { openChannel, receiverNamed, targetOf, targetsOf } from './receivers.ts';
import { repeat, type Runtime } from './runtime.ts';

const SWEEP_EVERY = 2000;
const TIDY_EVERY = 10_000;
const SUBSCRIBER_SLOTS = 8;

/** Starts the evaluator and a courier for each receiver. The promise in the result resolves once they are stopped. */
export async function startWorkers(runtime: Runtime): Promise<{ done: Promise<unknown> }> {
  const { config, redis, queues, log, signal } = runtime;
  const configured = Object.keys(config.receivers);
  const couriers = new Map<string, Promise<() => Promise<void>>>();

  function courierOf(target: Target): Promise<() => Promise<void>> {
    let courier = couriers.get(target.name);
    courier ??= openChannel(config, receiverNamed(config, target.name) ?? {}).then((channel) =>
      createCourier(runtime, target, channel),
    );
    couriers.set(target.name, courier);
    return courier;
  }

  const targets = targetsOf(config, configured);
  await Promise.all(targets.map(courierOf));
  queues.work(EVALUATE.queue, 2, createEvaluator(runtime));
  const subscribed = Object.entries(config.subscriptions).flatMap(([queue, globs]) => (globs ? [queue] : []));
  for (const queue of new Set([...targets.map((target) => target.queue), ...subscribed])) {
    // One slot for each receiver, and one for timers.
    const slots =
      targets.filter((target) => target.queue === queue).length + (subscribed.includes(queue) ? SUBSCRIBER_SLOTS : 0);
    queues.work(queue, slots + 1, async (name) => {
      const target = targetOf(config, name);
      if (target?.queue === queue) await (await courierOf(target))();
    });
  }

  async function owedTargets(): Promise<[Target, number][]> {
    return (await creditors(redis, configured)).flatMap(([name, dueAt]): [Target, number][] => {
      const target = targetOf(config, name);
      return target ? [[target, dueAt]] : [];
    });
  }

  /** Repeats every reminder that the state calls for, so that the queues can be emptied without loss. */
  async function sweep(): Promise<void> {
    await queues.remind(EVALUATE);
    await Promise.all((await owedTargets()).map(([target, dueAt]) => queues.remind(target, dueAt)));
  }

  async function tidy(): Promise<void> {
    const owed = (await owedTargets()).map(([target]) => target);
    await Promise.all([EVALUATE, ...owed].map((target) => queues.unstick(target)));
    await expireResolved(redis, Date.now());
    await expireSilences(redis, Date.now());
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
