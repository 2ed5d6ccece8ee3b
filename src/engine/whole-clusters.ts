import { remoteManagersOf, type Cluster } from '../model/cluster.ts';
import type { Fact } from '../model/facts.ts';
import { partsOfKey } from '../model/issue.ts';
import type { Result } from '../model/result.ts';
import { isVisible } from '../model/watch.ts';
import { RULES } from '../rules/registry.ts';
import { enqueueScopesOf, type Engine } from './engine.ts';
import {
  createWorkQueue,
  enqueue,
  enqueueFixed,
  markUrgent,
  moveScopes,
  partsOf,
  type WorkQueue,
} from './work-queue.ts';

// Enqueues every scope of a cluster. For 50,000 Applications that takes seconds, which in one go would cost the lease.
// Meanwhile none of its scopes is evaluated, or an issue could be sent before the one that covers it has been found.

export type WholeClusters = {
  waiting: Set<Cluster>;
  /** Those whose facts are being gone through. */
  current?: { names: Set<string>; facts: Iterator<Fact> };
  /** The clusters whose scopes may not be evaluated yet. */
  heldNames: Set<string>;
  /** Their scopes, and those of other clusters that wait for them. */
  held: WorkQueue;
};

/** With the managers in other clusters that deploy to these. */
function* factsOfAll(clusters: Cluster[], names: Set<string>, { cache }: Engine): Generator<Fact> {
  for (const cluster of clusters) {
    for (const manager of remoteManagersOf(cluster, cache)) if (!names.has(manager.cluster)) yield manager;
    if (isVisible(cluster.watchStatus)) for (const facts of cluster.facts.values()) yield* facts.values();
  }
}

function enqueueIssues({ cache, issueIndex, workQueue }: Engine, names: Set<string>): void {
  for (const scope of issueIndex.byScope.keys()) {
    const { cluster } = partsOf(scope);
    // The issues of a cluster that is no longer configured are to be closed.
    if (names.has(cluster) || !cache.has(cluster)) enqueue(workQueue, scope);
  }
}

/** Says whether that was the last of them. */
function enqueueSome(engine: Engine, facts: Iterator<Fact>, most: number): boolean {
  for (let count = 0; count < most; count++) {
    const next = facts.next();
    if (next.done) return true;
    enqueueScopesOf(engine, next.value);
  }
  return false;
}

/** Keeps an issue from opening while a held cluster may have its cause, as a spoke has the child of a hub's Application. */
export function heldForItsCause({ wholeClusters, issueIndex }: Engine, scope: string, result: Result): Result {
  const { heldNames, held } = wholeClusters;
  if (heldNames.size === 0 || result.answer !== 'found') return result;
  const isAwaited = (key: string): boolean =>
    !issueIndex.byKey.has(key) && heldNames.has(partsOfKey(key).subject.cluster);
  if (!result.finding.causeKeys?.some(isAwaited)) return result;
  enqueue(held, scope);
  // Behind the backlog of a cluster that keeps changing, its turn would come only once that is held again.
  markUrgent(held, scope);
  return { ...result, finding: { ...result.finding, held: true } };
}

/** Adds these clusters to those that wait, and goes through at most `mostFacts` of their facts. */
export function enqueueWholeClusters(engine: Engine, outdated: Cluster[], mostFacts: number): void {
  const { wholeClusters, workQueue } = engine;
  const { waiting, held } = wholeClusters;
  for (const cluster of outdated) waiting.add(cluster);
  if (!wholeClusters.current) {
    if (waiting.size === 0) return;
    const names = new Set([...waiting].map(({ name }) => name));
    wholeClusters.current = { names, facts: factsOfAll([...waiting], names, engine) };
    for (const cluster of waiting) enqueueFixed(held, RULES, cluster.name);
    waiting.clear();
  }
  const { names, facts } = wholeClusters.current;
  const toHold = new Set([...waiting].map(({ name }) => name));
  const found = createWorkQueue();
  const isDone = enqueueSome({ ...engine, workQueue: found }, facts, mostFacts);
  // One that is done is evaluated even if it waits again, so that a cluster that keeps changing still alerts.
  for (const name of names) {
    if (isDone) toHold.delete(name);
    else toHold.add(name);
  }
  wholeClusters.heldNames = toHold;
  const isHeld = (scope: string): boolean => toHold.size > 0 && toHold.has(partsOf(scope).cluster);
  if (toHold.size > 0) moveScopes(workQueue, held, isHeld);
  // What was left of the last backlog goes first, or a cluster that keeps changing would never get to it.
  moveScopes(found, held, () => true);
  if (!isDone) return;
  moveScopes(held, workQueue, (scope) => !isHeld(scope));
  enqueueIssues(engine, names);
  wholeClusters.current = undefined;
}
