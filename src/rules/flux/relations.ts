import { by, lookUp, type Cluster } from '../../model/cluster.ts';
import type { WorkloadFact } from '../../model/facts.ts';
import { isFlux, type FluxFact, type FluxObjectFact } from '../../model/flux-facts.ts';
import { failureOf, fluxKey, fluxObjectAt } from '../../model/flux.ts';
import { objectKey } from '../../model/resource.ts';

// How Flux objects depend on each other. Any of these relations can form a circle.

/** Each object that is reached by following `next`, once, nearest first. */
function reachedFrom(start: FluxObjectFact, next: (object: FluxObjectFact) => FluxObjectFact[]): FluxObjectFact[] {
  const reached = new Map([[fluxKey(start), start]]);
  for (const object of reached.values()) for (const each of next(object)) reached.set(fluxKey(each), each);
  return [...reached.values()].slice(1);
}

export function objectsAt(cluster: Cluster, keys: string[] = []): FluxObjectFact[] {
  return keys.flatMap((key) => fluxObjectAt(cluster, key) ?? []);
}

/** What fetches from, waits for or checks the health of an object. */
export function dependantsOf(object: FluxObjectFact, cluster: Cluster): FluxObjectFact[] {
  return lookUp(cluster, by.dependingOn(fluxKey(object)));
}

/** What has failed a health check on one of these workloads. */
export function waitersFor(workloads: WorkloadFact[], cluster: Cluster): FluxObjectFact[] {
  return workloads.flatMap((workload) => lookUp<FluxObjectFact>(cluster, by.dependingOn(objectKey(workload))));
}

/** All that it fetches from, such as a HelmChart and that chart's HelmRepository. */
export function sourcesOf(object: FluxObjectFact, cluster: Cluster): FluxObjectFact[] {
  return reachedFrom(object, ({ sources }) => objectsAt(cluster, sources));
}

/** The Kustomizations and HelmReleases that fetch from a source, directly or through other sources. */
export function usersOf(source: FluxObjectFact, cluster: Cluster): FluxFact[] {
  const direct = (object: FluxObjectFact): FluxObjectFact[] =>
    isFlux(object) ? [] : dependantsOf(object, cluster).filter(({ sources }) => sources?.includes(fluxKey(object)));
  return reachedFrom(source, direct).filter(isFlux);
}

/** No circle that people write is longer, and this bounds the work on a long chain. */
const LONGEST_CIRCLE = 20;

/** The others in a circle of objects that wait for each other, in order. Empty if the object is in none. */
export function circleOf(object: FluxObjectFact, cluster: Cluster): FluxObjectFact[] {
  const others: FluxObjectFact[] = [];
  for (let last = object; others.length < LONGEST_CIRCLE; others.push(last)) {
    const awaited = failureOf(last)?.wait?.objects;
    if (awaited?.includes(fluxKey(object))) return others;
    const next = objectsAt(cluster, awaited).find((each) => failureOf(each)?.wait);
    if (!next) break;
    last = next;
  }
  return [];
}
