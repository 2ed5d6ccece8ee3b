import { isInFuture } from '../lib/time.ts';
import type { Verdicts } from '../model/custom-rule.ts';
import type { Fact } from '../model/facts.ts';
import type { Transitions } from '../model/transitions.ts';

/** Of the transitions in the future only the last is kept, as one that has just been seen. */
function pastTransitions(transitions: Transitions, now: number): Transitions {
  const last = transitions.at(-1);
  if (!last || !isInFuture(last[0], now)) return transitions;
  const past = transitions.filter(([at]) => at < now);
  return past.at(-1)?.[1] === last[1] ? past : [...past, [now, last[1], 'seen']];
}

function pastVerdicts({ versions, rules = {} }: Verdicts, now: number): Verdicts {
  const past = Object.entries(rules).map(([name, each]) => [
    name,
    each && { ...each, transitions: pastTransitions(each.transitions, now) },
  ]);
  return { versions, rules: Object.fromEntries(past) };
}

/**
 * Moves to now the times that timers count from, if a fast clock recorded them, since later ones would be dated after
 * them. Returns the same object if none lies in the future.
 */
export function withPastHistory(fact: Fact, now: number): Fact {
  const { transitions = {}, verdicts, liveDrift, heals, progressingSince = 0 } = fact.history ?? {};
  const isFuture = (at = 0): boolean => isInFuture(at, now);
  const signals = Object.entries(transitions);
  const latest = [
    liveDrift?.seenAt,
    heals?.times.at(-1),
    progressingSince,
    ...signals.map(([, each]) => each?.at(-1)?.[0]),
    ...Object.values(verdicts?.rules ?? {}).map((each) => each?.transitions.at(-1)?.[0]),
  ];
  if (!latest.some(isFuture)) return fact;
  const history = {
    ...fact.history,
    transitions: Object.fromEntries(signals.map(([name, each = []]) => [name, pastTransitions(each, now)])),
    ...(verdicts?.rules && { verdicts: pastVerdicts(verdicts, now) }),
    ...(liveDrift && isFuture(liveDrift.seenAt) && { liveDrift: { ...liveDrift, seenAt: now } }),
    ...(heals && { heals: { ...heals, times: heals.times.map((at) => Math.min(at, now)) } }),
    ...(isFuture(progressingSince) && { progressingSince: now }),
  };
  return { ...fact, history };
}
