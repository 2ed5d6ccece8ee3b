import { perObject } from '../lib/memo.ts';
import { by, factsUnder, namesFrom, remoteHubsOf, type Cache, type Cluster } from '../model/cluster.ts';
import { MANAGER_KINDS, type ManagerFact } from '../model/facts.ts';
import { subjectName } from '../model/resource.ts';
import { canRead, isVisible, type Watch } from '../model/watch.ts';

/** The clusters whose managers can deploy to one cluster, and which of those managers we cannot read. */
export type Deployers = {
  cache: Cache;
  cluster: Cluster;
  /** The cluster itself, then the others whose Applications deploy to it. */
  hubs: Cluster[];
  /** Some manager deploys here. Without one, coverage means nothing. */
  isManaged: boolean;
  /** Why ownership cannot be decided now: the watches are down on a hub, or on the only cluster that could be one. */
  lost?: string;
  /** Kinds of manager that could not be read. */
  unread: { kind: ManagerFact['kind']; why: string }[];
};

export function deploysTo(hub: Cluster, cluster: Cluster): boolean {
  return namesFrom(hub, cluster).some((name) => hub.index.has(by.destination(name)));
}

function unreadWatch(watches: Watch[], kind: ManagerFact['kind']): Watch | undefined {
  return watches.find((each) => each.kind === kind && each.state !== 'live' && each.state !== 'absent');
}

function unreadIn({ name, watchStatus }: Cluster, kinds: readonly ManagerFact['kind'][]): Deployers['unread'] {
  return kinds.flatMap((kind) => {
    const watch = unreadWatch(watchStatus.watches, kind);
    if (!watch) return [];
    const where = `${name}${watch.namespace ? `/${watch.namespace}` : ''}`;
    return [{ kind, why: `${kind}s in ${where} ${watch.state === 'forbidden' ? 'are forbidden' : 'cannot be read'}` }];
  });
}

function isSpoke({ name, aliases, links }: Cluster): boolean {
  return aliases.some((alias) => {
    const hubs = links.deploying.get(alias);
    return hubs !== undefined && (hubs.size > 1 || !hubs.has(name));
  });
}

/** Remembered, since a change in one cluster has this asked for every pair of clusters. */
const showsApplications = perObject(
  (watches: Watch[]): boolean => isVisible({ watched: true, watches }) && !unreadWatch(watches, 'Application'),
);

function canReadApplications({ watchStatus }: Cluster): boolean {
  return watchStatus.watched && showsApplications(watchStatus.watches);
}

/**
 * Describes an unreadable cluster that is not a known hub, but may hold the Application that an object names. One that
 * others deploy to is assumed to be a spoke, so that one unreadable spoke does not block the rest.
 */
export function hiddenHubOf(cluster: Cluster, cache: Cache): string | undefined {
  if (cluster.aliases.length === 0) return undefined;
  for (const other of cache.values()) {
    if (other === cluster || canReadApplications(other) || isSpoke(other)) continue;
    if (!deploysTo(other, cluster))
      return `cluster ${other.name} cannot be read, and may run the Argo CD that deploys here`;
  }
  return undefined;
}

export function deployersOf(cluster: Cluster, cache: Cache): Deployers {
  const remote = remoteHubsOf(cluster, cache);
  const hubs = [cluster, ...remote];
  const blindHub = hubs.find(({ watchStatus }) => !isVisible(watchStatus));
  const hasArgoCd = remote.length > 0 || Boolean(cluster.facts.get('Application')?.size);
  return {
    cache,
    cluster,
    hubs,
    isManaged: remote.length > 0 || deploysTo(cluster, cluster),
    lost: blindHub
      ? `cluster ${blindHub.name}${blindHub === cluster ? '' : ', whose Applications deploy here,'} cannot be watched`
      : hasArgoCd
        ? undefined
        : hiddenHubOf(cluster, cache),
    unread: [...unreadIn(cluster, MANAGER_KINDS), ...remote.flatMap((hub) => unreadIn(hub, ['Application']))],
  };
}

export function isTrusted({ kind, namespace }: ManagerFact, { watchStatus }: Cluster): boolean {
  return isVisible(watchStatus) && canRead(watchStatus, kind, namespace);
}

/** The managers under an index key that deploy to the cluster. Those whose facts cannot be trusted are left out. */
export function* managersBy(
  { hubs, cluster }: Deployers,
  indexKey: (destination: string) => string,
): Generator<ManagerFact> {
  for (const hub of hubs) {
    for (const name of namesFrom(hub, cluster)) {
      for (const manager of factsUnder(hub.index, indexKey(name)) as Iterable<ManagerFact>) {
        if (isTrusted(manager, hub)) yield manager;
      }
    }
  }
}

/** Why we may have missed a manager that lists an object in this namespace. A blank namespace means cluster scope. */
export function gapsFor(namespace: string, deployers: Deployers): string[] {
  const indexKeys: ((destination: string) => string)[] =
    namespace === '' ? [by.anyUnreadList] : [(on) => by.unreadList(on, namespace), (on) => by.unreadList(on, '')];
  const unreadLists = indexKeys.flatMap((indexKey) => {
    const [first] = managersBy(deployers, indexKey);
    return first ? [`${subjectName(first)} has no readable list of what it deploys`] : [];
  });
  return [...(deployers.lost ? [deployers.lost] : []), ...deployers.unread.map(({ why }) => why), ...unreadLists];
}
