import { groupBy } from '../lib/multimap.ts';
import { isInFuture } from '../lib/time.ts';
import type { LastSent } from '../model/delivery.ts';
import { severityRank, worseOf, type Severity } from '../model/issue.ts';
import type { StormLimit } from '../model/settings.ts';
import { parseSummaryId, type Members, type StormSummary, type SummaryMember } from '../model/summary.ts';
import { endOfWait } from './clock.ts';
import type { Decision } from './decide.ts';
import { LONGEST_SUMMARY } from './storm.ts';

const COUNT_EDIT_GAP = 5000;
/** A summary that cannot be edited and has open issues is sent once it has had no news for this long. */
const PAUSE_BEFORE_SUMMARY = 10_000;
const OWNERS_NAMED = 3;

function openOf(members: Members): SummaryMember[] {
  return [...members.values()].filter(({ ended }) => !ended);
}

function counted<Name extends string>(rows: SummaryMember[], nameOf: (row: SummaryMember) => Name): [Name, number][] {
  return [...groupBy(rows, nameOf)]
    .map(([name, { length }]): [Name, number] => [name as Name, length])
    .sort(([, a], [, b]) => b - a);
}

export function worstMembers(members: Members, most: number): string[] {
  const rank = ({ ended, severity }: SummaryMember): number => (ended ? 0 : 10) + severityRank(severity);
  return [...members]
    .sort(([idA, a], [idB, b]) => rank(b) - rank(a) || a.firstSeen - b.firstSeen || (idA < idB ? -1 : 1))
    .slice(0, most)
    .map(([id]) => id);
}

export function summaryFrom(id: string, members: Members, worst: StormSummary['worst']): StormSummary {
  const open = openOf(members);
  const ended = [...members.values()].filter((row) => row.ended);
  const acks = open.flatMap(({ ack }) => ack ?? []);
  return {
    id,
    startedAt: parseSummaryId(id).startedAt,
    total: members.size,
    open: open.length,
    severity: open.reduce<Severity>((worst, { severity }) => worseOf(worst, severity), 'info'),
    reasons: counted(open.length > 0 ? open : ended, ({ reason }) => reason),
    ended: Object.fromEntries(counted(ended, (row) => row.ended ?? 'recovered')),
    acknowledged: acks.length,
    owners: [...new Map(acks.map((ack) => [ack.by, ack])).values()].slice(0, OWNERS_NAMED),
    snoozed: open.filter(({ snoozedUntil }) => snoozedUntil).length,
    worst,
  };
}

export function mentionsOf(members: Members): string[] {
  return [...new Set(openOf(members).flatMap(({ mention, ack }) => (ack ? [] : (mention ?? []))))];
}

function appearanceOf({
  open,
  acknowledged,
  snoozed,
  owners,
  worst,
  ...counts
}: StormSummary): Pick<LastSent, 'status' | 'detail'> {
  return {
    status: JSON.stringify([open === 0, acknowledged === open, snoozed === open, owners]),
    detail: JSON.stringify([open, acknowledged, snoozed, counts, worst.map(({ id }) => id)]),
  };
}

export function summarySentAfter(
  summary: StormSummary,
  members: Members,
  lastSent: LastSent | undefined,
  decision: Decision,
  now: number,
): LastSent {
  const appearance = { ...appearanceOf(summary), at: now };
  if (lastSent && decision.do === 'update') return { ...lastSent, ...appearance };
  const mentioned = [...new Set([...(lastSent?.mentioned ?? []), ...mentionsOf(members)])];
  return { ...(lastSent ?? appearance), notified: summary.severity, notifiedAt: now, mentioned };
}

/**
 * When a summary that cannot be edited is sent. One with open issues waits only for a short pause in the storm. One
 * with only resolved issues waits longer, for the recovery to finish.
 */
function uneditableDueAt({ id, open }: StormSummary, members: Members, { per }: StormLimit, now: number): number {
  const { startedAt, notBefore } = parseSummaryId(id);
  if (isInFuture(Math.max(startedAt, notBefore - per), now)) return now;
  const lastAt = [...members.values()].reduce((latest, { at }) => Math.max(latest, at), startedAt);
  const [pause, longest] =
    open > 0 ? [Math.min(per, PAUSE_BEFORE_SUMMARY), per] : [per, Math.max(per, LONGEST_SUMMARY)];
  return Math.max(notBefore, Math.min(lastAt + pause, startedAt + longest));
}

export function decideSummary(
  summary: StormSummary,
  members: Members,
  lastSent: LastSent | undefined,
  { canEdit, limit }: { canEdit: boolean; limit: StormLimit },
  now: number,
): Decision {
  if (members.size === 0 || (lastSent && !canEdit)) return { do: 'skip', because: 'sent' };
  if (!lastSent) {
    const until = canEdit ? now : uneditableDueAt(summary, members, limit, now);
    return until > now ? { do: 'wait', until, because: 'more may follow' } : { do: 'post' };
  }
  if (mentionsOf(members).some((name) => !lastSent.mentioned?.includes(name))) {
    return { do: 'followUp', note: 'Issues for you have joined this summary' };
  }
  const reminder = openOf(members).find(
    ({ reminder, at }) => reminder && at >= lastSent.notifiedAt + Math.max(reminder.gap, limit.per),
  )?.reminder;
  if (reminder) return { do: 'followUp', note: reminder.note, repeats: reminder.gap };
  const { status, detail } = appearanceOf(summary);
  if (status === lastSent.status && detail === lastSent.detail) return { do: 'skip', because: 'up to date' };
  const until = status === lastSent.status ? endOfWait(lastSent.at, COUNT_EDIT_GAP, now) : now;
  return until > now ? { do: 'wait', until, because: 'edits are merged' } : { do: 'update' };
}
