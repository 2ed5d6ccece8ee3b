import { items } from '../lib/fields.ts';
import { MINUTE } from '../lib/time.ts';
import type { Cluster } from '../model/cluster.ts';
import { applicationKey, isFinal, type Deployment } from '../model/deployment.ts';
import { RECORDS_KEPT_FOR, type DeploymentRecord } from '../model/deployment-record.ts';
import type { ApplicationFact, ManagerFact } from '../model/facts.ts';
import type { FluxFact } from '../model/flux-facts.ts';
import type { Indexed } from './deployment-index.ts';
import {
  isControllerFrozen,
  isIgnored,
  isInSight,
  isSameBranch,
  isStale,
  type Fleet,
  type Follower,
} from './followers.ts';
import { repositoryKey } from './origin.ts';

// Applications notice a commit minutes apart. Until all that follow its branch have, no one knows how many it changes.
// But a webhook may never refresh those that it does not change, so a success waits only while there is a sign of more.

/** For how long after the last Application noticed a commit another is expected. */
const NEXT_WITHIN = { least: 45_000, most: 3 * MINUTE };
/** Without polling, a webhook refreshes at once all that it is going to. */
const WEBHOOK_TAKES = MINUTE;
/** Flux does not say when it last looked at a source that had nothing new. Its usual intervals are a minute or five. */
const FLUX_TAKES = 6 * MINUTE;
/** No one Application keeps a deployment open for longer, unless its whole controller is frozen or out of sight. */
const LONGEST_WAIT = 30 * MINUTE;

/** Those that may yet be given the revision: on a branch that has it, or at the revision that it replaced. */
function behind(followers: Follower[], revision: string): Follower[] {
  const branches = new Set<string | undefined>();
  const [replaced, justReplaced, later] = [new Set<string>(), new Set<string>(), new Set<string>()];
  for (const { branch, revisions } of followers) {
    const at = revisions.lastIndexOf(revision);
    if (at < 0) continue;
    const [before, after] = [revisions[at - 1], revisions.slice(at + 1)];
    branches.add(branch);
    if (before) replaced.add(before);
    if (before && after.length === 0) justReplaced.add(before);
    for (const each of after) later.add(each);
  }
  return followers.filter(({ branch, revisions }) => {
    const current = revisions.at(-1) ?? '';
    if (current === revision) return false;
    // After a branch is reset, the revision that has just been replaced is also a later one.
    if (later.has(current)) return justReplaced.has(current) && branches.has(branch);
    return branches.has(branch) || replaced.has(current);
  });
}

function mayStillCompare(app: ApplicationFact, cluster: Cluster, seenAt: number, fleet: Fleet): boolean {
  if (app.sync === 'Unknown' && app.conditions) return false;
  const staleness = fleet.stalenessOf(app, cluster);
  if (!staleness) return fleet.now < seenAt + WEBHOOK_TAKES;
  // The repo server remembers for one period which commit a branch is at, so an earlier comparison proves nothing.
  const comparedAt = (app.reconciledAt ?? 0) + (cluster.watchStatus.clockAheadMs || 0);
  return comparedAt < seenAt + staleness.round / 2 && fleet.now < seenAt + LONGEST_WAIT && !isStale(app, fleet);
}

function mayStillApply({ progress }: FluxFact, seenAt: number, { now }: Fleet): boolean {
  return now < seenAt + (progress ? LONGEST_WAIT : FLUX_TAKES);
}

/** With `manifest-generate-paths`, the webhook was at once for those that it changes, and the rest only catch up. */
function isSignOfMore({ fact, revisions }: Follower, revision: string): boolean {
  const { hasPaths, records } = fact.history?.deployments ?? {};
  return revisions.at(-1) === revision && (!hasPaths || items(records).some((each) => each.revision === revision));
}

/** The longer they have been noticing it one by one, as with polling, the longer the next may take. */
function areStillNoticing(followers: Follower[], revision: string, seenAt: number, now: number): boolean {
  let [first, last] = [seenAt, seenAt];
  for (const follower of followers) {
    const { movedAt = 0 } = follower.fact.history?.deployments ?? {};
    if (movedAt < seenAt - NEXT_WITHIN.most || !isSignOfMore(follower, revision)) continue;
    [first, last] = [Math.min(first, movedAt), Math.max(last, movedAt)];
  }
  return now < last + Math.min(NEXT_WITHIN.most, Math.max(NEXT_WITHIN.least, 2 * (last - first)));
}

