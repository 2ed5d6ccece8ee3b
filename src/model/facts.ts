import type { Refusal } from './admission.ts';
import type { Verdicts } from './custom-rule.ts';
import type { DeploymentHistory } from './deployment-record.ts';
import type { FluxController, FluxFact, FluxFailure, FluxSourceFact } from './flux-facts.ts';
import type { IgnoreRule } from './ignore-rule.ts';
import type { Source } from './issue.ts';
import type { ProbeResult } from './probe.ts';
import type { Selector } from './selector.ts';
import type { Editor, SelfHealHistory } from './self-heal.ts';
import type { Transitions } from './transitions.ts';

export const WORKLOAD_KINDS = ['Deployment', 'StatefulSet', 'DaemonSet', 'CronJob', 'Rollout'] as const;
export type WorkloadKind = (typeof WORKLOAD_KINDS)[number];

/** Argo CD's count of self-heals, and when the last few were. */
export type Heals = { count: number; times: number[] };

/** Why an undeployed revision cannot be applied, kept for when Argo CD stops saying so. */
export type Masked = { undeployed: string; refusal?: Refusal; error?: Condition };

/** What the watcher remembers about an object, because the object itself does not say it. */
export type FactHistory = SelfHealHistory & {
  transitions?: Partial<Record<string, Transitions>>;
  /** The signals that have been bad since they were last clear, but only by waiting. */
  waiting?: string[];
  /** When the last successful sync finished, to notice one that we did not watch. */
  syncedAt?: number;
  /** The revision at which it was last Synced. */
  syncedRevision?: string;
  /** While drift lasts that no commit caused: the latest revision, and when we first saw it. */
  liveDrift?: { revision: string; seenAt: number };
  /** When a failed operation finished, if the Application has been Synced since. */
  outlivedFailure?: number;
  /** Changes whenever an Application is deployed. */
  lastDeployment?: string;
  /** It has been deployed since it last turned Healthy, which explains any Progressing. */
  rollsOut?: true;
  heals?: Heals;
  /** The objects in its last SharedResourceWarnings. They are kept when a failed comparison drops the warnings. */
  shared?: string[];
  masked?: Masked;
  /** A Flux object's error, until it is Ready again. */
  lastFailure?: FluxFailure;
  /** Since when a Flux object has been neither Ready nor failed. */
  progressingSince?: number;
  deployments?: DeploymentHistory;
  /** What the custom rules said of the whole object. */
  verdicts?: Verdicts;
};

export type ObjectFact = {
  cluster: string;
  namespace: string;
  name: string;
  uid?: string;
  createdAt?: number;
  deletingSince?: number;
  labels?: Record<string, string>;
  /** `driftbell.io/ignore` */
  optedOut?: true;
  /** Says which of its annotations are past a limit. */
  pastLimits?: string[];
  history?: FactHistory;
};

export type Destination = { server?: string; name?: string; namespace?: string };

/** An error as it may be kept. Objects that share one of its `signatures` fail with the same error. */
export type ErrorText = { message: string; signatures?: string[] };

export type Condition = ErrorText & { type: string; since?: number };

export type Operation = {
  phase: string;
  startedAt?: number;
  finishedAt?: number;
  dryRun?: true;
  revision?: string;
  message?: string;
  /** Of the message, once an attempt has failed. */
  signatures?: string[];
  retries?: number;
  /** `autoHealAttemptsCount` */
  heals?: number;
  isAutomated?: true;
  isSelfHeal?: true;
  failedHook?: string;
  /** The other resources that failed, unless the message names them. */
  failedResources?: string;
};

export const REPO_SERVER = 'argocd-repo-server';

export const ARGO_REDIS = 'argocd-redis';

/** What a failed comparison could not reach: a Git or Helm host, Argo CD's repo server or Redis, or a cluster. */
export type Outage = {
  kind: 'Source' | 'Destination';
  name: string;
  /** The host answered, and refused this repository. */
  refused?: string;
};

export type ResourceRef = { group: string; kind: string; namespace: string; name: string };

/** A SharedResourceWarning: the object's key, and the other Application as Argo CD names it. */
export type SharedResource = { resource: string; other: string; since?: number };

/** What an object's subscribe annotations say. */
export type Subscribed = {
  /** The receivers that they name, but for those that ask only for good news. */
  subscribers?: string[];
  /** Every receiver that they name, with its triggers. */
  subscriberTriggers?: Record<string, string[]>;
};

