import { fitsAny } from '../lib/glob.ts';
import { count } from '../lib/text.ts';
import { notifyOptionsFor } from '../model/acknowledgement.ts';
import { worseOf, type Description, type Issue } from '../model/issue.ts';
import { matches } from '../model/match.ts';
import { affectedLine } from '../model/rollup.ts';
import type { Matcher } from '../model/settings.ts';
import { withStateFor, withStateOfTeams } from '../model/team-states.ts';
import { ofTeam, type TeamPart } from '../model/teams.ts';

// An issue as a team sees it: a rollup with only that team's members, or an issue that has moved to another team.

/** The teams that an issue now belongs to: its own, and those of a rollup's members. */
export function teamsOf({
  routingLabels,
  teamParts = {},
  teamChanges,
}: Pick<Issue, 'routingLabels' | 'teamParts' | 'teamChanges'>): string[] {
  const ofMembers = Object.keys(teamParts).filter((team) => !ofTeam(teamChanges, team)?.ended);
  return [...new Set([...(routingLabels.team === undefined ? [] : [routingLabels.team]), ...ofMembers])];
}

/** The rule's own words count, name and quote the members of every team, so only those about the cause are kept. */
function describePart(issue: Issue, parts: TeamPart[], affected: number): Description {
  const { what, action, since } = issue.description;
  const { why = '', details = [] } = parts[0] ?? {};
  const firstKind = parts[0]?.memberKind ?? 'object';
  const memberKind = parts.every((part) => part.memberKind === firstKind) ? firstKind : 'object';
  const members = count(affected, memberKind);
  const names = parts.flatMap((part) => part.names);
  const common = { action, since, memberKind, details: [affectedLine(names, affected), ...details] };
  const error = why.startsWith(': ') ? why : '';
  if (!issue.followsMembers) return { ...common, what, why: `, which affects ${members}${error}` };
  const doing = issue.subject.kind === 'Progressing' ? 'waiting to become Ready' : 'failing with a shared error';
  const flaps = issue.flapping ? ' on and off (flapping)' : '';
  return { ...common, what: `${members} ${affected === 1 ? 'has' : 'have'} been ${doing}${flaps}`, why };
}

/** A rollup with only the members of these teams. Of any other issue, only who has taken it may differ. */
export function seenByTeams(whole: Issue, teams: string[]): Issue {
  const issue = withStateOfTeams(whole, teams);
  const known = teams.filter((team) => ofTeam(issue.teamParts, team));
  const current = known.filter((team) => !ofTeam(issue.teamChanges, team)?.ended);
  const shown = current.length > 0 ? current : known;
  const parts = shown.flatMap((team) => ofTeam(issue.teamParts, team) ?? []);
  const isOwner = issue.teamFrom && teams.includes(issue.routingLabels.team ?? '');
  if (parts.length === 0 || isOwner) return issue;
  const affected = parts.reduce((sum, part) => sum + part.affected, 0);
  return {
    ...issue,
    routingLabels: { ...issue.routingLabels, team: shown.length === 1 ? shown[0] : undefined },
    severity: parts.map(({ severity }) => severity).reduce(worseOf),
    affected,
    description: describePart(issue, parts, affected),
    teamParts: Object.fromEntries(Object.entries(issue.teamParts ?? {}).filter(([team]) => shown.includes(team))),
  };
}

/** The issues that a matcher takes. One that names teams takes their part of a rollup. */
export function selected(issues: Issue[], match: Matcher): Issue[] {
  if (Object.values(match).every((each) => each === undefined)) return issues.slice();
  const { team: globs, ...rest } = match;
  return issues.flatMap((issue) => {
    if (!globs || (!issue.teamParts && !issue.teamStates)) return matches(match, issue) ? issue : [];
    const teams = teamsOf(issue).filter((team) => fitsAny(globs, team));
    const seen = teams.length > 0 ? seenByTeams(issue, teams) : undefined;
    return seen && matches(rest, seen) ? seen : [];
  });
}

/**
 * What a receiver is sent. `isFormer` is set once the issue is no longer its team's, and `isOthers` for a recurrence
 * that never was.
 */
type ReceiverView = { issue: Issue; isFormer?: true; isOthers?: true };

/**
 * People can read that an issue has moved, so their message is closed at once. A program takes any end for "resolved",
 * so it is told of the move, and of the end only when that has really come.
 */
export function seenByReceiver(issue: Issue, receiver: string, isReadByPeople: boolean): ReceiverView {
  const isRouted = issue.receivers.includes(receiver);
  const options = notifyOptionsFor(issue, receiver);
  const teams = isRouted ? options.teams : ofTeam(issue.previous?.teams, receiver);
  if (!teams) return { issue: withStateFor(issue, options) };
  if (!isRouted && !teamsOf(issue).some((team) => teams.includes(team))) return { issue, isOthers: true };
  const seen = seenByTeams(issue, teams);
  const changes = teams.flatMap((team) => ofTeam(issue.teamChanges, team) ?? []).sort((a, b) => b.at - a.at);
  const [last] = changes;
  if (!last) return { issue: seen };
  if (!last.ended || changes.filter(({ ended }) => ended).length < teams.length) {
    const isNews = !last.ended && last.at > (seen.renotify?.at ?? 0);
    return { issue: isNews ? { ...seen, renotify: { at: last.at, note: 'It is with your team again' } } : seen };
  }
  const ending = { state: 'resolved', resolution: last.ended, resolvedAt: last.at, clearSince: undefined } as const;
  if (last.ended !== 'moved') return { issue: { ...seen, ...ending }, isFormer: true };
  const { team } = issue.routingLabels;
  const line = `It has moved ${team === undefined || issue.teamParts ? 'away from your team' : `to team ${team}`}.`;
  const description = { ...seen.description, details: [line, ...(seen.description.details ?? [])] };
  const isClosed = isReadByPeople || issue.state === 'resolved';
  return { issue: { ...seen, description, ...(isClosed && ending) }, isFormer: true };
}