/** Whether something is known to be on its way to compare it. `hasClusterNoticed`: others in its cluster have the commit. */
function isDue({ fact }: Follower, hasClusterNoticed: boolean): boolean {
  if (fact.kind !== 'Application') return !hasClusterNoticed || fact.progress !== undefined;
  const { isPolled, hasPaths } = fact.history?.deployments ?? {};
  return isPolled === true && !(hasPaths && hasClusterNoticed);
}

/** Its latest record, if that is of this commit and cannot tell yet whether the commit changes it. */
function uncertainRecord({ history }: ManagerFact, revision: string): DeploymentRecord | undefined {
  const last = items(history?.deployments?.records).at(-1) as DeploymentRecord | undefined;
  return last?.isUncertain && last.revision === revision && !isFinal(last) ? last : undefined;
}

/** It is trying a failed sync again, or undoing an edit, and how that ends will tell. */
function isDeciding({ state, cause, syncedAt, seenAt }: DeploymentRecord, now: number): boolean {
  return state === 'started' && !cause && syncedAt === undefined && now < seenAt + NEXT_WITHIN.most;
}

/**
 * `uncompared` are those that a success waits for. `mayGrow` is whether any other may still turn out to be changed.
 * `isUnread` tells those that have been compared, but whose records are still to be read.
 */
export function stillToCome(
  { seenAt, ...origin }: Pick<Deployment, 'repoURL' | 'chart' | 'revision' | 'seenAt'>,
  isUnread: (fact: ManagerFact) => boolean,
  fleet: Fleet,
): { uncompared: Deployment['uncompared']; mayGrow: boolean } {
  const { now } = fleet;
  const { revision } = origin;
  const followers = fleet.followersOf(repositoryKey(origin));
  const areNoticing = areStillNoticing(followers, revision, seenAt, now);
  const noticed = followers.filter(({ revisions }) => revisions.includes(revision));
  const clusters = new Set(noticed.map(({ cluster }) => cluster));
  const branches = [...new Set(noticed.map(({ branch }) => branch))];
  const awaited = new Set<ManagerFact>();
  let [frozen, mayGrow] = [0, false];
  for (const { fact } of followers) {
    const uncertain = uncertainRecord(fact, revision);
    if (isUnread(fact) || (uncertain && isDeciding(uncertain, now))) awaited.add(fact);
    // If someone syncs it, that belongs to this deployment.
    mayGrow ||= uncertain !== undefined && now < seenAt + RECORDS_KEPT_FOR;
  }
  for (const follower of behind(followers, revision)) {
    const { fact, cluster } = follower;
    if (awaited.has(fact) || fact.paused || fact.deletingSince !== undefined || isIgnored(fact, cluster)) continue;
    const isOnBranch = branches.some((branch) => isSameBranch(branch, follower.branch));
    const isFrozen = isControllerFrozen(fact, cluster, fleet);
    frozen += Number(isFrozen);
    const mayStill =
      fact.kind === 'Application' ? mayStillCompare(fact, cluster, seenAt, fleet) : mayStillApply(fact, seenAt, fleet);
    mayGrow ||= mayStill || (isOnBranch && now < seenAt + LONGEST_WAIT);
    const isExpected = mayStill && (areNoticing || (isOnBranch && isDue(follower, clusters.has(cluster))));
    if (isExpected || isFrozen || !isInSight(cluster, fact)) awaited.add(fact);
  }
  if (awaited.size === 0) return { uncompared: undefined, mayGrow };
  const cause = frozen === awaited.size ? 'ControllerFrozen' : undefined;
  return { uncompared: { count: awaited.size, cause }, mayGrow: true };
}

/** Whether it has only now noticed a commit that others on its branch have deployed. */
export function isLate(
  fact: ManagerFact,
  record: DeploymentRecord,
  { head, applications }: Indexed,
  fleet: Fleet,
): boolean {
  const followers = fleet.followersOf(repositoryKey(head));
  const own = followers.find((each) => each.fact === fact);
  const { movedAt = 0 } = fact.history?.deployments ?? {};
  const wasAlreadyThere = own?.revisions.at(-1) === head.revision && movedAt < record.seenAt - NEXT_WITHIN.least;
  if (!own || wasAlreadyThere || (record.isRollback && !head.isRollback)) return false;
  return followers.some(
    (other) => isSameBranch(other.branch, own.branch) && applications.has(applicationKey(other.fact)),
  );
}
