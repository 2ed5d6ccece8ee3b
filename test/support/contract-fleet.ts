import { readFileSync } from 'node:fs';
import { parseAllDocuments } from 'yaml';
import { readWarnings } from '../../src/argocd/warning-text.ts';
import { applyFact } from '../../src/engine/engine.ts';
import { WATCHED_KINDS } from '../../src/kinds/index.ts';
import { REASONS } from '../../src/rules/registry.ts';
import { warningsAfter } from '../../src/watcher/probe/warnings.ts';
import * as fluxed from './flux.ts';
import { flux, sharedWarning, tracked } from './managers.ts';
import {
  application,
  appProject,
  argocdConfigMap,
  controllerPod,
  controllerStatefulSet,
  deployment,
  IN_CLUSTER,
  pod,
  timestamp,
} from './objects.ts';
import { MINUTE, START, timeline } from './timeline.ts';

const RECORDINGS = [
  'recorded/3.4.3/autosync-selfheal-off',
  'recorded/3.4.3/invalid-project',
  'recorded/3.4.3/prune-pending',
  'recorded/3.4.3/shared-resource',
  'recorded/3.4.3/sync-window-closed',
  'admission/policy-denied-final',
];

const GIT_DOWN =
  'Failed to load target state: failed to list refs: Get "https://git.example.com/apps.git/info/refs": dial tcp 10.0.0.7:443: i/o timeout';
const POLICY_WARNING = "Validation failed for ValidatingAdmissionPolicy 'tags' with binding 'tags': pin it";

const app = (name, options = {}) => application(name, { reconciledAt: START, ...options });
const three = (prefix) => [1, 2, 3].map((number) => `${prefix}-${number}`);
const within = (cluster, objects) => objects.map((object) => ({ ...object, cluster }));

export const namespace = (name) => ({ apiVersion: 'v1', kind: 'Namespace', metadata: { name } });

/** Each recording is a cluster of its own, as they share names. Its times are moved to the start of the timeline. */
function recorded(path) {
  const yaml = readFileSync(new URL(`../fixtures/${path}.yaml`, import.meta.url), 'utf8');
  const documents = parseAllDocuments(yaml.replaceAll(/\d{4}-\d\d-\d\dT[\d:]{8}Z/g, timestamp(START)));
  const items = documents.map((document) => document.toJS()).flatMap((each) => each.items ?? each);
  return within(
    path.split('/').at(-1),
    items.filter(({ kind }) => WATCHED_KINDS.includes(kind)),
  );
}

function busyCluster() {
  const destination = { server: IN_CLUSTER, namespace: 'shop' };
  const web = tracked(deployment('web'), 'degraded');
  const shared = tracked(deployment('shared'), 'left');
  const notReady = { type: 'Ready', status: 'False', reason: 'BuildFailed', message: 'kustomize build failed' };
  const gitDown = { conditions: [{ type: 'ComparisonError', message: GIT_DOWN }] };
  return [
    ...['argocd', 'shop', 'flux-system'].map(namespace),
    appProject(),
    argocdConfigMap({ 'resource.customizations.ignoreDifferences.all': 'jsonPointers: [/spec]' }),
    controllerStatefulSet({ replicas: 2, ready: 1 }),
    app('well'),
    app('drifted', { sync: 'OutOfSync' }),
    app('degraded', { health: 'Degraded', destination, manages: [web] }),
    app('paused', { annotations: { 'argocd.argoproj.io/skip-reconcile': 'true' } }),
    app('forgotten', { sync: 'OutOfSync' }),
    app('blinkered', { spec: { ignoreDifferences: [{ group: 'apps', kind: 'Deployment', jsonPointers: ['/spec'] }] } }),
    app('left', { destination, manages: [shared], status: sharedWarning(shared, 'left', 'right') }),
    app('right', { destination, manages: [shared], status: sharedWarning(shared, 'right', 'left') }),
    ...three('cut-off').map((name) => app(name, { sync: 'Unknown', status: gitDown })),
    ...three('warned').map((name) => app(name)),
    web,
    shared,
    pod('web-5d4f8c7b9-x2k4p', { waiting: 'CrashLoopBackOff', since: START }),
    deployment('by-hand'),
    deployment('chart', { annotations: { 'meta.helm.sh/release-name': 'chart' } }),
    tracked(deployment('orphan'), 'gone'),
    { ...flux('Kustomization', 'broken', []), status: { conditions: [notReady], inventory: { entries: [] } } },
    flux('HelmRelease', 'suspended', [], { suspend: true }),
  ];
}

