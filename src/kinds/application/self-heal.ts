import { MINUTE } from '../../lib/time.ts';
import type { Heals, Operation } from '../../model/facts.ts';

const HEALS_IN_A_LOOP = 4;
const LOOP_WINDOW = 30 * MINUTE;
/** A long-running self-heal loop heals every five minutes, so two missed rounds mean that it is over. */
const RECENT = 10 * MINUTE;
/** Argo CD often counts one heal straight after a first sync, with no drift at all. */
const SPURIOUS_HEALS = 1;

/** Follows `autoHealAttemptsCount`, which is absent while an operation starts and is cleared by a new commit. */
export function healsAfter(
  operation: Operation | undefined,
  previous: Heals | undefined,
  now: number,
  watched: boolean,
): Heals | undefined {
  const count = operation?.heals;
  if (count === undefined) return operation?.finishedAt === undefined ? previous : undefined;
  if (count <= SPURIOUS_HEALS) return undefined;
  if (count === previous?.count) return previous;
  const earlier = previous && previous.count < count ? previous : { count: SPURIOUS_HEALS, times: [] };
  const at = watched ? now : (operation?.finishedAt ?? operation?.startedAt ?? 0);
  const rise = count - earlier.count;
  // Heals that we did not watch are undated, so they count only when there were enough and the last is recent.
  const credited = watched || (rise >= HEALS_IN_A_LOOP && now - at < RECENT) ? rise : previous ? 1 : 0;
  const times = [...earlier.times, ...Array<number>(Math.min(credited, HEALS_IN_A_LOOP)).fill(at)];
  return { count, times: times.slice(-HEALS_IN_A_LOOP) };
}

/** The time until which the heals so far count as a self-heal loop. */
export function loopsUntil(heals: Heals | undefined): number {
  return heals?.times.length === HEALS_IN_A_LOOP ? (heals.times[0] ?? 0) + LOOP_WINDOW : 0;
}
