import { isInFuture } from '../lib/time.ts';
import type { Fact } from '../model/facts.ts';
import type { Transitions } from '../model/transitions.ts';

/** Of the transitions in the future only the last is kept, as one that has just been seen. */
function pastTransitions(transitions: Transitions, now: number): Transitions {
  const last = transitions.at(-1);
  if (!last || !isInFuture(last[0], now)) return transitions;
  const past = transitions.filter(([at]) => at < now);
  return past.at(-1)?.[1] === last[1] ? past : [...past, [now, last[1], 'seen']];
}

/**
 * Moves to now what a fast clock recorded, since later transitions would be dated after it. Returns the same object if
 * nothing in its history lies in the future.
 */
export function withPastHistory(fact: Fact, now: number): Fact {
  const { transitions = {}, liveDrift, progressingSince = 0 } = fact.history ?? {};
  const isFuture = (at = 0): boolean => isInFuture(at, now);
  const signals = Object.entries(transitions);
  const latest = [liveDrift?.seenAt, progressingSince, ...signals.map(([, each]) => each?.at(-1)?.[0])];
  if (!latest.some(isFuture)) return fact;
  const history = {
    ...fact.history,
    transitions: Object.fromEntries(signals.map(([name, each = []]) => [name, pastTransitions(each, now)])),
    ...(liveDrift && isFuture(liveDrift.seenAt) && { liveDrift: { ...liveDrift, seenAt: now } }),
    ...(isFuture(progressingSince) && { progressingSince: now }),
  };
  return { ...fact, history };
}
