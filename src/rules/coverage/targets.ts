import { mayGoByBareName, unreadNamespace } from '../../kinds/manager.ts';
import { by, clustersAt, countUnder, factsOf, lookUp, type Cache, type Cluster } from '../../model/cluster.ts';
import { listedOn } from '../../model/destination.ts';
import {
  isManager,
  isWorkload,
  WORKLOAD_KINDS,
  type Fact,
  type ManagerFact,
  type WorkloadFact,
} from '../../model/facts.ts';
import { objectKey } from '../../model/resource.ts';
import type { Target } from '../rule.ts';

/** A target is a resource key. If the destination is not watched, this separator and the destination are appended. */
export const ELSEWHERE = ' on ';

function targetsOf(workloads: WorkloadFact[]): Target[] {
  return workloads.map((workload) => [workload.cluster, objectKey(workload)]);
}

/**
 * One unreadable list leaves a namespace in doubt, so only the first to appear and the last to go affect its workloads.
 */
function workloadsInDoubt(manager: ManagerFact, hub: Cluster, cluster: Cluster): WorkloadFact[] {
  const namespace = unreadNamespace(manager);
  if (namespace === undefined || countUnder(hub.index, by.unreadList(listedOn(manager), namespace)) > 1) return [];
  if (namespace !== '') return lookUp(cluster, by.workloadsIn(namespace));
  return WORKLOAD_KINDS.flatMap((kind) => [...factsOf(cluster, kind)]);
}

function claimants(manager: ManagerFact, hub: Cluster): WorkloadFact[] {
  const isBare = manager.kind === 'Application' && mayGoByBareName(manager);
  const names = [manager, ...(isBare ? [{ name: manager.name }] : [])];
  return names.flatMap((each) => lookUp<WorkloadFact>(hub, by.claiming(manager.kind, each)));
}

function targetsOnDestination(
  manager: ManagerFact,
  workloads: string[],
  warned: string[],
  hub: Cluster,
  cache: Cache,
): Target[] {
  if (workloads.length + warned.length === 0) return [];
  const destination = listedOn(manager);
  const clusters = clustersAt(destination, hub, cache);
  if (clusters.length === 0) return warned.map((resource) => [hub.name, resource + ELSEWHERE + destination]);
  return clusters.flatMap(({ name }) => [...workloads, ...warned].map((resource): Target => [name, resource]));
}

export function targets(fact: Fact, hub: Cluster, cache: Cache): Target[] {
  if (isWorkload(fact)) return targetsOf([fact]);
  if (fact.kind === 'Namespace') return targetsOf(lookUp(hub, by.workloadsIn(fact.name)));
  // A project can opt its Applications out.
  if (fact.kind === 'AppProject') return lookUp(hub, by.project(fact.name)).flatMap((app) => targets(app, hub, cache));
  if (!isManager(fact)) return [];
  return [
    ...targetsOnDestination(fact, fact.workloads ?? [], fact.history?.shared ?? [], hub, cache),
    ...targetsOf(claimants(fact, hub)),
    ...targetsOf(clustersAt(listedOn(fact), hub, cache).flatMap((cluster) => workloadsInDoubt(fact, hub, cluster))),
  ];
}

/** Everything that the rules read from a manager, except its resource list and its warnings. */
function inputsOf(manager: ManagerFact): string {
  const own = manager.kind === 'Application' && [
    manager.controllerNamespace,
    manager.sync === 'Unknown',
    manager.project,
  ];
  return JSON.stringify([listedOn(manager), unreadNamespace(manager), !manager.workloads, manager.optedOut, own]);
}

function changed(before: string[] = [], after: string[] = []): string[] {
  if (before.length === after.length && before.every((key, index) => key === after[index])) return [];
  const [was, is] = [new Set(before), new Set(after)];
  return [...before.filter((key) => !is.has(key)), ...after.filter((key) => !was.has(key))];
}

/** Managers change often but their lists seldom do, so only the entries that changed are evaluated again. */
export function targetsOfChange(before: Fact, after: Fact, hub: Cluster, cache: Cache): Target[] | undefined {
  if ((before.kind === 'Namespace' || before.kind === 'AppProject') && before.optedOut === after.optedOut) return [];
  if (!isManager(before) || !isManager(after) || inputsOf(before) !== inputsOf(after)) return undefined;
  const workloads = changed(before.workloads, after.workloads);
  const warned = [before, after].flatMap(({ history }) => history?.shared ?? []);
  // What a manager lists on an unknown destination decides whether a claim on it may be true.
  const isOnUnknownDestination = workloads.length > 0 && clustersAt(listedOn(after), hub, cache).length === 0;
  return [
    ...targetsOnDestination(after, workloads, warned, hub, cache),
    ...(isOnUnknownDestination ? targetsOf(claimants(after, hub)) : []),
  ];
}
