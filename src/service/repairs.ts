import { receiverNamed } from '../model/settings.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { dropCorrupt, suggestsCorruption } from '../store/corrupt.ts';
import type { Mirror } from '../store/mirror.ts';
import { clearLostPending, findReceiverLosses, restorePending } from '../store/receiver-keys.ts';
import { repairStore } from '../store/repair.ts';

/** A search for corrupt rows is followed by a pause of this many times its length, and of a second at least. */
const SEARCH_PAUSE_FACTOR = 10;

function logLoss({ log }: Runtime, keys: string[]): void {
  if (keys.length > 0) log.error({ keys }, 'Redis has lost or damaged keys; repairing. Check its maxmemory-policy');
}

/** The mirror must not be used afterwards. */
export async function repairTables(runtime: Runtime, { engine, corruptRows }: Mirror): Promise<void> {
  logLoss(runtime, await repairStore(runtime.redis, engine, corruptRows));
}

export async function repairReceivers(runtime: Runtime): Promise<void> {
  const { redis, config } = runtime;
  const { pending, deliveries } = await findReceiverLosses(redis, Object.keys(config.receivers));
  const known = pending.filter((name) => receiverNamed(config, name));
  logLoss(runtime, [...known.map((name) => `owed|${name}`), ...deliveries.map((name) => `deliveries|${name}`)]);
  await restorePending(redis, known);
  await clearLostPending(redis, pending);
}

export async function removeCorruptRows(runtime: Runtime): Promise<void> {
  logLoss(runtime, await dropCorrupt(runtime.redis));
}

/** Returns the function to call with whatever a job throws. It never rejects. */
export function createFailureHandler(runtime: Runtime): (error: unknown) => Promise<void> {
  let notBefore = 0;
  return async (error) => {
    const startedAt = performance.now();
    if (startedAt < notBefore || !suggestsCorruption(error)) return;
    notBefore = Infinity;
    await removeCorruptRows(runtime).catch(() => {});
    notBefore = performance.now() + Math.max(1000, SEARCH_PAUSE_FACTOR * (performance.now() - startedAt));
  };
}
