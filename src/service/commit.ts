import type { Logger } from 'pino';
import type { Engine } from '../engine/engine.ts';
import { rollBack } from '../engine/evaluate.ts';
import type { Change } from '../model/issue.ts';
import { enqueueReceivers } from '../notify/receivers.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { askForEvidence } from '../store/evidence.ts';
import { commitChanges, notificationsOf } from '../store/issues.ts';

function logChange(log: Logger, { key, before, live, ended }: Change): void {
  if (ended) log.info({ key, reason: ended.reason, resolution: ended.resolution }, 'issue resolved');
  if (live?.state === 'open' && (before?.state !== 'open' || ended)) {
    log[live.coveredBy ? 'debug' : 'info']({ key, reason: live.reason, severity: live.severity }, 'issue opened');
  }
}

/** Stores all the changes and enqueues the jobs that follow from them, or stores none and rolls the engine back. */
export async function commit(runtime: Runtime, engine: Engine, changes: Change[]): Promise<boolean> {
  const { redis, log } = runtime;
  const receivers = changes.flatMap(notificationsOf).map(([receiver]) => receiver);
  // Both go down one connection in this order, so the jobs need not wait for the commit's answer.
  const [stored, enqueued] = await Promise.allSettled([
    changes.length === 0 || commitChanges(redis, changes),
    enqueueReceivers(runtime, receivers),
  ]);
  if (stored.status === 'rejected' || !stored.value) {
    rollBack(engine, changes);
    if (stored.status === 'rejected') throw stored.reason;
    return false;
  }
  if (enqueued.status === 'rejected') throw enqueued.reason;
  await askForEvidence(redis, [...(engine.evidenceRequests?.unsent.values() ?? [])]);
  engine.evidenceRequests?.unsent.clear();
  for (const change of changes) logChange(log, change);
  return true;
}
