import { destinationName } from './destination.ts';
import type { EvidenceAnswer } from './evidence.ts';
import { isWorkload, namespacesOf, refOf, type Fact, type FactKind, type FactOf, type Outage } from './facts.ts';
import { addTo, removeFrom, type MultiMap } from './multimap.ts';
import type { ClusterSettings } from './settings.ts';
import { NO_SIGHT, type Sight } from './sight.ts';

/** All that is known about one cluster. */
export type Cluster = ClusterSettings & {
  sight: Sight;
  facts: Map<FactKind, Map<string, Fact>>;
  index: MultiMap<Fact>;
  /** By the `namespace/name` of the Application. */
  evidence: Map<string, EvidenceAnswer>;
};

export type World = Map<string, Cluster>;

/** The ways to find facts other than by name. Each spares a rule a pass over the fleet. */
export const by = {
  controller: 'controller',
  project: (name: string): string => `project ${name}`,
  destination: (name: string): string => `destination ${name}`,
  listing: (workload: string): string => `lists ${workload}`,
  unreadList: (namespace: string): string => `unread ${namespace}`,
  outage: ({ kind, name }: Outage): string => `outage ${kind} ${name}`,
  unhealthyIn: (namespace: string): string => `unhealthy ${namespace}`,
  failingPodsIn: (namespace: string): string => `pods ${namespace}`,
  workloadsIn: (namespace: string): string => `workloads ${namespace}`,
};

function indexTerms(fact: Fact): string[] {
  if (fact.kind === 'Application') {
    return [
      by.project(fact.project),
      ...(fact.outage ? [by.outage(fact.outage)] : []),
      ...(fact.health === 'Degraded' || fact.health === 'Progressing' ? namespacesOf(fact).map(by.unhealthyIn) : []),
      by.destination(destinationName(fact.destination)),
      ...(fact.workloads?.map(by.listing) ?? [by.unreadList(fact.destination.namespace ?? '')]),
    ];
  }
  if (isWorkload(fact)) return [by.workloadsIn(fact.namespace), ...(fact.controller ? [by.controller] : [])];
  if (fact.kind !== 'Pod') return [];
  return [...(fact.controller ? [by.controller] : []), ...(fact.problem ? [by.failingPodsIn(fact.namespace)] : [])];
}

export function createWorld(clusters: ClusterSettings[]): World {
  return new Map(
    clusters.map((settings) => [
      settings.name,
      { ...settings, sight: NO_SIGHT, facts: new Map(), index: new Map(), evidence: new Map() },
    ]),
  );
}

/** Stores a fact, or removes it when `fact` is undefined. Returns the one that it replaces. */
export function setFact(cluster: Cluster, kind: FactKind, ref: string, fact: Fact | undefined): Fact | undefined {
  let facts = cluster.facts.get(kind);
  if (!facts) cluster.facts.set(kind, (facts = new Map()));
  const previous = facts.get(ref);
  if (previous) for (const term of indexTerms(previous)) removeFrom(cluster.index, term, previous);
  if (fact) {
    facts.set(ref, fact);
    for (const term of indexTerms(fact)) addTo(cluster.index, term, fact);
  } else {
    facts.delete(ref);
  }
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

export function factsOf<Kind extends FactKind>(cluster: Cluster, kind: Kind): Iterable<FactOf<Kind>> {
  return (cluster.facts.get(kind)?.values() ?? []) as Iterable<FactOf<Kind>>;
}

export function lookUp<Found extends Fact = Fact>(cluster: Cluster, term: string): Found[] {
  return [...(cluster.index.get(term) ?? [])] as Found[];
}
