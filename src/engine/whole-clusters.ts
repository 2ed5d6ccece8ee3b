import { remoteManagersOf, type Cluster } from '../model/cluster.ts';
import type { Fact } from '../model/facts.ts';
import { isVisible } from '../model/watch.ts';
import { RULES } from '../rules/registry.ts';
import type { Rule } from '../rules/rule.ts';
import { enqueueScopesOf, type Engine } from './engine.ts';
import { rollupRules } from './schedule.ts';
import { createWorkQueue, enqueue, partsOf, scopeOf, type WorkQueue } from './work-queue.ts';

// Enqueues every scope of a cluster. For 50,000 Applications that takes seconds, which in one go would cost the lease.

/** The clusters whose facts are still to be gone through, and how far the one at hand has got. */
export type WholeClusters = { waiting: Set<Cluster>; current?: { facts: Iterator<Fact>; found: WorkQueue } };

function* factsIn(cluster: Cluster): Generator<Fact> {
  if (isVisible(cluster.watchStatus)) for (const facts of cluster.facts.values()) yield* facts.values();
}

export function enqueueFixed({ workQueue }: Engine, rules: Rule[], { name }: Cluster): void {
  for (const rule of rules)
    for (const target of rule.fixedTargets ?? []) enqueue(workQueue, scopeOf(rule, name, target));
}

/** These cannot wait, or a member that is queued for another reason would be sent before its rollup has formed. */
function enqueueRollups({ workQueue, cache }: Engine, cluster: Cluster): void {
  const rules = rollupRules();
  for (const fact of factsIn(cluster))
    for (const rule of rules) {
      try {
        for (const [name, target] of rule.targets(fact, cluster, cache))
          enqueue(workQueue, scopeOf(rule, name, target));
      } catch {
        // `enqueueWaiting` asks again, and notes the failure.
      }
    }
}

/** Also enqueues the managers in other clusters that deploy to these. Most scopes are left to `enqueueWaiting`. */
export function enqueueClusters(engine: Engine, clusters: Cluster[]): void {
  const { cache, workQueue, issueIndex, wholeClusters } = engine;
  if (clusters.length === 0) return;
  const names = new Set(clusters.map(({ name }) => name));
  for (const cluster of clusters) {
    enqueueFixed(engine, RULES, cluster);
    for (const manager of remoteManagersOf(cluster, cache))
      if (!names.has(manager.cluster)) enqueueScopesOf(engine, manager);
    enqueueRollups(engine, cluster);
    wholeClusters.waiting.add(cluster);
  }
  for (const scope of issueIndex.byScope.keys()) {
    const { cluster } = partsOf(scope);
    // The issues of a cluster that is no longer configured are to be closed.
    if (names.has(cluster) || !cache.has(cluster)) enqueue(workQueue, scope);
  }
}

/** Goes through at most this many facts. A cluster's scopes join the queue together, so that its rules keep their order. */
export function enqueueWaiting(engine: Engine, mostFacts: number): void {
  const { wholeClusters, workQueue } = engine;
  let left = mostFacts;
  for (;;) {
    const [next] = wholeClusters.waiting;
    if (!wholeClusters.current && next) {
      wholeClusters.waiting.delete(next);
      wholeClusters.current = { facts: factsIn(next), found: createWorkQueue() };
    }
    if (!wholeClusters.current) return;
    const { facts, found } = wholeClusters.current;
    const aside = { ...engine, workQueue: found };
    for (let step = facts.next(); !step.done; step = facts.next()) {
      enqueueScopesOf(aside, step.value);
      if (--left === 0) return;
    }
    for (const scopes of found.queued.values()) for (const scope of scopes) enqueue(workQueue, scope);
    wholeClusters.current = undefined;
  }
}
