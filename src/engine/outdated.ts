import { remoteManagersOf, type Cluster } from '../model/cluster.ts';
import { isVisible } from '../model/watch.ts';
import { RULES } from '../rules/registry.ts';
import type { Rule } from '../rules/rule.ts';
import { applyUnreadable, enqueueScopesOf, type Engine } from './engine.ts';
import { RETRY_FAILED_AFTER } from './failures.ts';
import { createSharedInputs, takeOutdated, withNewWatches } from './shared-inputs.ts';
import { enqueue, enqueueDue, partsOf, scopeOf } from './work-queue.ts';

// What an evaluation enqueues before it begins: all that is out of date although no fact of its own has changed.

function retryUntargeted(engine: Engine, now: number): void {
  const { untargeted } = engine;
  if (untargeted.facts.size === 0 || Math.abs(now - untargeted.triedAt) < RETRY_FAILED_AFTER) return;
  untargeted.triedAt = now;
  for (const fact of untargeted.facts.values()) enqueueScopesOf(engine, fact);
}

function enqueueFixed({ workQueue }: Engine, rules: Rule[], { name }: Cluster): void {
  for (const rule of rules)
    for (const target of rule.fixedTargets ?? []) enqueue(workQueue, scopeOf(rule, name, target));
}

/** Every scope of these clusters, and of the managers in others that deploy to them. */
function enqueueClusters(engine: Engine, clusters: Cluster[]): void {
  const { cache, workQueue, issueIndex } = engine;
  if (clusters.length === 0) return;
  const names = new Set(clusters.map(({ name }) => name));
  for (const cluster of clusters) {
    enqueueFixed(engine, RULES, cluster);
    for (const manager of remoteManagersOf(cluster, cache))
      if (!names.has(manager.cluster)) enqueueScopesOf(engine, manager);
    if (!isVisible(cluster.watchStatus)) continue;
    for (const facts of cluster.facts.values()) for (const fact of facts.values()) enqueueScopesOf(engine, fact);
  }
  for (const scope of issueIndex.byScope.keys()) {
    const { cluster } = partsOf(scope);
    // The issues of a cluster that is no longer configured are to be closed.
    if (names.has(cluster) || !cache.has(cluster)) enqueue(workQueue, scope);
  }
}

export function enqueueOutdated(engine: Engine, now: number): void {
  const { cache, failures } = engine;
  const inputs = (engine.sharedInputs ??= createSharedInputs());
  const watchRules = RULES.filter(({ runsWhileBlind }) => runsWhileBlind);
  for (const cluster of withNewWatches(inputs, cache)) {
    inputs.toCheck.add(cluster);
    enqueueFixed(engine, watchRules, cluster);
  }
  for (const cluster of inputs.toCheck) applyUnreadable(engine, cluster);
  retryUntargeted(engine, now);
  const { clusters, facts } = takeOutdated(inputs, cache, failures);
  enqueueClusters(engine, clusters);
  for (const each of facts) for (const fact of each) enqueueScopesOf(engine, fact);
  enqueueDue(engine.workQueue, now);
}
