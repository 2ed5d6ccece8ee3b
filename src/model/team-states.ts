import { teamsActedFor, type NotifyOptions, type TeamState } from './acknowledgement.ts';
import { milderOf, type Issue, type Severity } from './issue.ts';
import { ofTeam } from './teams.ts';

export function withTeamStates(issue: Issue, change: (state: TeamState, team: string) => TeamState): Issue {
  if (!issue.teamStates) return issue;
  const states = Object.entries(issue.teamStates).map(([team, state]) => [team, change(state, team)] as const);
  const isSame = states.every(([team, state]) => state === ofTeam(issue.teamStates, team));
  return isSame ? issue : { ...issue, teamStates: Object.fromEntries(states) };
}

/** The owner of a cause sees all of it, and any other team only its part. */
export function severityForTeam(issue: Issue, team: string): Severity {
  const isOwner = issue.teamFrom && issue.routingLabels.team === team;
  const part = isOwner ? undefined : ofTeam(issue.teamParts, team);
  return part ? milderOf(issue.severity, part.severity) : issue.severity;
}

/** For a receiver of several teams, an issue is taken or snoozed only if it is for each of them. */
export function withStateOfTeams(issue: Issue, teams: string[]): Issue {
  if (!issue.teamStates) return issue;
  const current = teams.filter((team) => !ofTeam(issue.teamChanges, team)?.ended);
  if (current.length === 0) return issue;
  const states = current.map((team) => ofTeam(issue.teamStates, team) ?? issue);
  const ofAll = <Field extends 'ack' | 'snooze'>(field: Field): TeamState[Field] =>
    states.every((state) => state[field]) ? states[0]?.[field] : undefined;
  const waiting = states.flatMap(({ unacknowledgedSince }) => unacknowledgedSince ?? []);
  return {
    ...issue,
    ack: ofAll('ack'),
    snooze: ofAll('snooze'),
    unacknowledgedSince: waiting.length > 0 ? Math.min(...waiting) : undefined,
    renotify: states.flatMap(({ renotify }) => renotify ?? []).sort((a, b) => b.at - a.at)[0],
  };
}

/** The issue with the acknowledgement and snooze that a receiver with these options is shown. */
export function withStateFor(issue: Issue, options: NotifyOptions): Issue {
  const teams = teamsActedFor(options);
  return teams ? withStateOfTeams(issue, teams) : issue;
}
