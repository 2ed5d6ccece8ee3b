// Argo CD's own objects, as an API server serves them. `<word>` is a gap that replay/template.ts fills.
import { withSortedKeys } from '../../test/support/watch-lines.ts';
import { fleetApplication, NAMESPACE } from '../fleet.ts';
import { managedBy } from './managed-fields.ts';
import { IMAGE } from './workloads.ts';

const API_VERSION = 'argoproj.io/v1alpha1';
const IDENTITY = { namespace: NAMESPACE, uid: '<uid>', resourceVersion: '<version>', creationTimestamp: '<createdAt>' };

/** The plain fleet's Application, with one Deployment in its own cluster, and all that the API server adds. */
export function application(resourceCount: number, now: number): object {
  const plain = fleetApplication(0, now, '<sync>', resourceCount);
  const text = JSON.stringify(plain)
    .replace(/"kind":"Deployment"(,"namespace":"team-0","name":"app-00000-component-[1-9])/g, '"kind":"Secret"$1')
    .replaceAll('"group":"apps","version":"v1","kind":"Secret"', '"group":"","version":"v1","kind":"Secret"')
    .replaceAll('app-00000-component-0', '<name>')
    .replaceAll('app-00000', '<name>')
    .replaceAll('"namespace":"team-0"', '"namespace":"<destination>"')
    .replaceAll('"team-0"', '"<team>"')
    .replaceAll(plain.spec.destination.server, 'https://kubernetes.default.svc');
  const { metadata, spec, status: before } = JSON.parse(text) as typeof plain;
  const status = {
    ...before,
    reconciledAt: '<reconciledAt>',
    health: { status: '<health>', lastTransitionTime: '<changedAt>' },
    summary: { images: [IMAGE.replace('<app>', '<name>')] },
    // Argo CD 3 keeps each resource's health out of the Application.
    resourceHealthSource: 'appTree',
    resources: before.resources.map(({ health: _health, group, ...rest }) => ({ ...rest, group: group || undefined })),
  };
  const { labels, finalizers } = metadata;
  const managedFields = [
    managedBy('argocd-server', API_VERSION, '<createdAt>', { metadata: { labels, finalizers }, spec }),
    managedBy('argocd-application-controller', API_VERSION, '<reconciledAt>', { status }),
  ];
  return withSortedKeys({
    ...plain,
    metadata: { ...metadata, ...IDENTITY, generation: '<#generation>', managedFields },
    spec,
    status,
  });
}

export function project(): object {
  const spec = { sourceRepos: ['https://git.example.com/*'], destinations: [{ server: '*', namespace: '*' }] };
  const managedFields = [managedBy('argocd-server', API_VERSION, '<createdAt>', { spec })];
  const metadata = { name: '<name>', ...IDENTITY, generation: 1, managedFields };
  return withSortedKeys({ apiVersion: API_VERSION, kind: 'AppProject', metadata, spec });
}

export function configMap(): object {
  const data = { 'timeout.reconciliation': '120s', 'timeout.reconciliation.jitter': '60s' };
  const managedFields = [managedBy('kubectl-create', 'v1', '<createdAt>', { data })];
  return { metadata: { name: '<name>', ...IDENTITY, managedFields }, data };
}

export const CONTROLLER = 'argocd-application-controller';
const CONTROLLER_LABELS = { 'app.kubernetes.io/name': CONTROLLER };
const CONTROLLER_POD = { containers: [{ name: CONTROLLER, image: 'quay.io/argoproj/argocd:v3.1.9' }] };

/** Only what Driftbell reads, since a cluster has just one. */
export function controller(): object {
  const template = { metadata: { labels: CONTROLLER_LABELS }, spec: CONTROLLER_POD };
  return {
    metadata: { name: CONTROLLER, ...IDENTITY, labels: CONTROLLER_LABELS },
    spec: { replicas: 1, selector: { matchLabels: CONTROLLER_LABELS }, template },
    status: { replicas: 1, readyReplicas: 1 },
  };
}

export function controllerPod(): object {
  const ownerReferences = [{ apiVersion: 'apps/v1', kind: 'StatefulSet', name: CONTROLLER, controller: true }];
  return {
    metadata: { name: '<name>', ...IDENTITY, labels: CONTROLLER_LABELS, ownerReferences },
    spec: CONTROLLER_POD,
    status: { phase: 'Running', conditions: [{ type: 'Ready', status: 'True', lastTransitionTime: '<createdAt>' }] },
  };
}
