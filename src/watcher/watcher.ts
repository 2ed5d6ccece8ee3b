import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { withPastHistory } from '../kinds/future-history.ts';
import { KINDS, WATCHED_KINDS } from '../kinds/index.ts';
import { createTracker } from '../kinds/tracker.ts';
import type { ApiServer } from '../kube/connect.ts';
import { watchSources } from '../kube/sources.ts';
import { follow } from '../kube/watch.ts';
import { refOf, type FactWrite } from '../model/facts.ts';
import type { ClusterSettings, Settings } from '../model/settings.ts';
import type { Watch } from '../model/watch.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { storedFacts, storedWatches, storeReports } from '../store/facts.ts';
import { releaseLease, RENEW_EVERY, takeLeases, type Lease, type LeaseOutcome } from '../store/lease.ts';
import { batched, type Batched } from './batched.ts';
import { createRequestListener, type RequestListener } from './evidence/requests.ts';
import { serveEvidence } from './evidence/serve.ts';
import { createFactWriter, type FactWriter, type HeldLease, type Renew, type RunningWatch } from './fact-writer.ts';
import { handlersFor } from './handlers.ts';
import { createMissingKinds } from './missing-kinds.ts';
import { createProber } from './probe/prober.ts';
import { recallWatches } from './recall-watch.ts';

export type Watcher = {
  cluster: string;
  done: Promise<void>;
  /** Undefined unless this process holds the lease. */
  watches(): RunningWatch[] | undefined;
  /** How often it has tried for the lease. */
  leaseAttempts(): number;
  whyNotReady(): string | undefined;
};

/** What the watchers of one instance share, so that a quiet cluster has no timer or round trip of its own for these. */
type Shared = {
  apis: Map<string, ApiServer>;
  take: Batched<Lease, LeaseOutcome>;
  renew: Renew;
  listenForRequests: RequestListener;
};

const USUAL_WATCH_SECONDS = 30;
const TRY_LEASE_EVERY = 500;

/** By cluster, the leases that this process holds. In a reload, the old watcher still has its own when the new one first asks. */
const heldHere = new Map<string, Lease>();
/** By cluster, what this process last watched, for when Redis comes back empty. */
const lastWatches = new Map<string, Watch[]>();

function createWatches(cluster: ClusterSettings, { errorText, customRules }: Settings): RunningWatch[] {
  return watchSources(cluster).map((wanted) => ({
    ...wanted,
    steps: 0,
    tracker: createTracker(cluster.name, wanted.kind, errorText, customRules),
    watch: { kind: wanted.kind, namespace: wanted.namespace, state: 'listing', since: Date.now() },
  }));
}

async function recallStates({ runtime, lease: { cluster }, watches }: HeldLease): Promise<Set<Watch>> {
  const stored = await storedWatches(runtime.redis, cluster);
  const states = watches.map(({ watch }) => watch);
  const blind = recallWatches(states, stored.length > 0 ? stored : (lastWatches.get(cluster) ?? []));
  lastWatches.set(cluster, states);
  return blind;
}

/** Picks up where the last watcher stopped, and drops what it stored of namespaces that are no longer watched. */
async function recall(
  { runtime: { redis }, lease, watches, prober }: HeldLease,
  factWriter: FactWriter,
): Promise<void> {
  for (const kind of WATCHED_KINDS) {
    for await (const facts of storedFacts(redis, lease.cluster, kind)) {
      const writes: FactWrite[] = [];
      for (const stored of facts) {
        const fact = withPastHistory(stored, Date.now());
        const watch = watches.find(
          (each) => each.kind === kind && (each.namespace ?? fact.namespace) === fact.namespace,
        );
        if (watch) watch.tracker.recall(fact);
        if (!watch || fact !== stored) writes.push({ ref: refOf(fact), fact: watch && fact });
      }
      if (writes.length > 0) await factWriter.send({ facts: { kind, writes } });
      if (kind === 'Application') prober.notice([...facts.map((fact) => ({ ref: refOf(fact), fact })), ...writes]);
    }
  }
}

/**
 * Watches until it is stopped, the Redis connection is `lost` or a write fails. The next list makes up for whatever was
 * read but not stored.
 */
