import type { Type } from './collection.ts';

/** The kinds that a cluster with only Argo CD has. */
export const TYPES = {
  applications: { apiVersion: 'argoproj.io/v1alpha1', kind: 'Application' },
  appprojects: { apiVersion: 'argoproj.io/v1alpha1', kind: 'AppProject' },
  configmaps: { apiVersion: 'v1', kind: 'ConfigMap' },
  namespaces: { apiVersion: 'v1', kind: 'Namespace' },
  pods: { apiVersion: 'v1', kind: 'Pod' },
  deployments: { apiVersion: 'apps/v1', kind: 'Deployment' },
  statefulsets: { apiVersion: 'apps/v1', kind: 'StatefulSet' },
  daemonsets: { apiVersion: 'apps/v1', kind: 'DaemonSet' },
  cronjobs: { apiVersion: 'batch/v1', kind: 'CronJob' },
} satisfies Record<string, Type>;

const API_VERSIONS = [...new Set(Object.values(TYPES).map(({ apiVersion }) => apiVersion))];

function groupOf(groupVersion: string): object {
  const [name, version] = groupVersion.split('/');
  return { name, versions: [{ groupVersion, version }], preferredVersion: { groupVersion, version } };
}

function resourceList(groupVersion: string): object {
  const resources = Object.entries(TYPES)
    .filter(([, { apiVersion }]) => apiVersion === groupVersion)
    .map(([name, { kind }]) => ({
      name,
      singularName: kind.toLowerCase(),
      namespaced: kind !== 'Namespace',
      kind,
      verbs: ['list', 'watch'],
    }));
  return { kind: 'APIResourceList', apiVersion: 'v1', groupVersion, resources };
}

const groups = API_VERSIONS.filter((apiVersion) => apiVersion !== 'v1').map(groupOf);

/** What discovery says of those kinds, by path. */
export const DISCOVERY = new Map<string, object>([
  ['/apis', { kind: 'APIGroupList', apiVersion: 'v1', groups }],
  ...API_VERSIONS.map((each) => [`${each === 'v1' ? '/api' : '/apis'}/${each}`, resourceList(each)] as const),
]);
