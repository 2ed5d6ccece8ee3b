import { isInFuture } from '../lib/time.ts';

/** When a wait that began at a stored time ends. If the clock has been set back, it has ended. */
export function endOfWait(from: number, waitMs: number, now: number): number {
  return isInFuture(from, now) ? now : from + waitMs;
}
