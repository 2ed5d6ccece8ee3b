import type { Cache } from '../model/cluster.ts';
import { applicationKey, type DeployedApplication, type DeploymentChange } from '../model/deployment.ts';
import { DEPLOYMENT_EVENTS, type DeploymentEvent } from '../model/deployment-route.ts';
import { asMatchable } from '../model/match.ts';
import { receiverNamed, type DeploymentRoute, type Settings } from '../model/settings.ts';
import { receiversFor } from '../model/teams.ts';
import { routesFor } from './routes.ts';
import { subscribersToDeployments } from './subscribers.ts';

type Context = { cache: Cache; settings: Settings };

type Asked = { name: string; on: DeploymentEvent[] };

type About = Pick<DeployedApplication, 'subject' | 'routingLabels' | 'cause'>;

/** The entries of `deployments` that an Application takes. */
export function deploymentRoutesFor(application: About, settings: Settings): DeploymentRoute[] {
  return routesFor(asMatchable(application), settings.deployments, settings);
}

function askedOf(application: About, context: Context): Asked[] {
  const { settings } = context;
  const routed = deploymentRoutesFor(application, settings).flatMap(({ to, on }) =>
    receiversFor(to, application.routingLabels.team, settings).map((name) => ({ name, on })),
  );
  return [...routed, ...subscribersToDeployments(application, context)];
}

/**
 * Gives each changed Application its receivers, and the deployment all of theirs. None is taken away. Receivers with
 * one address share a message, under the name of the first, which is also how a renamed receiver keeps its own.
 */
export function routeDeployment({ deployment, changed }: DeploymentChange, context: Context): DeploymentChange {
  const firstAt = new Map<string, string>();
  const receivers = new Set(deployment.receivers);
  function firstAtAddressOf(name: string): string {
    const address = receiverNamed(context.settings, name)?.address;
    if (address && !firstAt.has(address)) firstAt.set(address, name);
    return (address && firstAt.get(address)) ?? name;
  }
  for (const name of receivers) firstAtAddressOf(name);

  const routed = changed.map((application): DeployedApplication => {
    const events = new Map(Object.entries(application.receivers ?? {}));
    for (const { name, on } of askedOf(application, context)) {
      const first = firstAtAddressOf(name);
      const all = [...on, ...(events.get(first) ?? [])];
      events.set(
        first,
        DEPLOYMENT_EVENTS.filter((event) => all.includes(event)),
      );
      receivers.add(first);
    }
    return events.size > 0 ? { ...application, receivers: Object.fromEntries(events) } : application;
  });
  const byKey = new Map(routed.map((each) => [applicationKey(each.subject), each]));
  const applications = deployment.applications.map((each) => byKey.get(applicationKey(each.subject)) ?? each);
  return { deployment: { ...deployment, receivers: [...receivers], applications }, changed: routed };
}
