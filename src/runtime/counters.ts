export type CounterName = 'updates' | 'jobs' | 'deliveries' | 'heartbeats' | 'reloads' | 'recoveries';

type Delay = { channel: string; dueAt: number; deliveredAt: number };

/**
 * Counts since the last scrape. They are plain data, so that a process that is never scraped need not load prom-client.
 */
export type Counters = {
  /** By the counter's name and its label values, with spaces between. */
  counts: Map<string, number>;
  delays: Delay[];
};

/** Bounds the memory of a process that no one scrapes. */
export const MOST_DELAYS = 10_000;

export function createCounters(): Counters {
  return { counts: new Map(), delays: [] };
}

export function increment({ counts }: Counters, series: CounterName | `${CounterName} ${string}`, by = 1): void {
  counts.set(series, (counts.get(series) ?? 0) + by);
}
