export const WORKLOAD_KINDS = ['Deployment', 'StatefulSet', 'DaemonSet', 'CronJob', 'Rollout'] as const;
export type WorkloadKind = (typeof WORKLOAD_KINDS)[number];

/** `busy` is a fault in the making, such as a rollout: it starts the clock, but has a timer of its own. */
export type Signal = 'bad' | 'busy' | 'clear' | 'unknown';

/** How a time is known: we saw it happen, the object dates it, or it was already so when we looked. */
export type Dating = 'watched' | 'dated' | 'seen';

export type Mark = [at: number, signal: Signal, dating: Dating];

/** The latest transitions of one signal, oldest first. It lets a worker that runs late reach the same result. */
export type Trail = Mark[];

export type Onset = { at: number; exact: boolean };

/** What the watcher remembers about an object, because the object itself does not say it. */
export type Stamps = {
  trails?: Partial<Record<string, Trail>>;
  /** When the last successful sync finished, to notice one that we did not watch. */
  syncedAt?: number;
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
  stamps?: Stamps;
};

export type Destination = { server?: string; name?: string; namespace?: string };

export type Condition = { type: string; message: string; since?: number };

export type Operation = { phase: string; startedAt?: number; finishedAt?: number; dryRun?: true };

export type ResourceRef = { group: string; kind: string; namespace: string; name: string };

export type ApplicationFact = ObjectFact & {
  kind: 'Application';
  project: string;
  destination: Destination;
  automated?: { prune: boolean; selfHeal: boolean };
  /** `driftbell.io/drift-for` */
  driftFor?: number;
  /** `argocd.argoproj.io/skip-reconcile` */
  paused?: true;
  sync: 'Synced' | 'OutOfSync' | 'Unknown';
  reconciledAt?: number;
  controllerNamespace?: string;
  conditions?: Condition[];
  operation?: Operation;
  /** The first of the resources that are out of sync, and how many there are. */
  drifted?: { total: number; first: ResourceRef[] };
  /** The workloads in `status.resources`, as `Kind/namespace/name`. Absent when the list cannot be relied on. */
  workloads?: string[];
};

export type ProjectFact = ObjectFact & { kind: 'AppProject'; driftFor?: number };

/** How often a controller compares, as far as one source says. */
export type Cadence = { period?: number; jitter?: number; hardPeriod?: number };

/** argocd-cm */
export type ArgoConfigFact = ObjectFact & {
  kind: 'ConfigMap';
  cadence: Cadence;
  trackingMethod?: string;
  instanceLabelKey?: string;
  installationId?: string;
};

export type Controller = {
  desired: number;
  ready: number;
  selector: Record<string, string>;
  /** Flags and literal environment values, which beat argocd-cm. */
  cadence: Cadence;
  majorVersion?: number;
  /** The workload is gone. Its fact stays, so that a deleted controller differs from a hosted one. */
  deleted?: true;
};

export type WorkloadFact = ObjectFact & {
  kind: WorkloadKind;
  /** Only the annotations by which managers claim an object. */
  annotations?: Record<string, string>;
  /** Set on an Argo CD application controller. */
  controller?: Controller;
  /** It has an owner reference, so it is not top-level. */
  owned?: true;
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
};

export type NamespaceFact = ObjectFact & { kind: 'Namespace' };

export type Fact = ApplicationFact | ProjectFact | ArgoConfigFact | WorkloadFact | PodFact | NamespaceFact;
export type FactKind = Fact['kind'];
export type FactOf<Kind extends FactKind> = Fact & { kind: Kind };

export function refOf({ namespace, name }: { namespace: string; name: string }): string {
  return `${namespace}/${name}`;
}

export function isWorkloadKind(kind: string): kind is WorkloadKind {
  return (WORKLOAD_KINDS as readonly string[]).includes(kind);
}

export function isWorkload(fact: Fact): fact is WorkloadFact {
  return isWorkloadKind(fact.kind);
}
