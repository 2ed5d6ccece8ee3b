import { factsOf, type Cache, type Cluster } from '../../model/cluster.ts';
import type { NamespaceCoverage } from '../../model/digest.ts';
import { isWorkloadKind, WORKLOAD_KINDS } from '../../model/facts.ts';
import type { Settings } from '../../model/settings.ts';
import { canRead } from '../../model/watch.ts';
import { deployersOf } from '../../ownership/deployers.ts';
import { isEnabledFor } from '../overrides.ts';
import { isOnAnywhere } from '../rule.ts';
import { isExempt } from './exempt.ts';
import { ownershipOfWorkload } from './rule.ts';
import { aboutWorkload, doubtAbout, isManagedByGitOps } from './unmanaged.ts';

function sharesIn(cluster: Cluster, cache: Cache, settings: Settings): NamespaceCoverage[] {
  const deployers = deployersOf(cluster, cache);
  if (deployers.lost !== undefined || !deployers.isManaged) return [];
  const shares = new Map<string, NamespaceCoverage>();
  const doubted = new Set<string>();
  for (const workload of WORKLOAD_KINDS.flatMap((kind) => [...factsOf(cluster, kind)])) {
    const { kind, namespace, controller } = workload;
    if (controller?.deleted || isExempt(workload, cluster, settings.coverage)) continue;
    if (!isEnabledFor('UnmanagedWorkload', aboutWorkload(workload), { cache, settings })) continue;
    const ownership = ownershipOfWorkload(workload, deployers);
    const isManaged = isManagedByGitOps(ownership);
    if (workload.platform && !isManaged) continue;
    if (!canRead(cluster.watchStatus, kind, namespace) || (!isManaged && doubtAbout(ownership, cluster.name))) {
      doubted.add(namespace);
    }
    const share = shares.get(namespace) ?? { cluster: cluster.name, namespace, managed: 0, judged: 0 };
    shares.set(namespace, share);
    share.judged++;
    if (isManaged) share.managed++;
  }
  const unread = cluster.watchStatus.watches.filter(
    ({ kind, state }) => isWorkloadKind(kind) && state !== 'live' && state !== 'absent',
  );
  const isWhole = ({ namespace }: NamespaceCoverage): boolean =>
    !doubted.has(namespace) && !unread.some((watch) => (watch.namespace ?? namespace) === namespace);
  return [...shares.values()].filter(isWhole);
}

/**
 * The share of workloads that GitOps manages, worst namespace first. A namespace with anything that could not be
 * checked has no share: counting only the rest would show it as fully covered.
 */
export function coverageByNamespace(cache: Cache, settings: Settings): NamespaceCoverage[] {
  if (!isOnAnywhere(settings.rules.UnmanagedWorkload)) return [];
  return [...cache.values()]
    .flatMap((cluster) => sharesIn(cluster, cache, settings))
    .sort(
      (a, b) =>
        a.managed / a.judged - b.managed / b.judged ||
        b.judged - a.judged ||
        (`${a.cluster}/${a.namespace}` < `${b.cluster}/${b.namespace}` ? -1 : 1),
    );
}
