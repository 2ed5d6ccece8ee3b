import type { FactKind } from './facts.ts';

/**
 * - `listing`: the first list of this watcher has not ended.
 * - `forbidden`, `absent`: we may not read the kind, or it is not installed. Neither blocks other rules.
 * - `blind`: we should be able to read it and cannot.
 */
export const WATCH_STATES = ['listing', 'live', 'forbidden', 'absent', 'blind'] as const;
export type WatchState = (typeof WATCH_STATES)[number];

/** One list and watch: a kind, in one namespace or all. */
export type Watch = {
  kind: FactKind;
  namespace?: string;
  state: WatchState;
  since: number;
  why?: string;
  /** This watcher or an earlier one could read these objects, so a refusal now is blindness. */
  hasListed?: true;
  /** It stands for saved files, so an object that is not among them may still exist. */
  isPartial?: true;
  /** The objects that came and could not be read, by `namespace/name`, each with the reason. */
  unreadable?: Record<string, string>;
  /** On a cluster's first watch of Applications: why Argo CD's API fails to give some drift's diff. */
  whyNoDiffs?: string;
};

/** How far the facts about one cluster can be trusted. */
export type WatchStatus = {
  /** A watcher holds the cluster's lease. */
  watched: boolean;
  /** The last moment at which the Application watch was proved alive. */
  lastEventAt: number;
  /** How far our time is ahead of the cluster's. */
  clockAheadMs?: number;
  watches: Watch[];
};

export const NOT_WATCHED: WatchStatus = { watched: false, lastEventAt: 0, watches: [] };

/** Every rule reads these. */
const CORE_KINDS: FactKind[] = ['Application', 'AppProject', 'ConfigMap'];

/** Whether any rule may open or resolve anything about the cluster. */
export function isVisible({ watched, watches }: Pick<WatchStatus, 'watched' | 'watches'>): boolean {
  return (
    watched &&
    watches.length > 0 &&
    !watches.some(({ kind, state }) => state === 'listing' || (state === 'blind' && CORE_KINDS.includes(kind)))
  );
}

/** Undefined means that the namespace is outside what we are told to watch. */
export function watchState(watchStatus: WatchStatus, kind: FactKind, namespace: string): WatchState | undefined {
  return watchStatus.watches.find((watch) => watch.kind === kind && (watch.namespace ?? namespace) === namespace)
    ?.state;
}

export function canRead(watchStatus: WatchStatus, kind: FactKind, namespace: string): boolean {
  return watchState(watchStatus, kind, namespace) === 'live';
}
