import type { KubeObject } from '../../scripts/rig/kube-client.ts';
import { ARGOCD_NAMESPACE, IN_CLUSTER, type Metadata } from '../../scripts/rig/manifests.ts';

export { appProject, argocdConfigMap, deployment, IN_CLUSTER } from '../../scripts/rig/manifests.ts';

const REVISION = 'c315cf7cabceaeaaf68afd82c1e88dce2316eb58';
const CONTROLLER = 'argocd-application-controller';
const CONTROLLER_LABELS = { 'app.kubernetes.io/name': CONTROLLER };

/** As Kubernetes writes it, in whole seconds. */
export function timestamp(at: number = Date.now()) {
  return new Date(at).toISOString().replace(/\.\d+Z$/, 'Z');
}

type ApplicationOptions = Metadata & {
  sync?: 'Synced' | 'OutOfSync' | 'Unknown';
  health?: string;
  /** Absent means manual sync. */
  automated?: { enabled?: boolean; selfHeal?: boolean; prune?: boolean };
  /** Null means never reconciled. */
  reconciledAt?: number | null;
  project?: string;
  destination?: { server?: string; name?: string; namespace?: string };
  /** The objects that `status.resources` lists. */
  manages?: KubeObject[];
  /** These two replace top-level fields. */
  spec?: object;
  status?: object;
};

/** By default it is Synced, Healthy, synced by hand and reconciled just now. */
export function application(name: string, options: ApplicationOptions = {}): KubeObject {
  const {
    sync = 'Synced',
    health = 'Healthy',
    automated,
    reconciledAt = Date.now(),
    project = 'default',
    destination = { server: IN_CLUSTER, namespace: name },
    manages = [],
    spec,
    status,
    ...metadata
  } = options;
  return {
    apiVersion: 'argoproj.io/v1alpha1',
    kind: 'Application',
    metadata: { name, namespace: ARGOCD_NAMESPACE, ...metadata },
    spec: {
      project,
      destination,
      source: { repoURL: 'https://git.example.com/apps.git', path: name, targetRevision: 'main' },
      ...(automated && { syncPolicy: { automated } }),
      ...spec,
    },
    status: {
      controllerNamespace: metadata.namespace ?? ARGOCD_NAMESPACE,
      sync: { status: sync, revision: REVISION },
      health: { status: health },
      ...(reconciledAt !== null && { reconciledAt: timestamp(reconciledAt) }),
      resources: manages.map((object) => resourceEntry(object, sync)),
      ...status,
    },
  };
}

function resourceEntry({ apiVersion, kind, metadata }: KubeObject, status: string) {
  const [version, group] = apiVersion.split('/').toReversed();
  return { group, version, kind, namespace: metadata.namespace, name: metadata.name, status };
}

/** Argo CD's controller, labelled as upstream's manifests label it. */
export function controllerStatefulSet(options: Metadata & { replicas?: number; ready?: number } = {}): KubeObject {
  const { replicas = 1, ready = replicas, ...metadata } = options;
  const labels = {
    ...CONTROLLER_LABELS,
    'app.kubernetes.io/component': 'application-controller',
    'app.kubernetes.io/part-of': 'argocd',
  };
  return {
    apiVersion: 'apps/v1',
    kind: 'StatefulSet',
    metadata: { name: CONTROLLER, namespace: ARGOCD_NAMESPACE, labels, ...metadata },
    spec: {
      replicas,
      serviceName: CONTROLLER,
      selector: { matchLabels: CONTROLLER_LABELS },
      template: {
        metadata: { labels: CONTROLLER_LABELS },
        spec: { containers: [{ name: CONTROLLER, image: 'registry.example/argocd:v3.4.3' }] },
      },
    },
    status: { replicas, readyReplicas: ready, availableReplicas: ready },
  };
}

type PodState = {
  ready?: boolean;
  /** Such as CrashLoopBackOff. It makes the pod unready. */
  waiting?: string;
  /** When readiness last changed. */
  since?: number;
};

/** What a kubelet would report. */
function podStatus({ waiting, ready = !waiting, since = Date.now() }: PodState = {}) {
  // Null, so that a merge patch drops the other state.
  const state = {
    running: waiting ? null : { startedAt: timestamp(since) },
    waiting: waiting ? { reason: waiting } : null,
  };
  return {
    phase: 'Running',
    conditions: [{ type: 'Ready', status: ready ? 'True' : 'False', lastTransitionTime: timestamp(since) }],
    containerStatuses: [
      { name: 'main', image: 'registry.example/main:1.0.0', imageID: '', ready, restartCount: waiting ? 5 : 0, state },
    ],
  };
}

/** `owner` is an object as the API server returned it, with its uid. */
type PodOptions = Metadata & PodState & { owner?: KubeObject };

export function pod(name: string, options: PodOptions = {}): KubeObject {
  const { ready, waiting, since, owner, ...metadata } = options;
  return {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { name, namespace: 'shop', ...(owner && { ownerReferences: [referenceTo(owner)] }), ...metadata },
    spec: { containers: [{ name: 'main', image: 'registry.example/main:1.0.0' }] },
    status: podStatus({ ready, waiting, since }),
  };
}

export function controllerPod(options: PodOptions & { ordinal?: number } = {}): KubeObject {
  const { ordinal = 0, ...rest } = options;
  return pod(`${CONTROLLER}-${ordinal}`, { namespace: ARGOCD_NAMESPACE, labels: CONTROLLER_LABELS, ...rest });
}

export function referenceTo({ apiVersion, kind, metadata }: KubeObject) {
  return { apiVersion, kind, name: metadata.name, uid: metadata.uid, controller: true };
}
