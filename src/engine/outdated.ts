import { RULES } from '../rules/registry.ts';
import { applyUnreadable, enqueueScopesOf, type Engine } from './engine.ts';
import { RETRY_FAILED_AFTER } from './failures.ts';
import { createSharedInputs, takeOutdated, withNewWatches } from './shared-inputs.ts';
import { enqueueWholeClusters } from './whole-clusters.ts';
import { enqueueDue, enqueueFixed } from './work-queue.ts';

// What an evaluation enqueues before it begins: all that is out of date although no fact of its own has changed.

function retryUntargeted(engine: Engine, now: number): void {
  const { untargeted } = engine;
  if (untargeted.facts.size === 0 || Math.abs(now - untargeted.triedAt) < RETRY_FAILED_AFTER) return;
  untargeted.triedAt = now;
  for (const fact of untargeted.facts.values()) enqueueScopesOf(engine, fact);
}

export function enqueueOutdated(engine: Engine, now: number, mostFacts: number): void {
  const { cache, failures } = engine;
  const inputs = (engine.sharedInputs ??= createSharedInputs());
  for (const cluster of withNewWatches(inputs, cache)) {
    inputs.toCheck.add(cluster);
    const watchRules = RULES.filter(({ runsWhileBlind }) => runsWhileBlind);
    enqueueFixed(engine.workQueue, watchRules, cluster.name);
  }
  for (const cluster of inputs.toCheck) applyUnreadable(engine, cluster);
  retryUntargeted(engine, now);
  const { clusters, facts } = takeOutdated(inputs, cache, failures);
  for (const each of facts) for (const fact of each) enqueueScopesOf(engine, fact);
  enqueueDue(engine.workQueue, now);
  enqueueWholeClusters(engine, clusters, mostFacts);
}
