import type { Destination, ManagerFact } from './facts.ts';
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

/** What an Application anywhere may call a cluster. "The cluster I run in" is never a name for another. */
export function aliasesOf({ destinations }: ClusterSettings): string[] {
  const names = destinations.filter((server) => destinationName({ server }) !== LOCAL_DESTINATION);
  return [...new Set(names.flatMap((server) => [server, destinationName({ server })]))];
}

/** The cluster that a manager's list is about. Flux names a remote one only inside a Secret, so that one is blank. */
export function listedOn(manager: ManagerFact): string {
  if (manager.kind === 'Application') return manager.listedOn ?? destinationName(manager.destination);
  return manager.remote ? '' : LOCAL_DESTINATION;
}

/** What an Application in this cluster may call it. */
export function namesOf(cluster: ClusterSettings): string[] {
  return [LOCAL_DESTINATION, ...aliasesOf(cluster)];
}