async function serve(held: HeldLease, api: ApiServer, shared: Shared, lost: AbortSignal): Promise<void> {
  const { runtime, watches } = held;
  const factWriter = createFactWriter(held, api);
  const blind = await recallStates(held);
  await factWriter.sendWatches();

  const ending = new AbortController();
  const signal = AbortSignal.any([runtime.signal, lost, ending.signal]);
  const missingKinds = createMissingKinds(api, shared.apis.size, signal);
  const start = (): Promise<void>[] => [
    serveEvidence(held, factWriter, shared, signal),
    held.prober.run((report) => factWriter.send(report), signal),
    ...watches.map((watch) => {
      const roundSeconds = KINDS[watch.kind].watchSeconds ?? USUAL_WATCH_SECONDS;
      return follow(api, watch.source, handlersFor(watch, factWriter, missingKinds), {
        signal,
        roundSeconds,
        wasBlind: blind.has(watch.watch),
      });
    }),
  ];
  const tasks = [factWriter.keepLease(shared.renew, signal)];
  try {
    await Promise.race([...tasks, recall(held, factWriter)]);
    if (!signal.aborted) tasks.push(...start());
    await Promise.all(tasks);
  } finally {
    ending.abort();
    await Promise.allSettled(tasks);
  }
}

/** Stands by for the cluster's lease, and watches whenever this process holds it. */
function startWatcher(runtime: Runtime, cluster: ClusterSettings, api: ApiServer, shared: Shared): Watcher {
  const { redis, log, signal } = runtime;
  const process = randomUUID();
  const startedAt = performance.now();
  let leaseAttempts = 0;
  let role: RunningWatch[] | 'standby' | 'none' = 'none';

  async function tryToWatch(): Promise<void> {
    const lease = { cluster: cluster.name, process, attempt: ++leaseAttempts };
    const isHeldHere = heldHere.has(cluster.name);
    const outcome = await shared.take(lease, signal);
    if (!outcome.taken) {
      // The holder may be the process that this one replaces, killed a moment ago.
      role = !isHeldHere && outcome.renewedAt > startedAt ? 'standby' : 'none';
      return;
    }
    heldHere.set(cluster.name, lease);
    log.info({ cluster: cluster.name, server: api.server }, 'watching');
    const watches = (role = createWatches(cluster, runtime.config));
    // The server that we reconnect to may have lost writes that our trackers take for stored, yet kept the lease.
    const connection = new AbortController();
    const onClose = (): void => connection.abort();
    redis.once('close', onClose);
    try {
      await serve(
        { runtime, lease, watches, prober: createProber(runtime, cluster, api) },
        api,
        shared,
        connection.signal,
      );
    } catch (error) {
      log.warn({ cluster: cluster.name, error: (error as Error).message }, 'stopped watching');
    }
    redis.off('close', onClose);
    role = 'none';
    await releaseLease(redis, lease).finally(
      () => heldHere.get(cluster.name) === lease && heldHere.delete(cluster.name),
    );
    // Another replica may do better, so it gets to ask first.
    await sleep(TRY_LEASE_EVERY, undefined, { signal });
  }

  async function run(): Promise<void> {
    // Only Redis can fail here, and its outages are logged once, elsewhere.
    while (!signal.aborted) await tryToWatch().catch(() => void (role = 'none'));
  }

  return {
    cluster: cluster.name,
    watches: () => (Array.isArray(role) ? role : undefined),
    leaseAttempts: () => leaseAttempts,
    done: run(),
    whyNotReady() {
      if (role === 'standby') return undefined;
      if (role === 'none') return `waiting for the lease on cluster ${cluster.name}`;
      const late = role.find(({ watch }) => watch.state === 'listing' || watch.state === 'blind')?.watch;
      return late && `${late.kind} in cluster ${cluster.name}: ${late.why ?? 'listing'}`;
    },
  };
}

/** Starts a watcher for each cluster that is in `apis`. */
export function watchClusters(runtime: Runtime, apis: Map<string, ApiServer>): Watcher[] {
  const { redis, config } = runtime;
  const shared: Shared = {
    apis,
    take: batched(TRY_LEASE_EVERY, (leases) => takeLeases(redis, leases)),
    renew: batched(RENEW_EVERY, async (reports) =>
      storeReports(
        redis,
        reports.map((report) => report()),
      ),
    ),
    listenForRequests: createRequestListener(runtime),
  };
  return config.clusters.flatMap((cluster) => {
    const api = apis.get(cluster.name);
    return api ? startWatcher(runtime, cluster, api, shared) : [];
  });
}
