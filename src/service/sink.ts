import type { FeedSource } from '../cluster/kinds.ts';
import type { FactWrite, Tracker } from '../cluster/tracker.ts';
import type { Feed, FeedState } from '../model/sight.ts';
import { report, type Report } from '../store/facts.ts';
import type { Lease } from '../store/lease.ts';
import { EVALUATE } from '../store/queues.ts';
import type { Prober } from './probe.ts';
import type { Runtime } from './runtime.ts';

/** One list and watch of a running watcher. */
export type LiveFeed = FeedSource & { tracker: Tracker; feed: Feed };

/** One holding of a cluster's lease. */
export type Term = { runtime: Runtime; lease: Lease; feeds: LiveFeed[]; prober: Prober };

/** Where a watcher's findings go. Each call rejects when Redis is away or the lease is lost. */
export type Sink = {
  send(news: Partial<Report>): Promise<void>;
  write(feed: LiveFeed, writes: FactWrite[]): Promise<void>;
  setState(feed: LiveFeed, state: FeedState, why?: string): Promise<void>;
  heard(feed: LiveFeed, at: number): void;
};

export function createSink({ runtime: { redis, queues, log }, lease, feeds, prober }: Term): Sink {
  const heard = new Map<LiveFeed, number>();

  function send(news: Partial<Report>): Promise<void> {
    const times = [...heard].filter(([{ feed }]) => feed.state === 'live').map(([, at]) => at);
    return report(redis, lease, { ...news, heardAt: Math.min(Date.now(), ...times) });
  }

  return {
    send,
    heard(feed, at) {
      if (feed.kind === 'Application') heard.set(feed, at);
    },
    async write({ kind, feed }, writes) {
      if (writes.length === 0) return;
      await send({ facts: { kind, writes } });
      if (kind === 'Application') prober.notice(writes);
      if (feed.state === 'live' && writes.some(({ quiet }) => !quiet)) await queues.remind(EVALUATE);
    },
    async setState({ feed }, state, why) {
      if (feed.state === state && feed.why === why) return;
      const isFirst = feed.state === 'listing';
      const level = state === 'blind' || state === 'forbidden' ? 'warn' : isFirst ? 'debug' : 'info';
      log[level]({ cluster: lease.cluster, kind: feed.kind, namespace: feed.namespace, state, why }, 'watch state');
      const isSameSpell = feed.state === state || (isFirst && state === 'blind');
      Object.assign(feed, { state, why, since: isSameSpell ? feed.since : Date.now() });
      await send({ feeds: feeds.map((each) => each.feed) });
      await queues.remind(EVALUATE);
    },
  };
}
