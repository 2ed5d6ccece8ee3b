import { DAY } from '../lib/time.ts';
import type { DeployedApplication, Deployment } from './deployment.ts';

/** How long the watcher keeps a record that has ended, and so how late a worker may be without missing it. */
export const RECORDS_KEPT_FOR = DAY;

/** For how long a health must last to count. A new version can read Healthy, or Degraded, for a moment. */
const HEALTH_COUNTS_AFTER = { Healthy: 5000, Degraded: 20_000 };

/** One object's part in one deployment, as the watcher saw it. Workers join these into deployments. */
export type DeploymentRecord = Pick<Deployment, 'repoURL' | 'chart' | 'isRollback'> &
  Omit<DeployedApplication, 'subject' | 'routingLabels' | 'receivers'> & {
    /** Absent when the manifests do not render, since Argo CD then names only the branch. */
    revision?: string;
    /** The revisions of all its sources, and a hash of their parameters. */
    version: string;
    /** It was out of sync in the same way before this commit, so the commit may not change it at all. */
    isUncertain?: true;
    /** Only a comparison at this time or later, by Argo CD's clock, has seen the new version. */
    comparedFrom?: number;
    /** The new version's health, while that is one that ends a deployment. */
    health?: { status: keyof typeof HEALTH_COUNTS_AFTER; since: number };
    /** The old version's health, when the sync began. */
    healthBefore?: string;
    imagesBefore?: string[];
  };

/** The branch that a source follows, and the last few revisions that it was compared with, oldest first. */
export type Followed = { branch?: string; revisions: string[] };

/** What the watcher remembers in order to tell a deployment from any other change. */
export type DeploymentHistory = {
  /** For each source. On a Flux source, the revisions of its artifact. */
  follows?: Followed[];
  /** When one of `follows` last moved, unless that was before we first saw it. */
  movedAt?: number;
  /** It has `manifest-generate-paths`, so Argo CD's webhook refreshes it only for commits that change it. */
  hasPaths?: true;
  /** Argo CD has been seen to compare it unasked, so it will notice a commit without a webhook. */
  isPolled?: true;
  /** A HelmRelease's. */
  chart?: string;
  /** The version at the last comparison that worked. */
  compared?: string;
  /** The version that was last known to be live. */
  live?: string;
  /** Hashes of the resources that are out of sync. */
  outOfSync?: string[];
  /** They are so because of an edit in the cluster, and not of a commit. */
  isEdited?: true;
  /** Its last comparison failed. */
  isUnrendered?: true;
  /** The last dry commit that the hydrator failed on. */
  unhydrated?: string;
  /** The last sync that has been dealt with, when it began, and a hash of what failed in it. */
  sync?: { id: string; startedAt: number; failure?: string };
  images?: string[];
  /** Oldest first. */
  records?: DeploymentRecord[];
};

export function isFullSha(revision: string): boolean {
  return /^(?:[0-9a-f]{40}|[0-9a-f]{64})$/.test(revision);
}

/** The record once its health has lasted long enough to count. Otherwise the same record. */
export function withLastingHealth(record: DeploymentRecord, now: number): DeploymentRecord {
  const { health, state } = record;
  const endedAt = healthCountsAt(record);
  if (!health || endedAt > now) return record;
  if (health.status === 'Degraded')
    return state === 'failed' ? record : { ...record, state: 'failed', cause: 'Degraded', endedAt };
  return { ...record, state: 'succeeded', cause: undefined, error: undefined, endedAt: health.since };
}

export function healthCountsAt({ health }: DeploymentRecord): number {
  return health ? health.since + HEALTH_COUNTS_AFTER[health.status] : Infinity;
}
