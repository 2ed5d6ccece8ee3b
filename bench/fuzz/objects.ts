import { KINDS, WATCHED_KINDS } from '../../src/kinds/index.ts';
import type { WatchedKind } from '../../src/model/facts.ts';

export const NOW = Date.parse('2026-03-02T09:00:00Z');

const THEN = '2026-03-02T08:50:00Z';
const URL = 'https://git.example.com/apps.git';
const RESOURCE = { group: 'apps', kind: 'Deployment', namespace: 'shop', name: 'web' };
const DESTINATION = { server: 'https://kubernetes.default.svc', namespace: 'shop' };
const ANNOTATIONS = {
  'driftbell.io/drift-for': '1m',
  'notifications.argoproj.io/subscribe.on-sync-failed.slack': 'shop',
  'notifications.argoproj.io/subscriptions': '- destinations: [{ service: slack, recipients: [shop] }]',
};

function condition(type: string, status: string, reason: string, message = 'it failed'): object {
  return { type, status, reason, message, lastTransitionTime: THEN };
}

const APPLICATION = {
  metadata: { annotations: ANNOTATIONS },
  spec: {
    project: 'shop',
    destination: DESTINATION,
    source: {
      repoURL: URL,
      path: 'shop',
      targetRevision: 'main',
      helm: { values: 'password: x7Kq2', parameters: [{ name: 'token', value: 'y8Lr3' }] },
      kustomize: { patches: [{ patch: '- op: add' }] },
    },
    syncPolicy: { automated: { selfHeal: true } },
    ignoreDifferences: [{ ...RESOURCE, jsonPointers: ['/spec'], jqPathExpressions: ['.spec'] }],
  },
  status: {
    sync: { status: 'OutOfSync', revision: 'c315cf7' },
    health: { status: 'Degraded', lastTransitionTime: THEN },
    reconciledAt: THEN,
    controllerNamespace: 'shop',
    resources: [{ ...RESOURCE, status: 'OutOfSync', health: { status: 'Degraded', message: 'it failed' } }],
    conditions: [
      { type: 'ComparisonError', message: 'it failed', lastTransitionTime: THEN },
      { type: 'SharedResourceWarning', message: 'Deployment/web is part of applications shop and other' },
    ],
    operationState: {
      phase: 'Failed',
      message: 'one or more synchronization tasks are not valid',
      startedAt: THEN,
      finishedAt: THEN,
      syncResult: { revision: 'c315cf7', resources: [{ ...RESOURCE, status: 'SyncFailed', message: 'it failed' }] },
    },
    sourceHydrator: { currentOperation: { phase: 'Failed', message: 'it failed', finishedAt: THEN } },
  },
};

const CONTROLLER_LABELS = { 'app.kubernetes.io/name': 'argocd-application-controller' };

const WORKLOAD = {
  metadata: {
    labels: { ...CONTROLLER_LABELS, 'app.kubernetes.io/instance': 'shop' },
    annotations: { 'argocd.argoproj.io/tracking-id': 'shop:apps/Deployment:shop/shop' },
  },
  spec: { replicas: 1, template: { spec: { containers: [{ image: 'argocd:v3.4.3', args: ['--app-resync=60'] }] } } },
  status: {
    phase: 'Degraded',
    message: 'it failed',
    conditions: [condition('ReplicaFailure', 'True', 'FailedCreate')],
  },
};

const FLUX = {
  spec: { url: URL, timeout: '1m', sourceRef: { kind: 'GitRepository', name: 'shop' }, dependsOn: [{ name: 'shop' }] },
  status: {
    lastAttemptedRevision: 'main@sha1:c315cf7',
    inventory: { entries: [{ id: 'shop_web_apps_Deployment' }] },
    conditions: [condition('Ready', 'False', 'BuildFailed'), condition('Drifted', 'True', 'DriftDetected')],
  },
};

const WINDOW = {
  kind: 'deny',
  schedule: '0 8 * * *',
  duration: '2h',
  timeZone: 'Europe/Berlin',
  applications: ['s*p'],
};

const PARTS: Partial<Record<WatchedKind, { metadata?: object; [part: string]: unknown }>> = {
  Application: APPLICATION,
  AppProject: { metadata: { annotations: ANNOTATIONS }, spec: { syncWindows: [WINDOW] } },
  ConfigMap: {
    metadata: { name: 'argocd-cm' },
    data: {
      'timeout.reconciliation': '60s',
      'application.instanceLabelKey': 'app',
      'resource.customizations': 'apps/Deployment: { ignoreDifferences: "jsonPointers: [/spec]" }',
      'resource.customizations.ignoreDifferences.all': 'jsonPointers: [/spec]',
      globalProjects: '- projectName: shop',
    },
  },
  Pod: {
    metadata: { labels: CONTROLLER_LABELS, ownerReferences: [{ kind: 'Job', name: 'web-1', controller: true }] },
    status: { phase: 'Running', containerStatuses: [{ state: { waiting: { reason: 'CrashLoopBackOff' } } }] },
  },
  Namespace: { metadata: { namespace: undefined } },
  ApplicationSet: {
    spec: { generators: [{ git: { repoURL: URL } }], template: { spec: { project: 'shop' } } },
    status: {
      conditions: [condition('ErrorOccurred', 'True', 'Failed'), condition('RolloutProgressing', 'True', 'Modified')],
      applicationStatus: [{ application: 'shop', status: 'Waiting', step: '1', lastTransitionTime: THEN }],
    },
  },
};

/** An object of every watched kind, each in trouble, so that every rule has something to say. */
export const SAMPLES = new Map(
  WATCHED_KINDS.map((kind) => {
    const { metadata, ...parts } =
      PARTS[kind] ?? ((KINDS[kind].apiVersion.includes('fluxcd') ? FLUX : WORKLOAD) as typeof WORKLOAD);
    const named = { name: 'shop', namespace: 'shop', uid: kind, creationTimestamp: THEN, ...metadata };
    return [kind, { apiVersion: KINDS[kind].apiVersion, kind, metadata: named, ...parts }];
  }),
);

/** The path of every value in an object, lists and mappings included. */
export function pathsIn(value: unknown): string[][] {
  if (typeof value !== 'object' || value === null) return [];
  return Object.entries(value).flatMap(([key, inner]) => [[key], ...pathsIn(inner).map((path) => [key, ...path])]);
}

export function withValueAt(object: unknown, [key, ...rest]: string[], value: unknown): unknown {
  if (key === undefined) return value;
  const inner = withValueAt((object as Record<string, unknown>)[key], rest, value);
  return Array.isArray(object) ? object.with(Number(key), inner) : { ...(object as object), [key]: inner };
}
