import { hash } from 'node:crypto';
import { repositoryName } from '../argocd/sources.ts';
import { memoized } from '../lib/memo.ts';
import type { Cluster } from '../model/cluster.ts';
import { DEPLOYMENT_ID_PREFIX, type Deployment } from '../model/deployment.ts';
import { isFlux, type FluxFact, type FluxSourceFact } from '../model/flux-facts.ts';
import { objectsAt } from '../rules/flux/relations.ts';

export type Origin = Pick<Deployment, 'repoURL' | 'chart' | 'revision'>;

/** GitHub, GitLab, Azure DevOps and Bitbucket give SSH another host or path than HTTPS. */
const spelling = memoized(
  (url) => ({
    name: repositoryName(url)
      .toLowerCase()
      .replace(/^(?:ssh|altssh|www)\./, '')
      .replace(/^([^/]+)\/(?:v3|scm)\//, '$1/')
      .replace('/_git/', '/')
      .replace(/\.git$/, ''),
  }),
  10_000,
);

/** The same for every spelling of a repository or a chart. An OCI chart's name may be in its URL, or beside it. */
export function repositoryKey({ repoURL = '', chart }: Pick<Origin, 'repoURL' | 'chart'>): string {
  const { name } = spelling(repoURL);
  return chart === undefined || name.endsWith(`/${chart}`) ? name : `${name}/${chart}`;
}

export function originKey(origin: Origin): string {
  return `${repositoryKey(origin)} ${origin.revision}`;
}

/** Made only from what the watcher recorded, so any worker gives a deployment the same id. */
export function deploymentId(origin: Origin, seenAt: number): string {
  return `${DEPLOYMENT_ID_PREFIX}${hash('sha1', originKey(origin)).slice(0, 16)}@${seenAt.toString(36)}`;
}

/** What it fetches from, nearest first. */
export function fluxSourcesOf(object: FluxFact, cluster: Cluster): FluxSourceFact[] {
  const direct = objectsAt(cluster, object.sources);
  const behindChart = direct.flatMap(({ kind, sources }) => (kind === 'HelmChart' ? objectsAt(cluster, sources) : []));
  return [...direct, ...behindChart].filter((each): each is FluxSourceFact => !isFlux(each));
}

export function fluxRepoURL(object: FluxFact, cluster: Cluster): string | undefined {
  return fluxSourcesOf(object, cluster).find(({ url }) => url)?.url;
}