export type ApplicationFact = ObjectFact & {
  kind: 'Application';
  project: string;
  destination: Destination;
  /** The URL of each source, without credentials. */
  repoURLs?: string[];
  /** Absent when `repoURLs` and `revision` say all, as they do of a single Git source. */
  sources?: Source[];
  /** The ApplicationSet that made it. */
  applicationSet?: string;
  /** The Applications and ApplicationSets that it deploys, as `Kind/namespace/name`. */
  children?: string[];
  /**
   * The source hydrator's operation, unless that succeeded. `type` is its phase. Applications that write to one branch
   * are hydrated together, and `blockedBy` is the one whose error stopped this one.
   */
  hydration?: Condition & { source?: Source; blockedBy?: string };
  subscribers?: Subscribed['subscribers'];
  subscriberTriggers?: Subscribed['subscriberTriggers'];
  automated?: { prune: boolean; selfHeal: boolean };
  /** `driftbell.io/drift-for` */
  driftFor?: number;
  /** `argocd.argoproj.io/skip-reconcile` */
  paused?: true;
  sync: 'Synced' | 'OutOfSync' | 'Unknown';
  revision?: string;
  deployedRevision?: string;
  health?: string;
  healthSince?: number;
  reconciledAt?: number;
  controllerNamespace?: string;
  conditions?: Condition[];
  outage?: Outage;
  operation?: Operation;
  refusal?: Refusal;
  /** A hash of the revision and source, if they differ from the last deployed. Only set while something is wrong. */
  undeployed?: string;
  /** Kept only while it is terminating. */
  finalizers?: string[];
  ignores?: IgnoreRule[];
  /** `RespectIgnoreDifferences=true`: without it, a sync overwrites the fields that the diff ignores. */
  respectsIgnores?: true;
  /** The first of the resources that are out of sync, and how many there are. */
  drifted?: { total: number; toPrune: number; first: (ResourceRef & { prune?: true; missing?: true })[] };
  /** The first resources that make it unhealthy. By default, Argo CD 3 keeps their health out of the status. */
  unhealthy?: string[];
  /** What the first of them that is Degraded says about that. */
  healthProblem?: Condition & { resource: string };
  /** The workloads in `status.resources`, as `Kind/namespace/name`. Absent when the list cannot be relied on. */
  workloads?: string[];
  /** The destination that `workloads` refers to, if the spec has since changed to another. */
  listedOn?: string;
  shared?: SharedResource[];
};

export type SyncWindow = {
  kind: 'allow' | 'deny';
  schedule: string;
  duration: number;
  timeZone: string;
  applications: string[];
  namespaces: string[];
  clusters: string[];
  andOperator: boolean;
};

export type ProjectFact = ObjectFact & {
  kind: 'AppProject';
  driftFor?: number;
  subscribers?: Subscribed['subscribers'];
  subscriberTriggers?: Subscribed['subscriberTriggers'];
  windows?: SyncWindow[];
};

/** How often a controller compares, as far as one source says. */
export type Cadence = { period?: number; jitter?: number; hardPeriod?: number };

/** argocd-cm */
export type ArgoConfigFact = ObjectFact & {
  kind: 'ConfigMap';
  cadence: Cadence;
  trackingMethod?: string;
  instanceLabelKey?: string;
  installationId?: string;
  ignores?: IgnoreRule[];
  /** Projects whose sync windows also apply to the projects that they select. */
  globalProjects?: { name: string; selector: Selector }[];
};

export type Controller = {
  /** It is Flux's, and not Argo CD's. */
  flux?: FluxController;
  desired: number;
  ready: number;
  selector: Record<string, string>;
  /** From flags and literal environment values, which override argocd-cm. */
  cadence: Cadence;
  majorVersion?: number;
  /** The workload is gone. Its fact stays, so that a deleted controller differs from a hosted one. */
  deleted?: true;
};

