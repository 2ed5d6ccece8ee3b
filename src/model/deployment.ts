import type { EventsByReceiver } from './deployment-route.ts';
import type { RoutingLabels, Subject } from './issue.ts';

/**
 * `waiting`: the commit changes it, but no sync has begun. `overtaken`: a later commit took its place before this one
 * ended. `removed`: it was deleted meanwhile. `failed` may yet turn into `started` and `succeeded`, which is final.
 */
export const DEPLOYMENT_STATES = ['waiting', 'started', 'succeeded', 'failed', 'overtaken', 'removed'] as const;
export type DeploymentState = (typeof DEPLOYMENT_STATES)[number];

/** Why a commit is not deploying, or has failed. It may be shown in a public repository, so it holds no error text. */
export type DeploymentCause =
  | 'SyncWindowClosed'
  | 'ManualSync'
  | 'ControllerFrozen'
  | 'Suspended'
  | 'ComparisonFailed'
  | 'SyncFailed'
  | 'HookFailed'
  | 'Degraded';

/** An image that a deployment added, replaced or removed. */
export type ImageChange = { from?: string; to?: string };

/** One Application, Kustomization or HelmRelease that the commit changed. */
export type DeployedApplication = {
  subject: Subject;
  routingLabels: RoutingLabels;
  /** Set by routing, which adds to those that it has. */
  receivers?: EventsByReceiver;
  state: DeploymentState;
  /** On one that is `started`, it says why it is not getting on, or why its last attempt failed. */
  cause?: DeploymentCause;
  /** The scrubbed error, for chat and mail. */
  error?: string;
  images: ImageChange[];
  /** Who began its sync. */
  initiatedBy?: string;
  /** When the watcher saw that the commit changes it. With the subject, it tells a second deployment from the first. */
  seenAt: number;
  startedAt?: number;
  /** When its sync succeeded. It may not be healthy yet. */
  syncedAt?: number;
  endedAt?: number;
  /** It failed, and a later commit has taken its place, so it stays failed. */
  isReplaced?: true;
};

export type Commit = { author: string; message: string };

/** One commit or chart version, across the fleet. All times are epoch milliseconds. */
export type Deployment = {
  /** Deploying the same revision again later, as a rollback does, is another deployment with another id. */
  id: string;
  /** Goes up with every stored change but that of `commit`, so that a write based on an older version is refused. */
  version: number;
  /** Without credentials. */
  repoURL?: string;
  chart?: string;
  /** A commit's whole SHA, with no branch before it, or a chart's version, or a digest. With the hydrator, the dry commit. */
  revision: string;
  isRollback?: true;
  /** A user's name, or `automated`. */
  initiatedBy?: string;
  /** Known only with an Argo CD token. */
  commit?: Commit;
  /** When Driftbell first saw an Application that it changes. */
  seenAt: number;
  /**
   * The Applications that follow the same branch and have not been compared with the commit yet, while they are
   * expected to be. It may change them too, so nothing has succeeded while there are any.
   */
  uncompared?: { count: number; cause?: 'ControllerFrozen' };
  /** There are no more of those, so a success may have been told. */
  isCompared?: true;
  /** When all had ended and no other could join. Nothing changes after that but `commit`. */
  endedAt?: number;
  /** None is ever removed, so whoever was told that it began also learns how it ended. */
  receivers: string[];
  /** In no order. */
  applications: DeployedApplication[];
};

/** `changed` are those of its Applications that differ from the stored version, which `deployment.version` names. */
export type DeploymentChange = { deployment: Deployment; changed: DeployedApplication[] };

/** How far some of a deployment's Applications have got. It reads "`done` of `total`". */
export type Progress = {
  state: DeploymentState;
  /** That of an Application in that state. */
  cause?: DeploymentCause;
  /** Those that are healthy on the new version. */
  done: number;
  /** All but those that were deleted. */
  total: number;
  counts: Record<DeploymentState, number>;
};

export const DEPLOYMENT_ID_PREFIX = 'deployment|';

/** Tells a pending notification about a deployment from any other. An issue's id starts with a name that has no `|`. */
export function isDeploymentId(id: string): boolean {
  return id.startsWith(DEPLOYMENT_ID_PREFIX);
}

export function applicationKey({ cluster, kind, namespace, name }: Subject): string {
  return `${cluster}/${kind}/${namespace}/${name}`;
}

/** Whether nothing more can happen to it. */
export function isFinal({ state, isReplaced }: Pick<DeployedApplication, 'state' | 'isReplaced'>): boolean {
  return state === 'succeeded' || state === 'overtaken' || state === 'removed' || isReplaced === true;
}

/** The deployment as someone sees it who is concerned with only these, and not with who synced the others. */
export function partOf(deployment: Deployment, applications: DeployedApplication[]): Deployment {
  if (!deployment.applications.some((each) => each.initiatedBy)) return { ...deployment, applications };
  const own = [...new Set(applications.flatMap((each) => each.initiatedBy ?? []))].sort();
  const person = own.find((each) => each === deployment.initiatedBy) ?? own.find((each) => each !== 'automated');
  return { ...deployment, applications, initiatedBy: person ?? own[0] };
}

/** When the last of its Applications ended, if nothing more is expected. */
export function endOf({ applications, uncompared }: Deployment): number | undefined {
  if (uncompared || !applications.every(isFinal)) return undefined;
  return applications.reduce((last, { endedAt, seenAt }) => Math.max(last, endedAt ?? seenAt), 0);
}

function overallState(counts: Progress['counts'], uncompared: Deployment['uncompared']): DeploymentState {
  if (counts.failed > 0) return 'failed';
  if (counts.started > 0) return 'started';
  if (counts.waiting > 0) return 'waiting';
  if (counts.overtaken > 0) return 'overtaken';
  if (counts.succeeded === 0) return 'removed';
  if (!uncompared) return 'succeeded';
  return uncompared.cause ? 'waiting' : 'started';
}

/**
 * The state of a deployment, or of the part of it that one receiver or one query sees. It is `waiting` whenever nothing
 * is under way and something still waits, so also after other Applications have succeeded.
 */
export function progressOf(
  deployment: Pick<Deployment, 'applications' | 'uncompared'>,
  applications: DeployedApplication[] = deployment.applications,
): Progress {
  const counts = { waiting: 0, started: 0, succeeded: 0, failed: 0, overtaken: 0, removed: 0 };
  for (const { state } of applications) counts[state]++;
  const state = overallState(counts, deployment.uncompared);
  // The first by name, so that the answer does not depend on the order of the Applications.
  const [cause] = [...new Set(applications.flatMap((each) => (each.state === state && each.cause) || []))].sort();
  return {
    state,
    cause: state === 'waiting' && counts.waiting === 0 ? deployment.uncompared?.cause : cause,
    done: counts.succeeded,
    total: applications.length - counts.removed,
    counts,
  };
}
