import type { KubeObject } from '../../scripts/rig/kube-client.ts';

const FLUX_API = { Kustomization: 'kustomize.toolkit.fluxcd.io/v1', HelmRelease: 'helm.toolkit.fluxcd.io/v2' };

function groupOf({ apiVersion }: KubeObject) {
  return apiVersion.split('/').toReversed()[1] ?? '';
}

export function marked(object: KubeObject, { labels = {}, annotations = {} }): KubeObject {
  const { metadata } = object;
  return {
    ...object,
    metadata: {
      ...metadata,
      labels: { ...metadata.labels, ...labels },
      annotations: { ...metadata.annotations, ...annotations },
    },
  };
}

/** With the tracking ID that an Application would give to `madeFor`. */
export function tracked(object: KubeObject, instance: string, madeFor = object) {
  const { namespace = 'shop', name } = madeFor.metadata;
  const id = `${instance}:${groupOf(madeFor)}/${madeFor.kind}:${namespace}/${name}`;
  return marked(object, { annotations: { 'argocd.argoproj.io/tracking-id': id } });
}

export function released(object: KubeObject, name: string) {
  return marked(object, {
    annotations: { 'meta.helm.sh/release-name': name, 'meta.helm.sh/release-namespace': 'shop' },
  });
}

export function fluxLabelled(object: KubeObject, kind: keyof typeof FLUX_API, name: string) {
  const [group] = FLUX_API[kind].split('/');
  return marked(object, { labels: { [`${group}/name`]: name, [`${group}/namespace`]: 'flux-system' } });
}

/** A Ready Flux object. Without `manages` it has no inventory. */
export function flux(kind: keyof typeof FLUX_API, name: string, manages?: KubeObject[], spec = {}): KubeObject {
  const entries = manages?.map((each) => ({
    id: [each.metadata.namespace ?? '', each.metadata.name.replaceAll(':', '__'), groupOf(each), each.kind].join('_'),
  }));
  return {
    apiVersion: FLUX_API[kind],
    kind,
    metadata: { name, namespace: 'flux-system' },
    spec,
    status: { conditions: [{ type: 'Ready', status: 'True' }], inventory: entries && { entries } },
  };
}

export function sharedWarning({ kind, metadata }: KubeObject, app: string, other: string) {
  const message = `${kind}/${metadata.name} is part of applications argocd/${app} and ${other}`;
  return { conditions: [{ type: 'SharedResourceWarning', message }] };
}
