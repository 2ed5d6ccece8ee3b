// Built-in objects as a list holds them: with no kind, and with fields in the order of Kubernetes' Go types.
// `<word>` is a gap that replay/template.ts fills.
import { managedBy } from './managed-fields.ts';

export const IMAGE = 'registry.example.com/<team>/<app>:1.42.0';
export const POD_PROBLEM = 'CrashLoopBackOff';
const SELECTOR = { 'app.kubernetes.io/instance': '<app>', 'app.kubernetes.io/name': '<app>' };
const LABELS = { ...SELECTOR, team: '<team>' };
const TOKEN = { name: 'kube-api-access-x7k2p', mountPath: '/var/run/secrets/kubernetes.io/serviceaccount' };

const CONTAINER = {
  name: 'app',
  image: IMAGE,
  ports: [{ name: 'http', containerPort: 8080, protocol: 'TCP' }],
  env: [
    { name: 'LOG_LEVEL', value: 'info' },
    { name: 'DATABASE_URL', valueFrom: { secretKeyRef: { name: '<app>', key: 'database-url' } } },
    { name: 'OTEL_EXPORTER_OTLP_ENDPOINT', value: 'http://collector.monitoring:4317' },
  ],
  resources: { limits: { memory: '512Mi' }, requests: { cpu: '100m', memory: '256Mi' } },
  readinessProbe: {
    httpGet: { path: '/ready', port: 'http', scheme: 'HTTP' },
    timeoutSeconds: 1,
    periodSeconds: 10,
    successThreshold: 1,
    failureThreshold: 3,
  },
  terminationMessagePath: '/dev/termination-log',
  terminationMessagePolicy: 'File',
  imagePullPolicy: 'IfNotPresent',
};

const POD_SPEC = {
  containers: [CONTAINER],
  restartPolicy: 'Always',
  terminationGracePeriodSeconds: 30,
  dnsPolicy: 'ClusterFirst',
  serviceAccountName: '<app>',
  serviceAccount: '<app>',
  securityContext: { runAsNonRoot: true },
  schedulerName: 'default-scheduler',
};

export function namespace(): object {
  const labels = { 'kubernetes.io/metadata.name': '<name>' };
  const managedFields = [managedBy('argocd-controller', 'v1', '<createdAt>', { metadata: { labels } })];
  const identity = { name: '<name>', uid: '<uid>', resourceVersion: '<version>', creationTimestamp: '<createdAt>' };
  return {
    metadata: { ...identity, labels, managedFields },
    spec: { finalizers: ['kubernetes'] },
    status: { phase: 'Active' },
  };
}

function deploymentStatus(isFailing: boolean): object {
  const times = { lastUpdateTime: '<changedAt>', lastTransitionTime: '<changedAt>' };
  const status = isFailing ? 'False' : 'True';
  const [available, progressing] = isFailing
    ? [
        { reason: 'MinimumReplicasUnavailable', message: 'Deployment does not have minimum availability.' },
        { reason: 'ProgressDeadlineExceeded', message: 'ReplicaSet "<app>-<hash>" has timed out progressing.' },
      ]
    : [
        { reason: 'MinimumReplicasAvailable', message: 'Deployment has minimum availability.' },
        { reason: 'NewReplicaSetAvailable', message: 'ReplicaSet "<app>-<hash>" has successfully progressed.' },
      ];
  return {
    observedGeneration: 10,
    replicas: '<#pods>',
    updatedReplicas: '<#pods>',
    ...(isFailing ? { unavailableReplicas: '<#pods>' } : { readyReplicas: '<#pods>', availableReplicas: '<#pods>' }),
    conditions: [
      { type: 'Available', status, ...times, ...available },
      { type: 'Progressing', status, ...times, ...progressing },
    ],
  };
}

export function deployment(isFailing: boolean): object {
  const tracking = { 'argocd.argoproj.io/tracking-id': '<app>:apps/Deployment:<namespace>/<app>' };
  const spec = {
    replicas: '<#pods>',
    selector: { matchLabels: SELECTOR },
    template: { metadata: { labels: LABELS }, spec: POD_SPEC },
    strategy: { type: 'RollingUpdate', rollingUpdate: { maxUnavailable: '25%', maxSurge: '25%' } },
    revisionHistoryLimit: 10,
    progressDeadlineSeconds: 600,
  };
  const name = { name: '<app>', namespace: '<namespace>' };
  const metadata = { annotations: tracking, labels: LABELS, ...name };
  const applied = { apiVersion: 'apps/v1', kind: 'Deployment', metadata, spec: { ...spec, replicas: undefined } };
  const annotations = {
    ...tracking,
    'deployment.kubernetes.io/revision': '10',
    'kubectl.kubernetes.io/last-applied-configuration': `${JSON.stringify(applied)}\n`,
  };
  const status = deploymentStatus(isFailing);
  return {
    metadata: {
      ...name,
      uid: '<uid>',
      resourceVersion: '<version>',
      generation: 10,
      creationTimestamp: '<createdAt>',
      labels: LABELS,
      annotations,
      managedFields: [
        managedBy('argocd-controller', 'apps/v1', '<createdAt>', { metadata: { annotations, labels: LABELS }, spec }),
        managedBy('kube-controller-manager', 'apps/v1', '<changedAt>', { status }, 'status'),
      ],
    },
    spec,
    status,
  };
}

