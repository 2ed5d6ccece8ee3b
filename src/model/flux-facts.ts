import type { Condition, Fact, ObjectFact } from './facts.ts';

export type FluxControllerName = 'source-controller' | 'kustomize-controller' | 'helm-controller';

/** Which objects one of Flux's controllers reconciles. With no `shards` that is all, and '' is those with no shard. */
export type FluxController = {
  name: FluxControllerName;
  shards?: string[];
  ownNamespaceOnly?: true;
  /** When its Deployment stopped being available. */
  unavailableSince?: number;
};

export type FluxKind = 'Kustomization' | 'HelmRelease';

export const FLUX_SOURCE_KINDS = ['GitRepository', 'OCIRepository', 'HelmRepository', 'Bucket', 'HelmChart'] as const;
export type FluxSourceKind = (typeof FLUX_SOURCE_KINDS)[number];

/** What a Flux object's error says that it is waiting for. The objects are Flux's or workloads, as `Kind/namespace/name`. */
export type FluxWait = { on: 'source' | 'dependency' | 'health'; objects: string[] };

/** `host` is the server that a source could not reach. */
export type FluxFailure = Condition & { wait?: FluxWait; host?: string };

/** One of `ready`, `failure` and `progress` is set. */
export type FluxStatus = {
  paused?: true;
  ready?: true;
  failure?: FluxFailure;
  /** Ready is `Unknown`, or is about an `Outdated` spec, or has `Never` been set. `timeout` is the spec's. */
  progress?: { type: 'Unknown' | 'Outdated' | 'Never'; message?: string; since?: number; timeout?: number };
  /** When Flux last changed Ready. */
  reportedAt?: number;
  revision?: string;
  /** The sources that it fetches from, nearest first, as `Kind/namespace/name`. */
  sources?: string[];
  /** The Flux objects whose health it checks. */
  healthChecks?: string[];
};

/** `url` has no credentials. */
export type FluxSourceFact = ObjectFact & FluxStatus & { kind: FluxSourceKind; url?: string };

export type FluxFact = ObjectFact &
  FluxStatus & {
    kind: FluxKind;
    /** Set on a HelmRelease with drift detection. `isCorrected` means that Flux is told to undo drift. */
    drift?: { state: 'none' | 'unknown' | 'drifted'; message?: string; since?: number; isCorrected?: true };
    /** It applies to another cluster, through `spec.kubeConfig`. */
    remote?: true;
    targetNamespace?: string;
    /** The workloads in its inventory, as `Kind/namespace/name`. Absent when it has none that can be relied on. */
    workloads?: string[];
  };

export type FluxObjectFact = FluxFact | FluxSourceFact;

export function isFlux(fact: Fact): fact is FluxFact {
  return fact.kind === 'Kustomization' || fact.kind === 'HelmRelease';
}

function isFluxSourceKind(kind: string): kind is FluxSourceKind {
  return (FLUX_SOURCE_KINDS as readonly string[]).includes(kind);
}

export function isFluxObjectKind(kind: string): kind is FluxObjectFact['kind'] {
  return kind === 'Kustomization' || kind === 'HelmRelease' || isFluxSourceKind(kind);
}

export function isFluxObject(fact: Fact): fact is FluxObjectFact {
  return isFluxObjectKind(fact.kind);
}
