import type { MultiMap } from '../lib/multimap.ts';
import type { InstanceName } from './claims.ts';
import { LOCAL_DESTINATION } from './destination.ts';
import type { EvidenceAnswer } from './evidence.ts';
import { refOf, type Fact, type FactKind, type FactOf, type ManagerFact, type Outage } from './facts.ts';
import type { ClusterSettings } from './settings.ts';
import { canRead, type WatchStatus } from './watch.ts';

/** All that is known about one cluster. */
export type Cluster = ClusterSettings & {
  /** `destinations`, both as written and normalised. */
  aliases: string[];
  watchStatus: WatchStatus;
  facts: Map<FactKind, Map<string, Fact>>;
  index: FactIndex;
  /** One object, which all the clusters of a cache share. */
  links: ClusterLinks;
  /** By the `namespace/name` of the Application. */
  evidence: Map<string, EvidenceAnswer>;
  /** Why each object, by `objectId`, cannot be read. Any fact that it has is an old one. */
  unreadable: Map<string, string>;
  /** Those of them that the watcher could read, and the cache could not. */
  unindexed: Map<string, string>;
};

export type Cache = Map<string, Cluster>;

export type ClusterLinks = {
  /** By destination, the names of the clusters that go by it. */
  named: MultiMap<string>;
  /** By destination, the names of the clusters whose managers deploy to it. */
  deploying: MultiMap<string>;
  /** The `by.claiming` keys of all clusters, since a workload may claim a manager in any of them. */
  claims: FactIndex;
};

/** Most keys have only one fact. It is stored without a Set, which would cost more memory than the fact's own entry. */
export type FactIndex = Map<string, Fact | Set<Fact>>;

const CLAIMS = 'claims ';

/** Index keys, to find facts other than by name. Each saves a rule from scanning every fact. */
export const by = {
  controller: 'controller',
  fluxController: 'flux controller',
  /** The Flux objects that fetch from, wait for or check the health of the one with this `Kind/namespace/name`. */
  dependingOn: (key: string): string => `depends ${key}`,
  progressing: (kind: FactKind): string => `progressing ${kind}`,
  unreachable: (host: string): string => `unreachable ${host}`,
  project: (name: string): string => `project ${name}`,
  setsOfProject: (name: string): string => `sets ${name}`,
  applicationSet: (name: string): string => `set ${name}`,
  deployingTo: (namespace: string): string => `deploys ${namespace}`,
  /** Every object in a namespace but its Applications and Pods. */
  namespace: (name: string): string => `in ${name}`,
  destination: (name: string): string => `destination ${name}`,
  listing: (destination: string, resource: string): string => `lists ${destination} ${resource}`,
  /** A blank namespace stands for any. */
  unreadList: (destination: string, namespace: string): string => `unread ${destination} ${namespace}`,
  anyUnreadList: (destination: string): string => `unread on ${destination}`,
  sharing: (destination: string, resource: string): string => `shares ${destination} ${resource}`,
  bareName: (name: string): string => `bare ${name}`,
  installHome: (namespace: string): string => `home ${namespace}`,
  claiming: (kind: ManagerFact['kind'], { namespace = '', name }: InstanceName): string =>
    `${CLAIMS}${kind} ${namespace}/${name}`,
  outage: ({ kind, name }: Outage): string => `outage ${kind} ${name}`,
  error: (signature: string): string => `error ${signature}`,
  repoHost: (host: string): string => `host ${host}`,
  warning: (id: string): string => `warning ${id}`,
  /** An unhealthy Application, under each value by which a pod's instance label may name it. */
  unhealthy: (instance: string): string => `unhealthy ${instance}`,
  /** `workload` is `Kind/namespace/name`. */
  failingPodsOf: (workload: string): string => `pods of ${workload}`,
  failingPodsLabelled: (namespace: string, instance: string): string => `pods labelled ${namespace} ${instance}`,
  optedOutNamespace: 'opted out',
  workloadsIn: (namespace: string): string => `workloads ${namespace}`,
};

export function factAt<Kind extends FactKind>(
  cluster: Cluster,
  kind: Kind,
  namespace: string,
  name: string,
): FactOf<Kind> | undefined {
  return cluster.facts.get(kind)?.get(refOf({ namespace, name })) as FactOf<Kind> | undefined;
}

export function objectId(kind: string, ref: string): string {
  return `${kind}/${ref}`;
}

export function isUnreadable(
  { unreadable }: Cluster,
  object: { kind: string; namespace: string; name: string },
): boolean {
  return unreadable.size > 0 && unreadable.has(objectId(object.kind, refOf(object)));
}

/** As `factAt`, but undefined while the fact is not kept current: its watch is not live, or the object is unreadable. */
export function liveFactAt<Kind extends FactKind>(
  cluster: Cluster,
  kind: Kind,
  namespace: string,
  name: string,
): FactOf<Kind> | undefined {
  const isCurrent = canRead(cluster.watchStatus, kind, namespace) && !isUnreadable(cluster, { kind, namespace, name });
  return isCurrent ? factAt(cluster, kind, namespace, name) : undefined;
}

export function factsOf<Kind extends FactKind>(cluster: Cluster, kind: Kind): Iterable<FactOf<Kind>> {
  return (cluster.facts.get(kind)?.values() ?? []) as Iterable<FactOf<Kind>>;
}

export function indexFor(cluster: Cluster, indexKey: string): FactIndex {
  return indexKey.startsWith(CLAIMS) ? cluster.links.claims : cluster.index;
}

/** In this cluster, or in all for a `by.claiming` key. */
export function lookUp<Found extends Fact = Fact>(cluster: Cluster, indexKey: string): Found[] {
  return [...factsUnder(indexFor(cluster, indexKey), indexKey)] as Found[];
}

/** The destination names by which managers in `hub` refer to `cluster`. */
export function namesFrom(hub: Cluster, cluster: Cluster): string[] {
  return hub === cluster ? [LOCAL_DESTINATION, ...cluster.aliases] : cluster.aliases;
}

function clustersNamed(names: Iterable<string> = [], cache: Cache): Cluster[] {
  return [...names].map((name) => cache.get(name)).filter((cluster) => cluster !== undefined);
}

/** The watched clusters that a manager in `hub` means by a destination. */
export function clustersAt(destination: string, hub: Cluster, cache: Cache): Cluster[] {
  return destination === LOCAL_DESTINATION ? [hub] : clustersNamed(hub.links.named.get(destination), cache);
}

/** The other clusters whose managers deploy to this one, by name. */
export function remoteHubsOf({ name, aliases, links }: Cluster, cache: Cache): Cluster[] {
  if (aliases.length === 0) return [];
  const names = new Set<string>();
  for (const alias of aliases) for (const hub of links.deploying.get(alias) ?? []) if (hub !== name) names.add(hub);
  return clustersNamed([...names].sort(), cache);
}

/** The managers in other clusters that deploy to this one. */
export function remoteManagersOf(cluster: Cluster, cache: Cache): ManagerFact[] {
  return remoteHubsOf(cluster, cache).flatMap((hub) =>
    cluster.aliases.flatMap((alias) => lookUp<ManagerFact>(hub, by.destination(alias))),
  );
}

export function factsUnder(index: FactIndex, indexKey: string): Iterable<Fact> {
  const entry = index.get(indexKey);
  return entry instanceof Set ? entry : entry ? [entry] : [];
}

export function countUnder(index: FactIndex, indexKey: string): number {
  const entry = index.get(indexKey);
  return entry instanceof Set ? entry.size : Number(entry !== undefined);
}
