export const NAMESPACE = 'argocd';
const RESOURCE_KINDS = [
  ['apps', 'Deployment'],
  ['', 'Service'],
  ['', 'ConfigMap'],
  ['', 'ServiceAccount'],
  ['networking.k8s.io', 'Ingress'],
  ['policy', 'PodDisruptionBudget'],
] as const;
const RESOURCES = 24;
const LARGE_RESOURCES = 2100;
const HISTORY = 10;
export const PROJECTS = 50;
export const TEAMS = 200;
/** Argo CD's default period, with all of its default jitter. */
export const COMPARED_EVERY_MS = 180_000;
/** So few that an API server that cannot keep up slows the churn, and gets no backlog. */
export const CHURN_WRITERS = 4;
/** Driftbell parses an Application's first comparisons in full, so a row that measures a quiet fleet waits them out. */
export const WARM_UP_COMPARISONS = 2;

export type Sync = 'Synced' | 'OutOfSync';

export function nameOf(index: number): string {
  return `app-${String(index).padStart(5, '0')}`;
}

export function teamOf(index: number): string {
  return `team-${index % TEAMS}`;
}

export function applicationRef(index: number) {
  return {
    apiVersion: 'argoproj.io/v1alpha1',
    kind: 'Application',
    metadata: { name: nameOf(index), namespace: NAMESPACE },
  };
}

export function syncOf(index: number): Sync {
  return index % 20 === 7 ? 'OutOfSync' : 'Synced';
}

export function isDegraded(index: number): boolean {
  return index % 50 === 3;
}

export function isLarge(index: number): boolean {
  return index % 100 === 42;
}

export function timestamp(at: number): string {
  return new Date(at).toISOString().replace(/\.\d+Z$/, 'Z');
}

function revision(seed: number): string {
  return (seed * 2_654_435_761).toString(16).padStart(20, '0').repeat(2);
}

/**
 * An Application of about 15 KB as compact JSON, shaped as Argo CD writes it: resources, history and the last sync.
 * The fleet spans 20 destinations, 50 projects and 200 teams. One in 20 is out of sync, and one in 50 is degraded.
 */
export function fleetApplication(index: number, now: number, sync: string = syncOf(index), resourceCount = RESOURCES) {
  const name = nameOf(index);
  const namespace = `team-${index % PROJECTS}`;
  const deployedAt = timestamp(now - 86_400_000);
  const source = { repoURL: 'https://git.example.com/platform/apps.git', path: `apps/${name}`, targetRevision: 'main' };
  const destination = { server: `https://cluster-${index % 20}.example.com`, namespace };
  const resources = Array.from({ length: resourceCount }, (_, n) => {
    const [group, kind] = RESOURCE_KINDS[n % RESOURCE_KINDS.length]!;
    return {
      group,
      version: 'v1',
      kind,
      namespace,
      name: `${name}-component-${Math.floor(n / RESOURCE_KINDS.length)}`,
    };
  });
  return {
    apiVersion: 'argoproj.io/v1alpha1',
    kind: 'Application',
    metadata: {
      name,
      namespace: NAMESPACE,
      labels: { team: teamOf(index), 'app.kubernetes.io/part-of': 'fleet' },
      creationTimestamp: timestamp(now - 30 * 86_400_000),
      finalizers: ['resources-finalizer.argocd.argoproj.io'],
    },
    spec: { project: namespace, source, destination, syncPolicy: { automated: { prune: true, selfHeal: true } } },
    status: {
      controllerNamespace: NAMESPACE,
      reconciledAt: timestamp(now - (index % 120) * 1000),
      sourceType: 'Kustomize',
      sync: { status: sync, revision: revision(index), comparedTo: { source, destination } },
      health: { status: isDegraded(index) ? 'Degraded' : 'Healthy', lastTransitionTime: deployedAt },
      summary: { images: [`registry.example.com/${namespace}/${name}:1.${index % 100}.0`] },
      resources: resources.map((resource, n) => ({
        ...resource,
        status: n === 0 ? sync : 'Synced',
        health: { status: 'Healthy' },
      })),
      history: Array.from({ length: HISTORY }, (_, id) => ({
        id,
        revision: revision(index + HISTORY - 1 - id),
        source,
        deployStartedAt: deployedAt,
        deployedAt,
        initiatedBy: { automated: true },
      })),
      operationState: {
        phase: 'Succeeded',
        message: 'successfully synced (all tasks run)',
        startedAt: deployedAt,
        finishedAt: deployedAt,
        operation: { initiatedBy: { automated: true }, retry: { limit: 5 }, sync: { revision: revision(index) } },
        syncResult: {
          revision: revision(index),
          source,
          resources: resources.map((resource) => {
            const type = [resource.kind.toLowerCase(), resource.group].filter(Boolean).join('.');
            const message = `${type}/${resource.name} configured (server-side apply by argocd-controller)`;
            return { ...resource, status: 'Synced', hookPhase: 'Running', syncPhase: 'Sync', message };
          }),
        },
      },
    },
  };
}

/** The same, but one in 100 is near 1 MB. */
export function mixedApplication(index: number, now: number, sync: string) {
  return fleetApplication(index, now, sync, isLarge(index) ? LARGE_RESOURCES : RESOURCES);
}

export function indicesBelow(count: number): number[] {
  return Array.from({ length: count }, (_, index) => index);
}
