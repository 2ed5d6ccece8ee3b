import { installNamespaces } from '../../argocd/install.ts';
import { trackingIdOf } from '../../model/claims.ts';
import { by, factsOf, lookUp, type Cache, type Cluster } from '../../model/cluster.ts';
import { WORKLOAD_KINDS, type WorkloadFact } from '../../model/facts.ts';
import { deployersOf, hiddenHubOf } from '../../ownership/deployers.ts';
import { applicationsCalled, trackingIn } from '../../ownership/tracking.ts';
import type { SharedInput } from '../rule.ts';

/** What the workloads that a hub deploys to depend on, beside its managers. */
function summaryOf(hub: Cluster): unknown[] {
  return [
    hub.name,
    [...installNamespaces(hub)].sort().map((namespace) => [namespace, trackingIn(hub, namespace)]),
    hub.namespaces?.map((namespace) => hub.index.has(by.installHome(namespace))),
    hub.watchStatus.watches.filter(({ kind }) => kind === 'Application').map(({ state }) => state),
    lookUp(hub, by.optedOutNamespace)
      .map(({ name }) => name)
      .sort(),
  ];
}

function* claimingNoKnownApplication(cluster: Cluster, hubs: Cluster[]): Iterable<WorkloadFact> {
  for (const kind of WORKLOAD_KINDS)
    for (const workload of factsOf(cluster, kind)) {
      const id = trackingIdOf(workload);
      if (id && hubs.every((hub) => applicationsCalled(id.instance, hub).length === 0)) yield workload;
    }
}

export function sharedInputs(cluster: Cluster, cache: Cache): SharedInput[] {
  const { hubs, isManaged, lost, unread } = deployersOf(cluster, cache);
  const hasApplications = Boolean(cluster.facts.get('Application')?.size);
  return [
    { summary: JSON.stringify([hubs.map(summaryOf), isManaged, hasApplications, lost, unread]) },
    { summary: hiddenHubOf(cluster, cache) ?? '', affects: () => claimingNoKnownApplication(cluster, hubs) },
  ];
}
