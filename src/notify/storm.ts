import { isInFuture } from '../lib/time.ts';
import type { NotifyOptions } from '../model/acknowledgement.ts';
import type { LastSent } from '../model/delivery.ts';
import type { Issue } from '../model/issue.ts';
import type { StormLimit } from '../model/settings.ts';
import { parseSummaryId, summaryId, type Priority, type StormState, type SummaryMember } from '../model/summary.ts';
import type { Decision } from './decide.ts';

/** An edit notifies no one, so a storm that goes on for longer than this gets a new summary. */
export const LONGEST_SUMMARY = 15 * 60_000;

/**
 * How a notification counts towards a storm. `counts`: it gets its own message while the allowance lasts. `summarised`:
 * it always goes into a summary. `free`: the storm limit does not apply to it.
 */
export function weightOf(
  issue: Issue,
  lastSent: LastSent | undefined,
  decision: Decision,
  canEdit: boolean,
): 'counts' | 'summarised' | 'free' {
  if (decision.do === 'post' || (decision.do === 'followUp' && decision.repeats === undefined)) return 'counts';
  const notifies = decision.do === 'followUp' || (decision.do === 'update' && issue.state === 'resolved');
  if (canEdit || !notifies) return 'free';
  return lastSent?.ref ? 'counts' : 'summarised';
}

function recentOf(arrivals: number[], per: number, now: number): number[] {
  return arrivals.filter((at) => at > now - per && !isInFuture(at, now));
}

/**
 * How many more may get their own message. Those that were granted one and are still waiting count too, so that an
 * outage builds no backlog.
 */
export function allowanceOf(
  { arrivals }: StormState,
  waiting: number,
  { after, per }: StormLimit,
  now: number,
): number {
  return after - Math.max(waiting, recentOf(arrivals, per, now).length);
}

export function withArrivals(state: StormState, amount: number, { after, per }: StormLimit, now: number): StormState {
  const recent = recentOf(state.arrivals, per, now);
  return { ...state, arrivals: [...recent, ...Array<number>(Math.min(amount, after)).fill(now)].slice(-after) };
}

/** An unsent summary takes any new member. A sent one does so only while it can be edited and its storm goes on. */
export function takesMore(
  id: string,
  state: StormState,
  lastSent: LastSent | undefined,
  canEdit: boolean,
  { per }: StormLimit,
  now: number,
): boolean {
  if (!lastSent) return true;
  const isGoingOn = recentOf(state.arrivals, per, now).length > 0;
  return canEdit && isGoingOn && now - parseSummaryId(id).startedAt < Math.max(per, LONGEST_SUMMARY);
}

export function nextSummaryId(
  receiver: string,
  priority: Priority,
  { summary }: StormState,
  { per }: StormLimit,
  now: number,
): string {
  return summaryId({
    priority,
    receiver,
    startedAt: now,
    notBefore: summary ? parseSummaryId(summary).startedAt + per : 0,
  });
}

export function memberOf(
  issue: Issue,
  lastSent: LastSent,
  { mention }: NotifyOptions,
  decision?: Decision,
): SummaryMember {
  const { reason, severity, firstSeen, resolution, ack, snooze } = issue;
  const reminder = decision?.do === 'followUp' &&
    decision.repeats !== undefined && { note: decision.note, gap: decision.repeats };
  return {
    reason,
    severity,
    firstSeen,
    ended: resolution,
    ack: ack && { by: ack.by, via: ack.via },
    snoozedUntil: snooze?.until,
    mention,
    at: Math.max(lastSent.notifiedAt, issue.resolvedAt ?? 0),
    reminder: reminder || undefined,
  };
}
