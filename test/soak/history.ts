import type { Medium } from './poison.ts';

/** `to` is Infinity while it lasts. */
export type Span = { from: number; to: number };

/** What a fault breaks: one medium, or the way of every alert. */
export type Reach = Medium | 'all';

/** What the soak did around Driftbell, and when.  */
export type History = {
  /** `settleMs` is the time that docs/guarantees.md gives Driftbell to get over it. */
  faults: (Span & { name: string; breaks?: Reach; settleMs: number })[];
  /** From the signal until the replica runs again. */
  absences: (Span & { replica: number; how: 'killed' | 'stopped' | 'paused' })[];
  redisDown: Span[];
  failovers: Span[];
  /** From the moment that the right was revoked until just before it was given back. `toldAt` is when that was reported. */
  revoked: (Span & { toldAt?: number })[];
  evictions: { key: string; at: number }[];
};

export const createHistory = (): History => ({
  faults: [],
  absences: [],
  redisDown: [],
  failovers: [],
  revoked: [],
  evictions: [],
});

export const overlaps = (span: Span, from: number, to: number) => span.from <= to && span.to >= from;

/** Adds to `spans` the time that `work` takes. */
export async function during<More>(spans: (Span & More)[], more: More, work: () => Promise<unknown>) {
  const span = { ...more, from: Date.now(), to: Infinity };
  spans.push(span);
  await work();
  span.to = Date.now();
}