function causesCluster() {
  const failing = (name) => ({
    conditions: [{ type: 'ComparisonError', message: `${name}: app path does not exist` }],
  });
  const argoproj = (kind, name, status, where = 'argocd') => ({
    apiVersion: 'argoproj.io/v1alpha1',
    kind,
    metadata: { name, namespace: where },
    spec: {},
    status,
  });
  const child = app('child', { health: 'Degraded' });
  const ownerReferences = [{ kind: 'ApplicationSet', name: 'stepwise' }];
  return [
    ...three('pathless').map((name) => app(name, { sync: 'Unknown', status: failing(name) })),
    child,
    app('parent', { health: 'Degraded', manages: [child] }),
    app('dry', { status: { sourceHydrator: { currentOperation: { phase: 'Failed', message: 'cannot push' } } } }),
    app('held', { sync: 'OutOfSync', ownerReferences }),
    argoproj('ApplicationSet', 'broken', { conditions: [{ type: 'ErrorOccurred', status: 'True', message: 'bad' }] }),
    argoproj('ApplicationSet', 'stepwise', {
      conditions: [{ type: 'RolloutProgressing', status: 'True' }],
      applicationStatus: [{ application: 'held', step: '1', status: 'Waiting' }],
    }),
    argoproj('Rollout', 'canary', { phase: 'Degraded', abort: true }, 'shop'),
  ];
}

function fluxCluster() {
  const { kustomization, helmRelease, source, controller, failed, progressing, waitingFor } = fluxed;
  const refused = 'authentication required';
  return [
    namespace('flux-system'),
    controller('kustomize-controller'),
    source('GitRepository', 'fleet', failed('GitOperationFailed', refused)),
    ...three('far').map((name) => fluxed.unreachable(name, 'far.example.com')),
    kustomization('on-old-content'),
    kustomization('without-artifact', fluxed.NO_ARTIFACT),
    kustomization('next-in-line', waitingFor('without-artifact')),
    ...three('hanging').map((name) => kustomization(name, progressing(), { sourceRef: undefined })),
    fluxed.drifted(helmRelease('edited')),
    deployment('apiserver', { namespace: 'openshift-apiserver' }),
  ];
}

/** Kubernetes objects, each with its `cluster`. To have the contract try a new rule in earnest, add its trouble here. */
export const FLEET = [
  ...within('busy', busyCluster()),
  ...within('causes', causesCluster()),
  ...within('stalled', [
    controllerStatefulSet({ ready: 0 }),
    controllerPod({ waiting: 'CrashLoopBackOff', since: START }),
    app('stranded', { sync: 'OutOfSync' }),
  ]),
  ...within('flux', fluxCluster()),
  ...within('flux-stalled', [
    fluxed.controller('helm-controller', { ready: 0 }),
    fluxed.helmRelease('stranded', fluxed.failed('UpgradeFailed', 'timed out')),
  ]),
  ...within('idle', [argocdConfigMap(), ...three('unread').map((name) => app(name))]),
  ...RECORDINGS.flatMap(recorded),
  // The object that the recording's two Applications share.
  ...within('shared-resource', [tracked(deployment('proxy', { namespace: 'storefront' }), 'edge')]),
].map((object) => ({ ...object, metadata: { uid: `uid-${object.metadata.name}`, ...object.metadata } }));

export const CLUSTERS: string[] = [...new Set(FLEET.map(({ cluster }) => cluster))];

function probe(engine, name) {
  const resource = { group: 'apps', kind: 'Deployment', namespace: name, name: 'web' };
  const drawn = readWarnings([POLICY_WARNING], deployment('web'), {});
  const warnings = warningsAfter([], resource, { drawn }, { now: START, confirmAfter: 0 });
  const subject = { kind: 'AdmissionProbe', cluster: 'busy', namespace: 'argocd', name, uid: `uid-${name}` } as const;
  const result = { probedAt: START, trigger: '', warnings, gaps: [] };
  applyFact(engine, 'busy', 'AdmissionProbe', `argocd/${name}`, { ...subject, ...result });
}

/**
 * The fleet, or some of its clusters, once its trouble has opened. Every timer is cut short, so that this holds for a
 * new reason too.
 */
export function troubledFleet(clusters = CLUSTERS) {
  const config = {
    clusters: clusters.map((name) => ({ name })),
    rules: Object.fromEntries(REASONS.map((reason) => [reason, { for: '1m' }])),
    admissionProbe: { enabled: true },
  };
  const t = timeline(
    config,
    FLEET.filter(({ cluster }) => clusters.includes(cluster)),
    { step: 5 * MINUTE },
  );
  const failure = { since: START, failures: 9, retryAt: START, error: 'refused', permanent: true } as const;
  t.engine().selfStatus = { since: START, receiverFailures: new Map([['console', failure]]) };
  t.engine().sharedInputs = undefined;
  if (clusters.includes('busy')) for (const name of three('warned')) probe(t.engine(), name);
  t.freeze('forgotten', 'paused', 'stranded', ...three('unread'));
  t.wait(45 * MINUTE);
  return t;
}
