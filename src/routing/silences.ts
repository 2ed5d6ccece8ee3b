import { fitsAny } from '../lib/glob.ts';
import { groupBy } from '../lib/multimap.ts';
import type { TeamState } from '../model/acknowledgement.ts';
import { wasRouted, withEntry, type Issue, type Matchable, type Staged } from '../model/issue.ts';
import { matches } from '../model/match.ts';
import type { Silence } from '../model/settings.ts';
import { withTeamStates } from '../model/team-states.ts';
import { isRollup } from '../rules/registry.ts';
import { membersThatRoute } from './members.ts';

/** `member` is the issue that it is about, if there is one. */
export type AsAbout = Matchable & { member?: Matchable };

/**
 * A parent issue as if it were about one of its members: its own severity and reason, with the member's subject and
 * labels.
 */
export function asAbout(parent: Matchable, about: Matchable | Pick<Matchable, 'subject' | 'routingLabels'>): AsAbout {
  const { severity, reason, category } = parent;
  const member = about !== parent && 'reason' in about ? about : undefined;
  return { severity, reason, category, subject: about.subject, routingLabels: about.routingLabels, member };
}

function reaches({ addresses, isRouted }: Silence, issue: Matchable): boolean {
  return !addresses || (isRouted?.(issue) ?? false);
}

function hasBegun({ start = 0 }: Silence, now: number): boolean {
  return start <= now;
}

/** Of the silences in force that match, the one that ends last. */
export function silenceOn(issue: Matchable, silences: Silence[], now: number): Silence | undefined {
  let longest: Silence | undefined;
  for (const silence of silences) {
    if (silence.until > (longest?.until ?? now) && hasBegun(silence, now) && matches(silence.match, issue))
      longest = reaches(silence, issue) ? silence : longest;
  }
  return longest;
}

/** A rollup has no project or labels of its own, so it is silenced for as long as all of its members are. */
function silenceOnAll(parent: Matchable, members: Matchable[], silences: Silence[], now: number): Silence | undefined {
  if (!isRollup(parent)) return undefined;
  const reaching = silences.filter((silence) => reaches(silence, parent));
  let shortest: Silence | undefined;
  for (const member of members) {
    const silence = silenceOn(asAbout(parent, member), reaching, now);
    if (!silence) return undefined;
    if (silence.until < (shortest?.until ?? Infinity)) shortest = silence;
  }
  return shortest;
}

type Applied = NonNullable<TeamState['silence']>;

function applied({ id, start, until, window }: Silence): Applied {
  if (window) return { id, until, planned: 'window', window: window.key };
  return { id, until, planned: start === undefined ? undefined : 'once' };
}

function isSame(a: Applied | undefined, b: Applied | undefined): boolean {
  return a?.id === b?.id && a?.until === b?.until && a?.window === b?.window;
}

/** An issue also leaves a silence that goes on: its labels change, or a member that is not silenced joins it. */
function isInForce(left: Applied, silences: Silence[], now: number): boolean {
  return silences.some((silence) => silence.until > now && isSame(applied(silence), left));
}

/**
 * An issue that outlasts planned work is told again if no one has taken it. A window that recurs does so only once for
 * each issue, or a nightly one would repeat every old issue every night. `given` is the issue's state, or a team's.
 */
function afterPlannedWork<State extends TeamState>(given: State, issue: Issue, ended: Applied, now: number): State {
  const { planned, window } = ended;
  const wasTold = window !== undefined && [issue, given].some(({ toldAfter }) => toldAfter?.includes(window));
  if (!planned || issue.state !== 'open' || issue.severity === 'info' || issue.coveredBy || wasTold) return given;
  const note = `Still open, and its ${planned === 'window' ? 'maintenance window' : 'silence'} has ended`;
  const next = window === undefined ? given : { ...given, toldAfter: [...(given.toldAfter ?? []), window] };
  return given.ack || given.snooze || !wasRouted(issue)
    ? next
    : { ...next, renotify: { at: now, note, countsAsStorm: true } };
}

/** Planned work may silence one team's part of a rollup while the rest goes on. That team is told at its end too. */
function withTeamsSilenced(issue: Issue, members: Issue[], silences: Silence[], now: number): Issue {
  if (!issue.teamStates) return issue;
  const planned = silences.filter((silence) => silence.start !== undefined && hasBegun(silence, now));
  const byTeam = groupBy(planned.length > 0 ? members : [], ({ routingLabels }) => routingLabels.team ?? '');
  return withTeamStates(issue, (state, team) => {
    const found = silenceOnAll(issue, byTeam.get(team) ?? [], planned, now);
    const silence = found && applied(found);
    if (isSame(silence, state.silence)) return state;
    const next = { ...state, silence };
    const ended = !silence && state.silence;
    return ended && !isInForce(ended, silences, now) ? afterPlannedWork(next, issue, ended, now) : next;
  });
}

function unsilenced(issue: Issue, left: Applied, silences: Silence[], now: number): Issue {
  const goesOn = isInForce(left, silences, now);
  const what = goesOn ? `${left.id} no longer matches ${isRollup(issue) ? 'all of it' : 'it'}` : 'silence ended';
  const next = withEntry({ ...issue, silence: undefined }, { at: now, what });
  if (goesOn) return next;
  const told = <State extends TeamState>(state: State): State => afterPlannedWork(state, issue, left, now);
  return withTeamStates(told(next), told);
}

/** A rollup's own name is not that of a member, so it would fit `name=!checkout` and hide what that was meant to spare. */
function sparesAny({ match }: Silence, members: Issue[]): boolean {
  return (['kind', 'namespace', 'name'] as const).some((key) => {
    const excluding = match[key]?.filter((glob) => glob.startsWith('!')) ?? [];
    return excluding.length > 0 && members.some(({ subject }) => !fitsAny(['*', ...excluding], subject[key]));
  });
}

function silenced(issue: Issue, members: Issue[], silences: Silence[], now: number): Issue {
  const own = isRollup(issue) ? silences.filter((silence) => !sparesAny(silence, members)) : silences;
  const longest = silenceOn(issue, own, now) ?? silenceOnAll(issue, members, silences, now);
  if (!longest) return issue.silence ? unsilenced(issue, issue.silence, silences, now) : issue;
  const silence = applied(longest);
  if (isSame(silence, issue.silence)) return issue;
  const { id, by, via, name, window } = longest;
  const next: Issue = { ...issue, silence };
  if (id === issue.silence?.id) return next;
  return withEntry(next, {
    at: now,
    ...(window ? { what: `silenced by ${id}` } : { by, via, name, what: `silenced it with ${id}` }),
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
  const routing = membersThatRoute(issue, members);
  const counted = routing.length > 0 ? routing : members;
  const next = silenced(withTeamsSilenced(issue, counted, silences, now), counted, silences, now);
  return { issue: next, evaluateAt: Math.min(next.silence?.until ?? Infinity, nextScheduledChange(silences, now)) };
}
