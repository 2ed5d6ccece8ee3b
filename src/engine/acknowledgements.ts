import { formatAge } from '../lib/time.ts';
import type { Acknowledgement, Action, Actor } from '../model/acknowledgement.ts';
import { severityRank, withEntry, type Issue, type Staged } from '../model/issue.ts';
import type { Settings } from '../model/settings.ts';

const NOUNS = { ack: 'acknowledgement', snooze: 'snooze' };

/** Returns the same object when there is nothing to change. The first to acknowledge is the owner. */
export function applyAction(issue: Issue, action: Action, actor: Actor, now: number): Issue {
  const acknowledgement = { ...actor, at: now, severity: issue.severity };
  const did = (what: string, change: Partial<Issue>): Issue =>
    withEntry({ ...issue, ...change }, { ...actor, at: now, what });
  if (action.do === 'ack')
    return issue.ack ? issue : did('acknowledged', { ack: acknowledgement, renotify: undefined });
  if (action.do === 'unack') return issue.ack ? did('undid the acknowledgement', { ack: undefined }) : issue;
  if (action.for === 0) return issue.snooze ? did('ended the snooze', { snooze: undefined }) : issue;
  if (issue.snooze?.at === now && issue.snooze.until === now + action.for) return issue;
  const snooze = { ...acknowledgement, until: now + action.for };
  return did(`snoozed it for ${formatAge(action.for)}`, { snooze, renotify: undefined });
}

function hasWorsenedSince(issue: Issue, acknowledgement: Acknowledgement): boolean {
  return severityRank(issue.severity) > severityRank(acknowledgement.severity);
}

function dropIfExpired(issue: Issue, field: 'ack' | 'snooze', endsAt: number, now: number): Issue {
  const acknowledgement = issue[field];
  if (!acknowledgement || (now < endsAt && !hasWorsenedSince(issue, acknowledgement))) return issue;
  const without = { ...issue, [field]: undefined };
  // The rise in severity already sends a notification, so `renotify` is not set.
  if (now < endsAt) return withEntry(without, { at: now, what: `${NOUNS[field]} dropped: now ${issue.severity}` });
  const renotify = { at: now, note: `Still open, and its ${NOUNS[field]} has run out` };
  return withEntry({ ...without, renotify }, { at: now, what: `${NOUNS[field]} ran out` });
}

/** Drops an acknowledgement or a snooze that has run out, or that was given when the issue was less severe. */
export function expireAcknowledgements(issue: Issue, { settings, now }: { settings: Settings; now: number }): Staged {
  const ackEndsAt = (issue.ack?.at ?? Infinity) + (settings.ackExpiresAfter ?? Infinity);
  const next = dropIfExpired(
    dropIfExpired(issue, 'ack', ackEndsAt, now),
    'snooze',
    issue.snooze?.until ?? Infinity,
    now,
  );
  return { issue: next, evaluateAt: Math.min(next.ack ? ackEndsAt : Infinity, next.snooze?.until ?? Infinity) };
}
