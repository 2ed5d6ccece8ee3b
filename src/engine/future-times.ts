import { isInFuture } from '../lib/time.ts';
import type { Issue, Staged } from '../model/issue.ts';

// What was recorded under a clock that ran fast lies in the future once that clock is corrected. A timer that counts
// from such a time would stand still until then, so it counts from now instead.

/** `unacknowledgedSince` is not one: quiet hours put it in the future, and routing lowers it by itself. */
const PAST_EVENTS = ['firstSeen', 'openedAt', 'clearSince'] as const;

/** A stage of the evaluation. An issue that it changes is evaluated again, to set its timers from the new times. */
export function dropFutureTimes(issue: Issue, { now }: { now: number }): Staged {
  const future = PAST_EVENTS.filter((field) => isInFuture(issue[field] ?? 0, now));
  if (future.length === 0) return { issue };
  const times = Object.fromEntries(future.map((field) => [field, now]));
  const firstSeenExact = issue.firstSeenExact && !future.includes('firstSeen');
  return { issue: { ...issue, ...times, firstSeenExact }, evaluateAt: now + 1000 };
}
