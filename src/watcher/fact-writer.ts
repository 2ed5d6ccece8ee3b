import type { Tracker } from '../kinds/tracker.ts';
import type { ApiServer } from '../kube/connect.ts';
import { clockAheadOf } from '../kube/server-clock.ts';
import type { WatchSource } from '../kube/sources.ts';
import { isCompared, type Compared, type FactWrite } from '../model/facts.ts';
import type { Watch, WatchState } from '../model/watch.ts';
import { increment } from '../runtime/counters.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { storeReports, type WatcherReport } from '../store/facts.ts';
import type { Lease } from '../store/lease.ts';
import { EVALUATE } from '../store/queues.ts';
import type { Batched } from './batched.ts';
import type { Prober } from './probe/prober.ts';

/** One list and watch of a running watcher. `steps` counts all that it does, failures too, for the health check. */
export type RunningWatch = WatchSource & { tracker: Tracker; watch: Watch; steps: number; lastEventAt?: number };

/** What a watcher has while it holds a cluster's lease. */
export type HeldLease = { runtime: Runtime; lease: Lease; watches: RunningWatch[]; prober: Prober };

/** Stores a report together with those of the other clusters. It is made only when they are all sent. */
export type Renew = Batched<() => WatcherReport, number | Error>;

/** Writes a watcher's facts and watch states to Redis. Each call rejects when Redis is down or the lease is lost. */
export type FactWriter = {
  send(partial: Partial<WatcherReport>): Promise<void>;
  sendWatches(): Promise<void>;
  /** Renews the lease until the signal aborts, and sends with it whatever could wait. */
  keepLease(renew: Renew, signal: AbortSignal): Promise<void>;
  write(watch: RunningWatch, writes: (FactWrite | Compared)[]): Promise<void>;
  setState(watch: RunningWatch, state: WatchState, why?: string): Promise<void>;
  provedAlive(watch: RunningWatch, at: number): void;
  /** Stores which of the watch's objects cannot be read, if that has changed. */
  reportUnreadable(watch: RunningWatch): Promise<void>;
  /** Logs and stores one of the reasons why Argo CD gives no diffs, when the stored one no longer holds. */
  reportNoDiffs(reasons: string[]): Promise<void>;
};

const MOST_BUFFERED = 500;

function withoutUnchangedFact(write: FactWrite | Compared): FactWrite | Compared {
  if (isCompared(write) || !write.quiet || write.fact?.kind !== 'Application') return write;
  return { ref: write.ref, reconciledAt: write.fact.reconciledAt ?? 0 };
}

export function createFactWriter(
  { runtime: { redis, queues, log, counters }, lease, watches, prober }: HeldLease,
  api: ApiServer,
): FactWriter {
  const applications = watches.filter(({ kind }) => kind === 'Application');

  /**
   * Writes that change only `reconciledAt` wait for the next send, which the lease renewal makes within a second. They
   * go with that send's `lastEventAt`, so it is never newer than the stored facts.
   */
  const buffered: Compared[] = [];
  let watchesBytes: number | undefined;
  /** The next send takes them along. */
  let haveWatchesChanged = false;

  function reportOf(partial: Partial<WatcherReport>): WatcherReport {
    const times = applications.flatMap(({ watch, lastEventAt }) => (watch.state === 'live' ? (lastEventAt ?? []) : []));
    const states = haveWatchesChanged ? watches.map(({ watch }) => watch) : undefined;
    haveWatchesChanged = false;
    if (states) watchesBytes = Buffer.byteLength(JSON.stringify(states));
    return {
      lease,
      lastEventAt: Math.min(Date.now(), ...times),
      clockAheadMs: clockAheadOf(api),
      watches: states,
      compared: buffered.splice(0),
      ...partial,
    };
  }

  async function store(
    partial: Partial<WatcherReport>,
    through: (report: () => WatcherReport) => Promise<number | Error | undefined>,
  ): Promise<void> {
    let expected: number | undefined;
    const stored = await through(() => {
      const report = reportOf(partial);
      expected = watchesBytes;
      return report;
    });
    if (stored instanceof Error) throw stored;
    // They are written only when they change, so nothing else would replace them if Redis lost them.
    if (stored !== expected) await sendWatches();
  }

  function send(partial: Partial<WatcherReport>): Promise<void> {
    return store(partial, async (report) => (await storeReports(redis, [report()]))[0]);
  }

  function sendWatches(): Promise<void> {
    haveWatchesChanged = true;
    return send({});
  }

  return {
    send,
    sendWatches,
    async keepLease(renew, signal) {
      try {
        for (;;) await store({}, (report) => renew(report, signal));
      } catch (error) {
        if (!signal.aborted) throw error;
      }
    },
    provedAlive(watch, at) {
      watch.steps++;
      watch.lastEventAt = at;
    },
    async write(running, all) {
      const { kind, watch } = running;
      running.steps++;
      if (all.length === 0) return;
      const writes = all.map(withoutUnchangedFact);
      const isQuiet = writes.every(isCompared);
      const needsEvaluation = watch.state === 'live' && writes.some((each) => !isCompared(each) && !each.isNewlyPolled);
      if (isQuiet && buffered.length + writes.length <= MOST_BUFFERED) buffered.push(...writes);
      // Both go down one connection in this order, so the job can be added without waiting for the write's answer.
      else await Promise.all([send({ facts: { kind, writes } }), needsEvaluation && queues.enqueue(EVALUATE)]);
      increment(counters, 'updates', writes.length);
      if (kind === 'Application') prober.notice(writes.filter((write) => !isCompared(write)));
    },
    async reportUnreadable({ watch, tracker }) {
      if (watch.unreadable === tracker.unreadable()) return;
      watch.unreadable = tracker.unreadable();
      await sendWatches();
      await queues.enqueue(EVALUATE);
    },
    async reportNoDiffs(reasons) {
      const watch = applications[0]?.watch;
      const why = reasons.find((each) => each === watch?.whyNoDiffs) ?? reasons[0];
      if (!watch || watch.whyNoDiffs === why) return;
      if (why) log.warn({ cluster: lease.cluster, error: why }, 'no diff from Argo CD');
      watch.whyNoDiffs = why;
      await sendWatches();
    },
    async setState(running, state, why) {
      const { watch } = running;
      running.steps++;
      if (watch.state === state && watch.why === why) return;
      const isFirst = watch.state === 'listing';
      const level = state === 'blind' || state === 'forbidden' ? 'warn' : isFirst ? 'debug' : 'info';
      log[level]({ cluster: lease.cluster, kind: watch.kind, namespace: watch.namespace, state, why }, 'watch state');
      const isReworded = watch.state === state;
      const isUnbroken = isReworded || (isFirst && state === 'blind');
      Object.assign(watch, { state, why, since: isUnbroken ? watch.since : Date.now() });
      haveWatchesChanged = true;
      // Nothing in a cluster is evaluated while any of its kinds is being listed.
      const isStillListing = isFirst && state !== 'blind' && watches.some((each) => each.watch.state === 'listing');
      if (isReworded || isStillListing) return;
      await send({});
      await queues.enqueue(EVALUATE);
    },
  };
}
