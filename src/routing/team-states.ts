import type { Acknowledgement, TeamState } from '../model/acknowledgement.ts';
import { wasRouted, type Issue } from '../model/issue.ts';
import type { Route, Settings } from '../model/settings.ts';
import { severityForTeam } from '../model/team-states.ts';
import { isTeamReceiver, ofTeam } from '../model/teams.ts';
import type { MatchedRoutes } from './routes.ts';

/** Whether a route tells one team from another. */
export function isByTeam({ match, to, escalate }: Route, settings: Settings): boolean {
  return match.team !== undefined || [...to, ...(escalate?.to ?? [])].some((name) => isTeamReceiver(name, settings));
}

/**
 * What was done to an issue before it had any team's state holds for the teams that it affected then. That covers a
 * click while it was pending, or before the configuration had teams.
 */
function firstState(issue: Issue, team: string, members: Issue[]): TeamState {
  if (issue.teamStates || (!issue.ack && !issue.snooze)) return {};
  const times = members
    .filter(({ routingLabels }) => routingLabels.team === team)
    .map(({ openedAt, firstSeen }) => (wasRouted(issue) ? openedAt : undefined) ?? firstSeen);
  const ifAffected = <Held extends Acknowledgement>(held: Held | undefined): Held | undefined =>
    held && (times.length === 0 || times.some((at) => at <= held.at))
      ? { ...held, severity: severityForTeam(issue, team) }
      : undefined;
  return { ack: ifAffected(issue.ack), snooze: ifAffected(issue.snooze) };
}

/** Gives a state of its own to each team that an issue reaches through its members. */
export function withTeamsTracked(issue: Issue, matched: MatchedRoutes, members: Issue[], settings: Settings): Issue {
  const owner = issue.teamFrom && issue.routingLabels.team;
  const added = new Map<string, TeamState>();
  for (const [route, teams] of matched.teams)
    for (const team of teams) {
      if (team === undefined || team === owner || added.has(team) || ofTeam(issue.teamStates, team)) continue;
      if (route.to.length > 0 && isByTeam(route, settings)) added.set(team, firstState(issue, team, members));
    }
  return added.size > 0 ? { ...issue, teamStates: { ...issue.teamStates, ...Object.fromEntries(added) } } : issue;
}

/** A team that comes back starts afresh. */
export function withoutFormerTeams(issue: Issue): Issue {
  if (!issue.teamStates || !issue.teamChanges) return issue;
  const states = Object.entries(issue.teamStates);
  const kept = states.filter(([team]) => !ofTeam(issue.teamChanges, team)?.ended);
  return kept.length < states.length ? { ...issue, teamStates: Object.fromEntries(kept) } : issue;
}
