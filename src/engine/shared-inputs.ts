import { clustersAt, factsOf, remoteHubsOf, type Cache, type Cluster } from '../model/cluster.ts';
import { listedOn } from '../model/destination.ts';
import { isManager, type Fact } from '../model/facts.ts';
import type { NotChecked } from '../model/issue.ts';
import { isVisible, type WatchStatus } from '../model/watch.ts';
import { RULES } from '../rules/registry.ts';
import type { SharedInput } from '../rules/rule.ts';
import { ruleFailure, setFailures, type Failures } from './failures.ts';

// Finds out which clusters have changed in a way that no one fact's targets cover.

/** What was last seen of each cluster, and the clusters whose inputs may have changed since. */
export type SharedInputs = {
  statuses: Map<Cluster, WatchStatus>;
  summaries: Map<Cluster, string[]>;
  toCheck: Set<Cluster>;
};

/** The clusters to evaluate as a whole, and the facts in others whose targets are to be evaluated. */
export type Outdated = { clusters: Cluster[]; facts: Iterable<Fact>[] };

export function createSharedInputs(): SharedInputs {
  return { statuses: new Map(), summaries: new Map(), toCheck: new Set() };
}

/** Has every cluster evaluated as a whole. */
export function forgetAll({ summaries, toCheck }: SharedInputs, cache: Cache): void {
  summaries.clear();
  for (const cluster of cache.values()) toCheck.add(cluster);
}

function placeOf(fact: Fact | undefined): string | undefined {
  if (!fact || !isManager(fact)) return undefined;
  return fact.kind === 'Application' ? `${listedOn(fact)} ${fact.controllerNamespace}` : listedOn(fact);
}

/** Notes the clusters whose inputs may have changed because `current` has replaced `previous`. */
export function noteChange(
  { toCheck }: SharedInputs,
  cluster: Cluster,
  cache: Cache,
  previous: Fact | undefined,
  current: Fact | undefined,
): void {
  const hasMoved = placeOf(previous) !== placeOf(current);
  for (const fact of [previous, current]) {
    if (!fact) continue;
    const isController = 'controller' in fact && fact.controller !== undefined;
    if (hasMoved || isController || fact.kind === 'Namespace' || fact.kind === 'ConfigMap') toCheck.add(cluster);
    if (hasMoved && isManager(fact)) for (const each of clustersAt(listedOn(fact), cluster, cache)) toCheck.add(each);
  }
}

/** The clusters whose watches are not the same objects as at the last call. */
export function withNewWatches({ statuses }: SharedInputs, cache: Cache): Cluster[] {
  const changed: Cluster[] = [];
  for (const cluster of cache.values()) {
    const [before, { watched, watches }] = [statuses.get(cluster), cluster.watchStatus];
    if (before?.watches === watches && before.watched === watched) continue;
    statuses.set(cluster, { ...cluster.watchStatus });
    changed.push(cluster);
  }
  return changed;
}

function inputsOf(cluster: Cluster, cache: Cache, failures: Failures): SharedInput[] {
  const failed: NotChecked[] = [];
  const statesOf = (isPod: boolean): string =>
    cluster.watchStatus.watches
      .flatMap(({ kind, namespace, state }) => ((kind === 'Pod') === isPod ? `${kind} ${namespace} ${state}` : []))
      .join();
  // While it cannot be seen, no rule reads it, however its watches come and go. Others ask only if it is a spoke.
  const inputs = !isVisible(cluster.watchStatus)
    ? [{ summary: `not visible ${remoteHubsOf(cluster, cache).length > 0}` }]
    : [
        { summary: statesOf(false) },
        // The busiest watch in an outage is the likeliest to fail, and pods only explain other objects' issues.
        { summary: statesOf(true), affects: () => factsOf(cluster, 'Pod') },
        ...RULES.flatMap((rule) => {
          try {
            return rule.sharedInputs?.(cluster, cache) ?? [];
          } catch (error) {
            failed.push(ruleFailure(rule, cluster.name, '', error));
            return [];
          }
        }),
      ];
  setFailures(failures, `shared inputs ${cluster.name}`, failed);
  return inputs;
}

/** Brings the summaries up to date, and returns what depends on those that have changed. */
export function takeOutdated({ summaries, toCheck }: SharedInputs, cache: Cache, failures: Failures): Outdated {
  const outdated: Outdated = { clusters: [], facts: [] };
  let hasSpread = false;
  for (const cluster of toCheck) {
    const before = summaries.get(cluster);
    const inputs = inputsOf(cluster, cache, failures);
    const changed = inputs.filter(({ summary }, index) => summary !== before?.[index]);
    if (changed.length === 0 && inputs.length === before?.length) continue;
    summaries.set(
      cluster,
      inputs.map(({ summary }) => summary),
    );
    if (inputs.length !== before?.length || changed.some(({ affects }) => !affects)) outdated.clusters.push(cluster);
    else for (const { affects } of changed) outdated.facts.push(affects?.() ?? []);
    // Only a cluster that others can name reads anything of them. This loop goes on to those.
    if (!hasSpread) for (const other of cache.values()) if (other.aliases.length > 0) toCheck.add(other);
    hasSpread = true;
  }
  toCheck.clear();
  return outdated;
}
