import type { Undertaking } from '../model/attention.ts';
import { severityRank, type Issue } from '../model/issue.ts';
import type { Silence } from '../model/settings.ts';
import { silenceOn, silenceOnAll } from '../routing/silences.ts';
import { withEntry } from './actions.ts';

/** An issue, and when it changes next with no new fact. */
export type Attended = { issue: Issue; lookAt: number };

const NOUNS = { ack: 'acknowledgement', snooze: 'snooze' };

function isOutgrown(issue: Issue, undertaking: Undertaking): boolean {
  return severityRank(issue.severity) > severityRank(undertaking.severity);
}

function lapsed(issue: Issue, field: 'ack' | 'snooze', endsAt: number, now: number): Issue {
  const undertaking = issue[field];
  if (!undertaking || (now < endsAt && !isOutgrown(issue, undertaking))) return issue;
  const without = { ...issue, [field]: undefined };
  // The rise itself notifies, so it needs no wake.
  if (now < endsAt) return withEntry(without, { at: now, what: `${NOUNS[field]} dropped: now ${issue.severity}` });
  const wake = { at: now, note: `Still open, and its ${NOUNS[field]} has run out` };
  return withEntry({ ...without, wake }, { at: now, what: `${NOUNS[field]} ran out` });
}

function silenced(issue: Issue, members: Issue[], silences: Silence[], now: number): Issue {
  const longest = silenceOn(issue, silences, now) ?? silenceOnAll(issue, members, silences, now);
  if (longest?.id === issue.silence?.id) return issue;
  if (!longest) return withEntry({ ...issue, silence: undefined }, { at: now, what: 'silence ended' });
  const { id, until, by, via } = longest;
  return withEntry({ ...issue, silence: { id, until } }, { at: now, by, via, what: `silenced it with ${id}` });
}

/** Applies silences, and drops an acknowledgement or snooze that has run out or was given to a lesser problem. */
export function withAttention(
  issue: Issue,
  members: Issue[],
  silences: Silence[],
  ackLasts: number,
  now: number,
): Attended {
  const ackEndsAt = (issue.ack?.at ?? Infinity) + ackLasts;
  const snoozeEndsAt = issue.snooze?.until ?? Infinity;
  const next = silenced(
    lapsed(lapsed(issue, 'ack', ackEndsAt, now), 'snooze', snoozeEndsAt, now),
    members,
    silences,
    now,
  );
  const ends = [next.ack && ackEndsAt, next.snooze?.until, next.silence?.until];
  return { issue: next, lookAt: Math.min(...ends.map((at) => at ?? Infinity)) };
}
