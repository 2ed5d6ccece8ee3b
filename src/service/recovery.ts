import { increment } from '../runtime/counters.ts';
import { checkHealth } from '../server/health.ts';
import { stuckHere } from '../server/stalls.ts';
import type { InstanceStatus } from '../server/status.ts';
import { removeCorruptKeys } from './repairs.ts';

/** Each recovery makes the watchers list again, so one that has not helped is not repeated sooner than this. */
const RECOVER_EVERY = 60_000;

/**
 * Returns the function that checks the running instance's health, and tries what may cure a stuck part: dropping what is
 * corrupt, emptying the part's queue, and `restart`. None of these loses anything. It never rejects.
 */
export function createSupervisor(restart: () => Promise<void>): (instance: InstanceStatus) => Promise<void> {
  let notBefore = 0;

  async function recover({ runtime, health }: InstanceStatus): Promise<void> {
    const stuck = stuckHere(health.stalls);
    if (stuck.length === 0 || performance.now() < notBefore) return;
    notBefore = performance.now() + RECOVER_EVERY;
    runtime.log.warn({ parts: stuck.map(({ part }) => part) }, 'recovering: starting the watchers and workers anew');
    increment(runtime.counters, 'recoveries');
    try {
      await removeCorruptKeys(runtime);
      for (const queue of new Set(stuck.flatMap((stall) => stall.queue ?? []))) await runtime.queues.reset(queue);
    } finally {
      await restart();
    }
  }

  return async (instance) => {
    const { runtime } = instance;
    try {
      await checkHealth(instance);
    } catch (error) {
      // Any other failure is an outage of Redis, which has been logged.
      if (String(error).includes('WRONGTYPE')) await removeCorruptKeys(runtime).catch(() => {});
      return;
    }
    await recover(instance).catch(({ message }: Error) => runtime.log.warn({ error: message }, 'recovery failed'));
  };
}