function podStatus(isFailing: boolean): object {
  const containerID = 'containerd://<digest>';
  const condition = (type: string) => ({
    type,
    status: 'True',
    lastProbeTime: null,
    lastTransitionTime: '<createdAt>',
  });
  const unready = { status: 'False', reason: 'ContainersNotReady', message: 'containers with unready status: [app]' };
  const readiness = (type: string) => ({
    ...condition(type),
    lastTransitionTime: '<changedAt>',
    ...(isFailing && unready),
  });
  const waiting = {
    reason: POD_PROBLEM,
    message: 'back-off 40s restarting failed container=app pod=<name>_<namespace>(<uid>)',
  };
  const terminated = { exitCode: 1, reason: 'Error', startedAt: '<changedAt>', finishedAt: '<changedAt>', containerID };
  return {
    phase: 'Running',
    conditions: [
      ...['PodReadyToStartContainers', 'Initialized'].map(condition),
      ...['Ready', 'ContainersReady'].map(readiness),
      condition('PodScheduled'),
    ],
    hostIP: '10.0.12.34',
    hostIPs: [{ ip: '10.0.12.34' }],
    podIP: '10.244.56.78',
    podIPs: [{ ip: '10.244.56.78' }],
    startTime: '<createdAt>',
    containerStatuses: [
      {
        name: CONTAINER.name,
        state: isFailing ? { waiting } : { running: { startedAt: '<changedAt>' } },
        lastState: isFailing ? { terminated } : {},
        ready: !isFailing,
        restartCount: isFailing ? 3 : 0,
        image: IMAGE,
        imageID: 'registry.example.com/<team>/<app>@sha256:<digest>',
        containerID,
        started: !isFailing,
        allocatedResources: CONTAINER.resources.requests,
        resources: CONTAINER.resources,
        volumeMounts: [{ ...TOKEN, readOnly: true, recursiveReadOnly: 'Disabled' }],
      },
    ],
    qosClass: 'Burstable',
  };
}

/** With what admission and the scheduler add. */
function admittedSpec(): object {
  const sources = [
    { serviceAccountToken: { expirationSeconds: 3607, path: 'token' } },
    { configMap: { name: 'kube-root-ca.crt', items: [{ key: 'ca.crt', path: 'ca.crt' }] } },
    {
      downwardAPI: { items: [{ path: 'namespace', fieldRef: { apiVersion: 'v1', fieldPath: 'metadata.namespace' } }] },
    },
  ];
  const { name, image, ports, env, resources, ...container } = CONTAINER;
  const volumeMounts = [{ name: TOKEN.name, readOnly: true, mountPath: TOKEN.mountPath }];
  const { securityContext, schedulerName, ...spec } = POD_SPEC;
  return {
    volumes: [{ name: TOKEN.name, projected: { sources, defaultMode: 420 } }],
    ...spec,
    containers: [{ name, image, ports, env, resources, volumeMounts, ...container }],
    nodeName: 'node-<hash>',
    securityContext,
    schedulerName,
    tolerations: ['not-ready', 'unreachable'].map((taint) => ({
      key: `node.kubernetes.io/${taint}`,
      operator: 'Exists',
      effect: 'NoExecute',
      tolerationSeconds: 300,
    })),
    priority: 0,
    enableServiceLinks: true,
    preemptionPolicy: 'PreemptLowerPriority',
  };
}

export function pod(isFailing: boolean): object {
  const generateName = '<app>-<hash>-';
  const labels = { ...SELECTOR, 'pod-template-hash': '<hash>', team: '<team>' };
  const owner = { apiVersion: 'apps/v1', kind: 'ReplicaSet', name: '<app>-<hash>', uid: '<ownerUid>' };
  const ownerReferences = [{ ...owner, controller: true, blockOwnerDeletion: true }];
  const created = { metadata: { generateName, labels, ownerReferences }, spec: POD_SPEC };
  const status = podStatus(isFailing);
  return {
    metadata: {
      name: '<name>',
      generateName,
      namespace: '<namespace>',
      uid: '<uid>',
      resourceVersion: '<version>',
      generation: 1,
      creationTimestamp: '<createdAt>',
      labels,
      ownerReferences,
      managedFields: [
        managedBy('kube-controller-manager', 'v1', '<createdAt>', created),
        managedBy('kubelet', 'v1', '<changedAt>', { status }, 'status'),
      ],
    },
    spec: admittedSpec(),
    status,
  };
}
