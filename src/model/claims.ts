import type { ResourceRef } from './facts.ts';
import type { FluxKind } from './flux-facts.ts';

// What an object's own metadata says about who manages it.

export const TRACKING_ID = 'argocd.argoproj.io/tracking-id';
export const INSTALLATION_ID = 'argocd.argoproj.io/installation-id';
export const DEFAULT_INSTANCE_LABEL = 'app.kubernetes.io/instance';
/** The label that Argo CD's Helm chart configures. */
export const CHART_INSTANCE_LABEL = 'argocd.argoproj.io/instance';
export const HELM_RELEASE = 'meta.helm.sh/release-name';
export const HELM_NAMESPACE = 'meta.helm.sh/release-namespace';

export type Marks = { labels?: Record<string, string>; annotations?: Record<string, string> };

/** `namespace` is absent when the name is bare, which means the namespace of the Application's controller. */
export type InstanceName = { namespace?: string; name: string };

export type TrackingId = { instance: InstanceName; madeFor: ResourceRef };

export type FluxClaim = { kind: FluxKind; namespace: string; name: string };

const FLUX_LABELS: [FluxKind, name: string, namespace: string][] = [
  ['HelmRelease', 'helm.toolkit.fluxcd.io/name', 'helm.toolkit.fluxcd.io/namespace'],
  ['Kustomization', 'kustomize.toolkit.fluxcd.io/name', 'kustomize.toolkit.fluxcd.io/namespace'],
];

/** `name` or `namespace_name` */
function parseInstance(written: string): InstanceName | undefined {
  const [, namespace, name] = /^(?:([^_]+)_)?([^_]+)$/.exec(written) ?? [];
  return name === undefined ? undefined : { namespace, name };
}

/** `instance:group/kind:namespace/name`, where the name may hold colons. */
export function trackingIdOf({ annotations }: Marks): TrackingId | undefined {
  const parts = /^([^:]+):([^:/]*)\/([^:/]+):([^/]*)\/([^/]+)$/.exec(annotations?.[TRACKING_ID] ?? '');
  if (!parts) return undefined;
  const [, written = '', group = '', kind = '', namespace = '', name = ''] = parts;
  const instance = parseInstance(written);
  return instance && { instance, madeFor: { group, kind, namespace, name } };
}

export function fluxClaimsOf({ labels }: Marks): FluxClaim[] {
  return FLUX_LABELS.flatMap(([kind, nameLabel, namespaceLabel]) => {
    const [name, namespace] = [labels?.[nameLabel], labels?.[namespaceLabel]];
    return name && namespace ? [{ kind, namespace, name }] : [];
  });
}
