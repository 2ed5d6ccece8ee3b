import { HOUR } from '../lib/time.ts';
import { isMuted, type NotifyOptions } from '../model/acknowledgement.ts';
import type { LastSent } from '../model/delivery.ts';
import { severityRank, worseOf, type Issue } from '../model/issue.ts';
import { outsideQuietHoursAt } from '../routing/quiet-hours.ts';
import { endOfWait } from './clock.ts';

/** `isUnrouted` is set for a receiver that was told of the previous occurrence, but is not to be notified of this one. */
export type DecideOptions = {
  canEdit: boolean;
  notifyOptions: NotifyOptions;
  refreshEvery?: number;
  isUnrouted?: boolean;
};

export type Decision =
  | { do: 'post' }
  | { do: 'update' }
  /** `repeats` is set on a reminder, which has nothing new to say. It is the intended time between such reminders. */
  | { do: 'followUp'; note: string; repeats?: number }
  | { do: 'wait'; until: number; because: string }
  | { do: 'skip'; because: string };

/** A growing rollup would otherwise be edited at every evaluation, and Slack allows 50 edits a minute in all. */
export const DETAIL_EDIT_GAP = 10_000;

/** Without edits, the end of a recurrence is sent once it has stayed away this many times as long as the last time. */
const ENDING_HOLD = { factor: 3, least: 30_000, most: HOUR };

export function statusOf({ state, reason, severity, ack, snooze }: Issue): string {
  return JSON.stringify([state, reason, severity, ack?.by, snooze?.until]);
}

/** Whether what was last sent gave the issue this state. A blank status gives none. */
export function says({ status }: LastSent, state: Issue['state']): boolean {
  return status.startsWith(`["${state}"`);
}

/** Whether an edit would change only the words, or the reason: not the state, the severity or who has taken it. */
export function isReworded(issue: Issue, { status }: LastSent): boolean {
  const withoutReason = (text: string): string => text.replace(/,"[^"]*"/, '');
  return withoutReason(statusOf(issue)) === withoutReason(status);
}

function detailOf({ state, description, affected, silence }: Issue): string {
  return state === 'resolved' ? '' : JSON.stringify([description, affected, silence?.until]);
}

/** What the receiver has been sent once a decision is carried out. A follow-up leaves the first message as it was. */
export function lastSentAfter(
  issue: Issue,
  lastSent: LastSent | undefined,
  decision: Decision,
  notifyOptions: NotifyOptions,
  now: number,
  detail = detailOf(issue),
): LastSent {
  const appearance = { status: statusOf(issue), detail, at: now };
  if (lastSent && decision.do === 'update') return { ...lastSent, ...appearance };
  const notified = worseOf(issue.severity, lastSent?.notified ?? issue.severity);
  return {
    ...(lastSent ?? appearance),
    isReturnUntold: undefined,
    isInSummary: undefined,
    notified,
    // If the clock has been set back, the same call to notify again would otherwise be answered over and over.
    notifiedAt: Math.max(now, issue.renotify?.at ?? 0),
    escalated: lastSent?.escalated ?? notifyOptions.escalated,
  };
}

/** What a recurrence starts from when it takes over a message. A blank status is never up to date. */
export function lastSentOnReturn(earlier: LastSent, canEdit: boolean): LastSent {
  const { ref, detail, at, notified, notifiedAt } = earlier;
  const doubtedAt = says(earlier, 'resolved') ? undefined : earlier.doubtedAt;
  const lastSent = { ref, status: '', detail, at, notified, notifiedAt, doubtedAt };
  // Whoever was never mailed that it ended needs no mail to say that it is back. A summary may have shown it as ended.
  const isBelievedOpen = !canEdit && !earlier.isReturnUntold && !earlier.isInSummary && says(earlier, 'open');
  return isBelievedOpen ? lastSent : { ...lastSent, notified: 'info', isReturnUntold: true };
}

function whyNotSent({ coveredBy, snooze, silence }: Issue, { despiteMute }: NotifyOptions): string | undefined {
  if (coveredBy) return `covered by ${coveredBy}`;
  if (despiteMute) return undefined;
  return silence ? `silenced by ${silence.id}` : snooze && 'snoozed';
}

function firstMessage(
  issue: Issue,
  { isUnrouted, notifyOptions }: DecideOptions,
  notifiableAt: number,
  now: number,
): Decision {
  const because = whyNotSent(issue, notifyOptions) ?? (isUnrouted && 'it is not routed here');
  if (because) return { do: 'skip', because };
  if (notifiableAt <= now) return { do: 'post' };
  if (issue.state === 'resolved') return { do: 'skip', because: 'it ended within quiet hours' };
  return { do: 'wait', until: notifiableAt, because: 'quiet hours' };
}

