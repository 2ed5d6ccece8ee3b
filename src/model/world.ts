import { fluxClaimsOf, trackingIdOf, type Instance } from './claims.ts';
import { aliasesOf, listedOn, LOCAL_DESTINATION } from './destination.ts';
import type { EvidenceAnswer } from './evidence.ts';
import { factsUnder, file, unfile, type FactIndex } from './fact-index.ts';
import { isFlux, isWorkload, namespacesOf, refOf } from './facts.ts';
import type { ApplicationFact, Fact, FactKind, FactOf, ManagerFact, Outage, WorkloadFact } from './facts.ts';
import type { ClusterSettings } from './settings.ts';
import { canRead, NO_SIGHT, type Sight } from './sight.ts';

/** All that is known about one cluster. */
export type Cluster = ClusterSettings & {
  /** `destinations`, in each spelling. */
  aliases: string[];
  sight: Sight;
  facts: Map<FactKind, Map<string, Fact>>;
  index: FactIndex;
  /** By the `namespace/name` of the Application. */
  evidence: Map<string, EvidenceAnswer>;
};

export type World = Map<string, Cluster>;

/** The ways to find facts other than by name. Each spares a rule a pass over the fleet. */
export const by = {
  controller: 'controller',
  project: (name: string): string => `project ${name}`,
  destination: (name: string): string => `destination ${name}`,
  listing: (destination: string, resource: string): string => `lists ${destination} ${resource}`,
  /** A blank namespace stands for any. */
  unreadList: (destination: string, namespace: string): string => `unread ${destination} ${namespace}`,
  anyUnreadList: (destination: string): string => `unread on ${destination}`,
  sharing: (destination: string, resource: string): string => `shares ${destination} ${resource}`,
  bareName: (name: string): string => `bare ${name}`,
  installHome: (namespace: string): string => `home ${namespace}`,
  claiming: (kind: ManagerFact['kind'], { namespace = '', name }: Instance): string =>
    `claims ${kind} ${namespace}/${name}`,
  outage: ({ kind, name }: Outage): string => `outage ${kind} ${name}`,
  warning: (id: string): string => `warning ${id}`,
  unhealthyIn: (namespace: string): string => `unhealthy ${namespace}`,
  failingPodsIn: (namespace: string): string => `pods ${namespace}`,
  workloadsIn: (namespace: string): string => `workloads ${namespace}`,
};

/** The namespace that a manager with an unreadable list may deploy to. A HelmRelease need keep no list. */
export function unreadNamespace(manager: ManagerFact): string | undefined {
  if (manager.workloads || manager.kind === 'HelmRelease') return undefined;
  return (manager.kind === 'Application' ? manager.destination.namespace : manager.targetNamespace) ?? '';
}

/** Only an Application in its controller's namespace goes by its bare name. Before Argo CD 2.8, any may be one. */
export function mayGoByBareName({ namespace, controllerNamespace = namespace }: ApplicationFact): boolean {
  return namespace === controllerNamespace;
}

function managerTerms(manager: ManagerFact): string[] {
  const destination = listedOn(manager);
  const unread = unreadNamespace(manager);
  return [
    by.destination(destination),
    ...(manager.workloads ?? []).map((workload) => by.listing(destination, workload)),
    ...(manager.stamps?.shared ?? []).map((resource) => by.sharing(destination, resource)),
    ...(unread === undefined ? [] : [by.unreadList(destination, unread), by.anyUnreadList(destination)]),
  ];
}

function workloadTerms(workload: WorkloadFact): string[] {
  const id = trackingIdOf(workload);
  return [
    by.workloadsIn(workload.namespace),
    ...(workload.controller ? [by.controller] : []),
    ...(id ? [by.claiming('Application', id.instance)] : []),
    ...fluxClaimsOf(workload).map((claim) => by.claiming(claim.kind, claim)),
  ];
}

function indexTerms(fact: Fact): string[] {
  if (fact.kind === 'Application') {
    return [
      by.project(fact.project),
      ...(fact.outage ? [by.outage(fact.outage)] : []),
      ...(fact.health === 'Degraded' || fact.health === 'Progressing' ? namespacesOf(fact).map(by.unhealthyIn) : []),
      ...(mayGoByBareName(fact) ? [by.bareName(fact.name), by.installHome(fact.namespace)] : []),
      ...managerTerms(fact),
    ];
  }
  if (isFlux(fact)) return managerTerms(fact);
  if (isWorkload(fact)) return workloadTerms(fact);
  if (fact.kind === 'AdmissionProbe') return fact.warnings.map(({ id }) => by.warning(id));
  if (fact.kind !== 'Pod') return [];
  return [...(fact.controller ? [by.controller] : []), ...(fact.problem ? [by.failingPodsIn(fact.namespace)] : [])];
}

export function createWorld(clusters: ClusterSettings[]): World {
  return new Map(
    clusters.map((settings) => [
      settings.name,
      {
        ...settings,
        aliases: aliasesOf(settings),
        sight: NO_SIGHT,
        facts: new Map(),
        index: new Map(),
        evidence: new Map(),
      },
    ]),
  );
}

/** Stores a fact, or removes it when `fact` is undefined. Returns the one that it replaces. */
export function setFact(cluster: Cluster, kind: FactKind, ref: string, fact: Fact | undefined): Fact | undefined {
  let facts = cluster.facts.get(kind);
  if (!facts) cluster.facts.set(kind, (facts = new Map()));
  const previous = facts.get(ref);
  if (fact) {
    facts.set(ref, fact);
    for (const term of indexTerms(fact)) file(cluster.index, term, fact, previous);
  } else {
    facts.delete(ref);
  }
  if (previous && previous !== fact) for (const term of indexTerms(previous)) unfile(cluster.index, term, previous);
  return previous;
}

export function factAt<Kind extends FactKind>(
  cluster: Cluster,
  kind: Kind,
  namespace: string,
  name: string,
): FactOf<Kind> | undefined {
  return cluster.facts.get(kind)?.get(refOf({ namespace, name })) as FactOf<Kind> | undefined;
}

/** As `factAt`, but undefined while the watch that keeps the fact current is not live. */
export function liveFactAt<Kind extends FactKind>(
  cluster: Cluster,
  kind: Kind,
  namespace: string,
  name: string,
): FactOf<Kind> | undefined {
  return canRead(cluster.sight, kind, namespace) ? factAt(cluster, kind, namespace, name) : undefined;
}

export function factsOf<Kind extends FactKind>(cluster: Cluster, kind: Kind): Iterable<FactOf<Kind>> {
  return (cluster.facts.get(kind)?.values() ?? []) as Iterable<FactOf<Kind>>;
}

export function lookUp<Found extends Fact = Fact>(cluster: Cluster, term: string): Found[] {
  return [...factsUnder(cluster.index, term)] as Found[];
}

/** What the managers in `hub` call `cluster`. */
export function namesFrom(hub: Cluster, cluster: Cluster): string[] {
  return hub === cluster ? [LOCAL_DESTINATION, ...cluster.aliases] : cluster.aliases;
}

/** The watched clusters that a manager in `hub` means by a destination. */
export function clustersAt(destination: string, hub: Cluster, world: World): Cluster[] {
  if (destination === LOCAL_DESTINATION) return [hub];
  return [...world.values()].filter(({ aliases }) => aliases.includes(destination));
}
