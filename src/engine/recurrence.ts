import { RECURRENCE_WINDOW, receiversToUpdate, type Issue, type Recovery } from '../model/issue.ts';

/** Only a recovery can be followed by a recurrence: what was deleted or excluded starts afresh. */
export function recoveryOf(ended: Issue): Recovery | undefined {
  const { id, uid, resolvedAt = 0, recurrences = 0, resolution } = ended;
  if (resolution !== 'recovered') return undefined;
  const told = Object.entries(ended.notifyOptions ?? {}).flatMap(([name, { teams }]) =>
    teams ? [[name, teams] as const] : [],
  );
  const teams = told.length > 0 ? { ...ended.previous?.teams, ...Object.fromEntries(told) } : ended.previous?.teams;
  return { id, uid, endedAt: resolvedAt, recurrences, receivers: receiversToUpdate(ended), teams };
}

/** Links a new occurrence to the one before it, if that ended a short time ago. */
export function withRecurrence(issue: Issue, recovery: Recovery | undefined, now: number): Issue {
  if (!recovery || recovery.uid !== issue.uid || now - recovery.endedAt > RECURRENCE_WINDOW) return issue;
  const { id, endedAt, receivers, teams, recurrences } = recovery;
  return { ...issue, recurrences: recurrences + 1, previous: { id, endedAt, receivers, teams } };
}
