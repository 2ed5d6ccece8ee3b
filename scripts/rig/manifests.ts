import type { KubeObject } from './kube-client.ts';

export const ARGOCD_NAMESPACE = 'argocd';
export const IN_CLUSTER = 'https://kubernetes.default.svc';

const PART_OF_ARGOCD = { 'app.kubernetes.io/part-of': 'argocd' };

export type Metadata = { namespace?: string; labels?: Record<string, string>; annotations?: Record<string, string> };

export type DeploymentOptions = Metadata & { replicas?: number; image?: string; ownerReferences?: object[] };

export function deployment(name: string, options: DeploymentOptions = {}): KubeObject {
  const { replicas = 1, image = `registry.example/${name}:1.0.0`, ...metadata } = options;
  return {
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata: { name, namespace: 'shop', ...metadata },
    spec: {
      replicas,
      selector: { matchLabels: { app: name } },
      template: { metadata: { labels: { app: name } }, spec: { containers: [{ name: 'main', image }] } },
    },
  };
}

export function appProject(name = 'default', options: Metadata & { spec?: object } = {}): KubeObject {
  const { spec, ...metadata } = options;
  return {
    apiVersion: 'argoproj.io/v1alpha1',
    kind: 'AppProject',
    metadata: { name, namespace: ARGOCD_NAMESPACE, ...metadata },
    spec: {
      sourceRepos: ['*'],
      destinations: [{ server: '*', namespace: '*' }],
      clusterResourceWhitelist: [{ group: '*', kind: '*' }],
      ...spec,
    },
  };
}

export function argocdConfigMap(data: Record<string, string> = {}, namespace = ARGOCD_NAMESPACE): KubeObject {
  const metadata = { name: 'argocd-cm', namespace, labels: PART_OF_ARGOCD };
  return { apiVersion: 'v1', kind: 'ConfigMap', metadata, data };
}

export function argocdSecret(secretKey: string): KubeObject {
  const metadata = { name: 'argocd-secret', namespace: ARGOCD_NAMESPACE, labels: PART_OF_ARGOCD };
  return { apiVersion: 'v1', kind: 'Secret', metadata, stringData: { 'server.secretkey': secretKey } };
}