export type WorkloadFact = ObjectFact & {
  kind: WorkloadKind;
  /** Only the annotations by which managers claim an object. */
  annotations?: Record<string, string>;
  /** Set on an Argo CD application controller, and on Flux's controllers. */
  controller?: Controller;
  /** The product that it is a stock part of, such as `Argo CD` or `GKE`. */
  platform?: string;
  /** It has an owner reference, so it is not top-level. */
  owned?: true;
  /** Why its controller cannot roll it out. The type is `RolloutAborted` for an aborted Argo Rollout. */
  problem?: Condition;
  /** A Rollout's status is about an earlier version of its spec. */
  isOutdated?: true;
  editors?: Editor[];
};

/** Only Argo CD's controllers and unhealthy pods are kept. */
export type PodFact = ObjectFact & {
  kind: 'Pod';
  controller?: true;
  ready: boolean;
  readyChangedAt?: number;
  /** Why it is unhealthy, such as CrashLoopBackOff. */
  problem?: string;
  /** The workload that it belongs to, as `Kind/name`. */
  workload?: string;
  /** The Application that its labels name. */
  instance?: string;
};

/** A progressive sync in progress. The Applications are those that are not Healthy yet. */
export type ProgressiveSync = { step: string; current: string[]; waiting: string[]; changedAt?: number };

/** With neither `ready` nor `failure`, its controller has not reported on it yet. */
export type ApplicationSetFact = ObjectFact & {
  kind: 'ApplicationSet';
  /** That of its first Git generator. */
  repoURL?: string;
  /** That of its template, unless it depends on a parameter. */
  project?: string;
  subscribers?: Subscribed['subscribers'];
  subscriberTriggers?: Subscribed['subscriberTriggers'];
  ready?: true;
  failure?: Condition;
  outage?: Outage;
  progressiveSync?: ProgressiveSync;
};

export type NamespaceFact = ObjectFact & { kind: 'Namespace' };

/** Managers are the kinds that deploy from Git. The other kinds only add context to what these report. */
export const MANAGER_KINDS = ['Application', 'Kustomization', 'HelmRelease'] as const;
export type ManagerFact = ApplicationFact | FluxFact;

/** What the admission probe found. It has the name and uid of its Application. */
export type ProbeFact = ObjectFact & ProbeResult & { kind: 'AdmissionProbe' };

export type Fact =
  | ProbeFact
  | FluxFact
  | FluxSourceFact
  | ApplicationFact
  | ApplicationSetFact
  | ProjectFact
  | ArgoConfigFact
  | WorkloadFact
  | PodFact
  | NamespaceFact;
export type FactKind = Fact['kind'];
/** The kinds that are objects in the cluster. */
export type WatchedKind = Exclude<FactKind, 'AdmissionProbe'>;
export type FactOf<Kind extends FactKind> = Fact & { kind: Kind };

/**
 * A fact to store, or to remove when it is absent. A `quiet` one differs from the last only in `reconciledAt`, and one
 * that `isNewlyPolled` also in `isPolled`. Neither needs an evaluation of its own.
 */
export type FactWrite = { ref: string; fact?: Fact; quiet?: boolean; isNewlyPolled?: true };
/** An Application that Argo CD has compared again, with nothing else changed. */
export type Compared = { ref: string; reconciledAt: number };

export function isCompared(change: object): change is Compared {
  return 'reconciledAt' in change;
}

export function refOf({ namespace, name }: { namespace: string; name: string }): string {
  return `${namespace}/${name}`;
}

export function isWorkloadKind(kind: string): kind is WorkloadKind {
  return (WORKLOAD_KINDS as readonly string[]).includes(kind);
}

export function isWorkload(fact: Fact): fact is WorkloadFact {
  return isWorkloadKind(fact.kind);
}

export function isManagerKind(kind: string): kind is ManagerFact['kind'] {
  return (MANAGER_KINDS as readonly string[]).includes(kind);
}

export function isManager(fact: Fact): fact is ManagerFact {
  return isManagerKind(fact.kind);
}

/** The namespaces that an Application deploys to. */
export function namespacesOf({ destination, workloads = [] }: ApplicationFact): string[] {
  return [...new Set([destination.namespace ?? '', ...workloads.map((workload) => workload.split('/')[1] ?? '')])];
}

/** Only then can a failing pod explain its health. */
export function isUnhealthy({ health }: ApplicationFact): boolean {
  return health === 'Degraded' || health === 'Progressing';
}

/** The values by which a pod's instance label may name an Application. */
export function instanceLabelsOf({ namespace, name }: ApplicationFact): string[] {
  return [name, `${namespace}_${name}`];
}