/** The next reason to notify again, and when it comes due. */
function nextFollowUp(
  issue: Issue,
  lastSent: LastSent,
  notifyOptions: NotifyOptions,
): [at: number, Decision] | undefined {
  if (issue.state !== 'open' || issue.clearSince !== undefined || issue.coveredBy || isMuted(issue)) return undefined;
  if (severityRank(issue.severity) > severityRank(lastSent.notified)) {
    return [0, { do: 'followUp', note: `Now ${issue.severity}` }];
  }
  if (issue.ack || issue.unacknowledgedSince === undefined) return undefined;
  if (notifyOptions.escalated && !lastSent.escalated)
    return [0, { do: 'followUp', note: 'Escalated: no one has acknowledged it' }];
  if (issue.renotify && issue.renotify.at > lastSent.notifiedAt)
    return [0, { do: 'followUp', note: issue.renotify.note, repeats: issue.renotify.countsAsStorm ? undefined : 0 }];
  if (!notifyOptions.remindEvery) return undefined;
  const at = Math.max(lastSent.notifiedAt, issue.unacknowledgedSince) + notifyOptions.remindEvery;
  return [
    at,
    { do: 'followUp', note: 'Still open, and no one has acknowledged it', repeats: notifyOptions.remindEvery },
  ];
}

/** When a receiver that cannot edit is told that an issue has ended. One that has come back before may well again. */
function endingDueAt(
  { previous, resolution, openedAt = 0, resolvedAt = 0 }: Issue,
  { ref }: LastSent,
  now: number,
): number {
  if (!previous || !ref || resolution !== 'recovered') return 0;
  const { factor, least, most } = ENDING_HOLD;
  return endOfWait(resolvedAt, Math.min(most, Math.max(least, factor * (openedAt - previous.endedAt))), now);
}

/** Compares what a receiver was last sent with the issue as it is now. */
export function decide(issue: Issue, lastSent: LastSent | undefined, options: DecideOptions, now: number): Decision {
  const { canEdit, notifyOptions, refreshEvery } = options;
  const notifiableAt = outsideQuietHoursAt(notifyOptions.quietHours, issue.severity, now);
  if (!lastSent) return firstMessage(issue, options, notifiableAt, now);
  // It goes on for other teams, and each change to it there would repeat its end here.
  if (options.isUnrouted && issue.state === 'resolved' && says(lastSent, 'resolved'))
    return { do: 'skip', because: 'up to date' };

  const steps: [at: number, Decision, whyLater: string][] = [];
  // A return is told under the same conditions as a first message.
  const onReturn = lastSent.isReturnUntold && firstMessage(issue, options, notifiableAt, now);
  // After a late send, even the end of a return that was never told may be news.
  const isEndInDoubt = issue.state === 'resolved' && lastSent.doubtedAt !== undefined;
  if (onReturn?.do === 'skip' && !canEdit && !isEndInDoubt) return onReturn;
  // The edit goes first, so that no reply stands under a message that says "resolved".
  if (onReturn && canEdit && statusOf(issue) !== lastSent.status) return { do: 'update' };
  if (onReturn && onReturn.do !== 'skip' && (canEdit || issue.state === 'open'))
    steps.push([
      notifiableAt,
      { do: 'followUp', note: issue.state === 'open' ? 'It is back' : 'It came back, and has ended again' },
      'quiet hours',
    ]);
  const followUp = onReturn || options.isUnrouted ? undefined : nextFollowUp(issue, lastSent, notifyOptions);
  if (followUp)
    steps.push([
      Math.max(followUp[0], notifiableAt),
      followUp[1],
      notifiableAt > now ? 'quiet hours' : 'a reminder is due then',
    ]);
  const resolutionNotifies = !canEdit && issue.state === 'resolved';
  const updateAt = resolutionNotifies ? Math.max(notifiableAt, endingDueAt(issue, lastSent, now)) : now;
  if (statusOf(issue) !== lastSent.status)
    steps.push([updateAt, { do: 'update' }, updateAt > notifiableAt ? 'it may come back again' : 'quiet hours']);
  else if (lastSent.detail !== '' && detailOf(issue) !== lastSent.detail)
    steps.push([endOfWait(lastSent.at, DETAIL_EDIT_GAP, now), { do: 'update' }, 'edits are merged']);
  if (refreshEvery && issue.state === 'open')
    steps.push([endOfWait(lastSent.at, refreshEvery, now), { do: 'update' }, 'it is refreshed then']);

  const due = steps.find(([at]) => at <= now);
  if (due) return due[1];
  const [next] = steps.sort(([a], [b]) => a - b);
  return next ? { do: 'wait', until: next[0], because: next[2] } : { do: 'skip', because: 'up to date' };
}
