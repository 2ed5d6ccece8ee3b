import { accessToken, flag, mapping, text, webUrl } from '../lib/schema.ts';
import type { ArgoCdSettings } from '../model/argocd.ts';

const address = webUrl.transform((url) => url.replace(/\/$/, ''));

export const ArgoCdSection = mapping({
  url: address.optional(),
  token: accessToken.optional(),
  apiUrl: address.optional(),
  caFile: text.optional(),
  proxy: flag.optional(),
});

type Sections = { argocd: ArgoCdSettings; clusters: { argocd?: ArgoCdSettings }[] };

/** A cluster that gives another address has another Argo CD, which must not be sent the shared token. */
function argocdOf(own: ArgoCdSettings | undefined, shared: ArgoCdSettings): ArgoCdSettings {
  const isOther = (['url', 'apiUrl'] as const).some((key) => own?.[key] !== undefined && own[key] !== shared[key]);
  return isOther ? { ...own } : { ...shared, ...own };
}

export function* tokensWithoutAddress({ argocd, clusters }: Sections): Generator<[PropertyKey[], string]> {
  const message = "needs a url or an apiUrl beside it, to say where Argo CD's API is";
  const isLost = ({ token, url, apiUrl }: ArgoCdSettings): boolean => token !== undefined && !(apiUrl ?? url);
  if (isLost(argocd)) yield [['argocd', 'token'], message];
  for (const [index, cluster] of clusters.entries())
    if (cluster.argocd?.token && isLost(argocdOf(cluster.argocd, argocd)))
      yield [['clusters', index, 'argocd', 'token'], message];
}

/** Gives each cluster the settings that hold for it. */
export function withArgoCd<Cluster extends Sections['clusters'][number]>(
  clusters: Cluster[],
  shared: ArgoCdSettings,
): Cluster[] {
  return clusters.map((cluster) => {
    const argocd = argocdOf(cluster.argocd, shared);
    return Object.keys(argocd).length > 0 ? { ...cluster, argocd } : cluster;
  });
}
