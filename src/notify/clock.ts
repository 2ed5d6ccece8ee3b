/** Replicas' clocks may differ by this much. */
export const CLOCK_SLACK = 10_000;

/** A stored time of something that has happened lies ahead only if the clock has since been set back. */
export function isAhead(at: number, now: number): boolean {
  return at > now + CLOCK_SLACK;
}

/** When a wait that began at a stored time ends. If the clock has been set back, it has ended. */
export function endOfWait(from: number, waitMs: number, now: number): number {
  return isAhead(from, now) ? now : from + waitMs;
}
