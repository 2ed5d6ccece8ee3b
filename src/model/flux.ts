import { factAt, type Cluster } from './cluster.ts';
import { isFluxObjectKind, type FluxFailure, type FluxObjectFact } from './flux-facts.ts';

/** The label that gives a Flux object to one shard of its controller. */
export const SHARD_LABEL = 'sharding.fluxcd.io/key';

export function fluxKey({ kind, namespace, name }: Pick<FluxObjectFact, 'kind' | 'namespace' | 'name'>): string {
  return `${kind}/${namespace}/${name}`;
}

/** The last that was seen of the object, even if its watch has failed since. */
export function fluxObjectAt(cluster: Cluster, key: string): FluxObjectFact | undefined {
  const [kind = '', namespace = '', name = ''] = key.split('/', 3);
  return isFluxObjectKind(kind) ? factAt(cluster, kind, namespace, name) : undefined;
}

/** The error that stands, also while Flux is trying again. */
export function failureOf({ failure, history }: FluxObjectFact): FluxFailure | undefined {
  return failure ?? history?.lastFailure;
}

/** These mean that it waits for something else, which has its own alert if it is broken. */
export const WAITING_REASONS = ['DependencyNotReady', 'SourceNotReady', 'Progressing', 'ProgressingWithRetry'];
