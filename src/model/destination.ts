import type { Destination, ManagerFact } from './facts.ts';
import type { ClusterSettings } from './settings.ts';

export const LOCAL_DESTINATION = 'in-cluster';

const LOCAL_SERVER = /^([a-z]+:\/\/)?kubernetes(\.default(\.svc(\.[a-z0-9.-]+)?)?)?\.?(:\d+)?\/?$/i;

/** One spelling for each destination cluster, so that Applications can be grouped by it. */
export function destinationName({ server, name }: Destination): string {
  if (name) return name;
  if (!server) return '';
  if (LOCAL_SERVER.test(server)) return LOCAL_DESTINATION;
  return server
    .toLowerCase()
    .replace(/(?<!\/)\/+$/, '')
    .replace(/:443$/, '');
}

/** The names by which an Application in any cluster may refer to this one. `in-cluster` is left out: it is relative. */
export function aliasesOf({ destinations }: ClusterSettings): string[] {
  const names = destinations.filter((server) => destinationName({ server }) !== LOCAL_DESTINATION);
  return [...new Set(names.flatMap((server) => [server, destinationName({ server })]))];
}

/**
 * The destination of the resources that a manager lists. Blank for a remote Flux cluster, which only a Secret names.
 */
export function listedOn(manager: ManagerFact): string {
  if (manager.kind === 'Application') return manager.listedOn ?? destinationName(manager.destination);
  return manager.remote ? '' : LOCAL_DESTINATION;
}

/** The names by which an Application in this cluster may refer to it. */
export function namesOf(cluster: ClusterSettings): string[] {
  return [LOCAL_DESTINATION, ...aliasesOf(cluster)];
}
