import { receiverNamed } from '../model/settings.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { dropCorrupt } from '../store/corrupt.ts';
import type { Mirror } from '../store/mirror.ts';
import { hasOlderWorker } from '../store/older-replicas.ts';
import { clearLostPending, findReceiverLosses, restorePending } from '../store/receiver-keys.ts';
import { repairStore } from '../store/repair.ts';
import { restoreFromEngine } from '../store/restore.ts';

/** A search for corrupt rows is followed by a pause of this many times its length, and of a second at least. */
const SEARCH_PAUSE_FACTOR = 10;

function logLoss({ log }: Runtime, keys: string[]): void {
  if (keys.length > 0) log.error({ keys }, 'Redis has lost or damaged keys; repairing. Check its maxmemory-policy');
}

/** The mirror must not be used afterwards. */
export async function repairTables(runtime: Runtime, { engine, corruptRows }: Mirror): Promise<void> {
  const restored = await restoreFromEngine(runtime.redis, engine);
  logLoss(runtime, [...new Set([...restored, ...(await repairStore(runtime.redis, engine, corruptRows))])]);
}

/** Returns whether a sender has met an issue that it could not read. */
export async function repairReceivers(runtime: Runtime): Promise<boolean> {
  const { redis, config } = runtime;
  const { pending, lost, isSuspect } = await findReceiverLosses(redis, Object.keys(config.receivers));
  const known = pending.filter((name) => receiverNamed(config, name));
  // When an older worker sends the last pending notification, that looks like a loss. Restoring then repeats nothing.
  const surelyLost = known.length === 0 || (await hasOlderWorker(redis)) ? [] : known;
  logLoss(runtime, [...surelyLost.map((name) => `owed|${name}`), ...lost]);
  await restorePending(redis, known);
  await clearLostPending(redis, pending);
  return isSuspect;
}

export async function removeCorruptKeys(runtime: Runtime): Promise<void> {
  logLoss(runtime, await dropCorrupt(runtime.redis));
}

/** Returns `removeCorruptKeys` in a form that may be called at every failure, and never rejects. */
export function createCorruptionSearch(runtime: Runtime): () => Promise<void> {
  let notBefore = 0;
  return async () => {
    const startedAt = performance.now();
    if (startedAt < notBefore) return;
    notBefore = Infinity;
    await removeCorruptKeys(runtime).catch(() => {});
    notBefore = performance.now() + Math.max(1000, SEARCH_PAUSE_FACTOR * (performance.now() - startedAt));
  };
}
