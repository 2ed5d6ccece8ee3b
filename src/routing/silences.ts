import type { TeamState } from '../model/acknowledgement.ts';
import { wasRouted, withEntry, type Issue, type Matchable, type Staged } from '../model/issue.ts';
import { matches } from '../model/match.ts';
import type { Silence } from '../model/settings.ts';
import { withTeamStates } from '../model/team-states.ts';
import { isRollup } from '../rules/registry.ts';
import { membersThatRoute } from './members.ts';

/**
 * A parent issue as if it were about one of its members: its own severity and reason, with the member's subject and
 * labels.
 */
export function asAbout(
  { severity, reason, category }: Matchable,
  { subject, routingLabels }: Pick<Matchable, 'subject' | 'routingLabels'>,
): Matchable {
  return { severity, reason, category, subject, routingLabels };
}

export function hasBegun({ start = 0 }: Silence, now: number): boolean {
  return start <= now;
}

/** Of the silences in force that match, the one that ends last. */
export function silenceOn(issue: Matchable, silences: Silence[], now: number): Silence | undefined {
  let longest: Silence | undefined;
  for (const silence of silences) {
    if (silence.until > (longest?.until ?? now) && hasBegun(silence, now) && matches(silence.match, issue))
      longest = silence;
  }
  return longest;
}

/** A rollup has no project or labels of its own, so it is silenced for as long as all of its members are. */
function silenceOnAll(parent: Matchable, members: Matchable[], silences: Silence[], now: number): Silence | undefined {
  if (!isRollup(parent)) return undefined;
  let shortest: Silence | undefined;
  for (const member of members) {
    const silence = silenceOn(asAbout(parent, member), silences, now);
    if (!silence) return undefined;
    if (silence.until < (shortest?.until ?? Infinity)) shortest = silence;
  }
  return shortest;
}

/**
 * An issue that outlasts planned work is told again if no one has taken it. A window that recurs does so only once for
 * each issue, or a nightly one would repeat every old issue every night.
 */
function afterPlannedWork(issue: Issue, { id, planned }: NonNullable<Issue['silence']>, now: number): Issue {
  const { state, severity, coveredBy, toldAfter = [] } = issue;
  if (!planned || state !== 'open' || severity === 'info' || coveredBy || toldAfter.includes(id)) return issue;
  const note = `Still open, and its ${planned === 'window' ? 'maintenance window' : 'silence'} has ended`;
  const told = <State extends TeamState>(each: State): State =>
    each.ack || each.snooze || !wasRouted(issue) ? each : { ...each, renotify: { at: now, note, countsAsStorm: true } };
  const next = withTeamStates(told(issue), told);
  return planned === 'window' ? { ...next, toldAfter: [...toldAfter, id] } : next;
}

function silenced(issue: Issue, members: Issue[], silences: Silence[], now: number): Issue {
  const routing = membersThatRoute(issue, members);
  const longest =
    silenceOn(issue, silences, now) ?? silenceOnAll(issue, routing.length > 0 ? routing : members, silences, now);
  if (longest?.id === issue.silence?.id && longest?.until === issue.silence?.until) return issue;
  if (!longest) {
    const ended = withEntry({ ...issue, silence: undefined }, { at: now, what: 'silence ended' });
    return issue.silence ? afterPlannedWork(ended, issue.silence, now) : ended;
  }
  const { id, start, until, by, via, window } = longest;
  const planned = window ? 'window' : start === undefined ? undefined : 'once';
  const next: Issue = { ...issue, silence: { id, until, planned } };
  if (id === issue.silence?.id) return next;
  return withEntry(next, {
    at: now,
    ...(window ? { what: `silenced by ${id}` } : { by, via, what: `silenced it with ${id}` }),
  });
}

/** Nothing is stored when a silence begins or a window ends, and either may concern an issue through its members. */
function nextScheduledChange(silences: Silence[], now: number): number {
  let next = Infinity;
  for (const { start, until } of silences)
    if (start !== undefined && until > now) next = Math.min(next, start > now ? start : until);
  return next;
}

export function applySilences(
  issue: Issue,
  { members, silences, now }: { members: Issue[]; silences: Silence[]; now: number },
): Staged {
  const next = silenced(issue, members, silences, now);
  return { issue: next, evaluateAt: Math.min(next.silence?.until ?? Infinity, nextScheduledChange(silences, now)) };
}
