import { whyItFailed } from '../lib/failure.ts';
import { objectId, type Cluster } from '../model/cluster.ts';
import type { Fact, FactKind } from '../model/facts.ts';
import { setFact } from './cache.ts';

// An object that cannot be read is not gone. Its last good fact stays, as under a blind watch, and is marked.

/** As `setFact`, but a fact that cannot be indexed is marked as unreadable, and the one before it stays. */
export function setFactIfReadable(
  cluster: Cluster,
  kind: FactKind,
  ref: string,
  fact: Fact | undefined,
): { previous?: Fact; current?: Fact } {
  try {
    const previous = setFact(cluster, kind, ref, fact);
    if (cluster.unindexed.size > 0) cluster.unindexed.delete(objectId(kind, ref));
    return { previous, current: fact };
  } catch (error) {
    cluster.unindexed.set(objectId(kind, ref), whyItFailed(error));
    return {};
  }
}

/** Brings `cluster.unreadable` up to date. Returns the ids of the objects that have joined or left it. */
export function refreshUnreadable(cluster: Cluster): string[] {
  const before = cluster.unreadable;
  const after = new Map(cluster.unindexed);
  for (const { kind, unreadable } of cluster.watchStatus.watches) {
    for (const ref in unreadable) after.set(objectId(kind, ref), unreadable[ref] ?? '');
  }
  cluster.unreadable = after;
  return [...before.keys(), ...after.keys()].filter((id) => before.has(id) !== after.has(id));
}
