import { MINUTE } from '../lib/time.ts';
import { by, countUnder, type Cluster } from '../model/cluster.ts';
import { isFinal } from '../model/deployment.ts';
import { withLastingHealth, type DeploymentRecord } from '../model/deployment-record.ts';
import type { ManagerFact } from '../model/facts.ts';
import type { FluxFact } from '../model/flux-facts.ts';
import { fluxKey } from '../model/flux.ts';
import { isControllerFrozen, isInSight, isSameBranch, repositoryOf, type Fleet } from './followers.ts';
import { fluxSourcesOf, repositoryKey, type Origin } from './origin.ts';

// Completes the watcher's records with what only the whole fleet can tell.

/** Argo CD hides an error in rendering for three minutes, and others may see the commit minutes before or after. */
const SAME_COMMIT_WITHIN = 10 * MINUTE;
/** By then a webhook has had some of the others compared too, if it is going to. */
const ALONE_AFTER = 15_000;

/** The commit that does not render is the one that the rest of the branch moved to at about the same time. */
function unrenderedOrigin(
  record: DeploymentRecord,
  fact: ManagerFact,
  cluster: Cluster,
  fleet: Fleet,
): Origin | undefined {
  const candidates = (fact.history?.deployments?.follows ?? []).flatMap((own, index) => {
    const repository = repositoryOf(fact, cluster, index);
    return fleet
      .latestOn(repositoryKey(repository), own.branch)
      .flatMap(({ revision, movedAt }) =>
        Math.abs(movedAt - record.seenAt) < SAME_COMMIT_WITHIN && !own.revisions.includes(revision)
          ? { ...repository, revision }
          : [],
      );
  });
  return candidates[0];
}

/** A commit can only be about this one if nothing else follows its branch, or if Argo CD compares nothing else with it. */
function isOnlyAbout(fact: ManagerFact, { seenAt }: DeploymentRecord, origin: Origin, fleet: Fleet): boolean {
  const followers = fleet.followersOf(repositoryKey(origin));
  const branch = followers.find((each) => each.fact === fact)?.branch;
  const isTooEarly = fleet.now - seenAt < ALONE_AFTER;
  return followers.every((other) => {
    if (other.fact === fact) return true;
    if (other.revisions.includes(origin.revision)) return false;
    if (!isSameBranch(other.branch, branch)) return true;
    const { isPolled, movedAt = 0 } = other.fact.history?.deployments ?? {};
    return !isTooEarly && !isPolled && other.fact.kind === 'Application' && movedAt < seenAt;
  });
}

/** Undefined if it cannot be told which commit this is, or that the commit changes the object. */
export function originOfRecord(
  record: DeploymentRecord,
  fact: ManagerFact,
  cluster: Cluster,
  fleet: Fleet,
): Origin | undefined {
  const { revision, chart } = record;
  if (revision === undefined) return isFinal(record) ? undefined : unrenderedOrigin(record, fact, cluster, fleet);
  const origin = { repoURL: record.repoURL ?? repositoryOf(fact, cluster).repoURL, chart, revision };
  return !record.isUncertain || isOnlyAbout(fact, record, origin, fleet) ? origin : undefined;
}

/** Whether `originOfRecord` may give another answer later, with no change to the record. */
export function mayYetBeNamed({ revision, isUncertain, seenAt }: DeploymentRecord, now: number): boolean {
  return now - seenAt < (revision === undefined ? SAME_COMMIT_WITHIN : isUncertain ? ALONE_AFTER : 0);
}

/** What its source has fetched and Flux has not tried to apply, if nothing else uses that source. */
export function unappliedOf(object: FluxFact, cluster: Cluster): DeploymentRecord | undefined {
  const [source] = fluxSourcesOf(object, cluster);
  const { follows, movedAt } = source?.history?.deployments ?? {};
  const revision = follows?.[0]?.revisions.at(-1);
  const own = object.history?.deployments;
  if (!source || !revision || movedAt === undefined || !own?.follows) return undefined;
  if (own.follows[0]?.revisions.includes(revision) || countUnder(cluster.index, by.dependingOn(fluxKey(source))) > 1)
    return undefined;
  // A HelmRelease names the chart's version, where an OCI source names its digest.
  if (object.kind === 'HelmRelease' && source.kind !== 'HelmChart') return undefined;
  return { version: revision, revision, chart: own.chart, seenAt: movedAt, state: 'waiting', images: [] };
}

export function recordsOf(fact: ManagerFact, cluster: Cluster, fleet: Fleet): DeploymentRecord[] {
  const records = fact.history?.deployments?.records ?? [];
  if (fact.kind !== 'Application') {
    const unapplied = unappliedOf(fact, cluster);
    const isHeld = unapplied && (fact.paused ?? isControllerFrozen(fact, cluster, fleet));
    return isHeld ? [...records, unapplied] : records;
  }
  // Out of sight, its health may have changed since it was recorded.
  if (!isInSight(cluster, fact)) return records;
  return records.map((record) => (isFinal(record) ? record : withLastingHealth(record, fleet.now)));
}
