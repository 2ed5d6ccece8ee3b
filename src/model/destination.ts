import type { Destination } from './facts.ts';
import type { ClusterSettings } from './settings.ts';

export const LOCAL_DESTINATION = 'in-cluster';

const LOCAL_SERVER = /^([a-z]+:\/\/)?kubernetes(\.default(\.svc(\.[a-z0-9.-]+)?)?)?\.?(:\d+)?\/?$/i;

/** One spelling for each destination cluster, so that Applications can be grouped by it. */
export function destinationName({ server, name }: Destination): string {
  if (name) return name;
  if (!server) return '';
  if (LOCAL_SERVER.test(server)) return LOCAL_DESTINATION;
  return server.toLowerCase().replace(/(:443)?\/*$/, '');
}

/** What an Application in this cluster may call it. */
export function namesOf({ destinations }: ClusterSettings): string[] {
  return [LOCAL_DESTINATION, ...destinations.flatMap((server) => [server, destinationName({ server })])];
}
