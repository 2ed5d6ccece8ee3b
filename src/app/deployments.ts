import { DAY } from '../lib/time.ts';
import { UserError } from '../lib/user-error.ts';
import { argocdUrlOf } from '../model/argocd.ts';
import { partOf, type Deployment } from '../model/deployment.ts';
import { asMatchable, matches } from '../model/match.ts';
import type { Matcher } from '../model/settings.ts';
import { deploymentsSince, readDeployments } from '../store/deployments.ts';
import { deploymentJson } from '../views/deployment-json.ts';
import type { App } from './app.ts';

const DEPLOYMENTS_LISTED_FOR = 7 * DAY;

const ONLY_OF_ISSUES = ['severity', 'reason', 'category'] as const;

/** `since` is a time. Those that began earlier and have changed since are listed too. `id` names one, of any age. */
type DeploymentQuery = { id?: string; match?: Matcher; since?: number };

export type DeploymentList = { deployments: Deployment[]; since: number; now: number };

/** The latest first. Each has only the Applications that match, so `progressOf` gives the state of that part. */
export async function listDeployments({ redis }: App, query: DeploymentQuery): Promise<DeploymentList> {
  const now = Date.now();
  const { id, match = {}, since = now - DEPLOYMENTS_LISTED_FOR } = query;
  const foreign = ONLY_OF_ISSUES.find((key) => match[key]);
  if (foreign)
    throw new UserError(`matcher: a deployment has no ${foreign}. Match on another key, such as team or name.`);
  const stored = id ? await readDeployments(redis, [id]) : await deploymentsSince(redis, since);
  const deployments = stored.flatMap((deployment) => {
    if (!deployment) return [];
    const applications = deployment.applications.filter((each) => matches(match, asMatchable(each)));
    return applications.length > 0 ? partOf(deployment, applications) : [];
  });
  return { deployments, since, now };
}

export type DeploymentsJson = { deployments: Record<string, unknown>[]; since: string };

/** What the command prints, and the API answers. */
export function deploymentsJson({ deployments, since }: DeploymentList, config: App['config']): DeploymentsJson {
  const argocdUrl = argocdUrlOf(config);
  return {
    deployments: deployments.map((each) => deploymentJson(each, argocdUrl)),
    since: new Date(since).toISOString(),
  };
}
