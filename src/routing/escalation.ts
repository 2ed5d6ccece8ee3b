import type { TeamState } from '../model/acknowledgement.ts';
import type { Issue, Severity } from '../model/issue.ts';
import type { Route, Settings } from '../model/settings.ts';
import { severityForTeam, withTeamStates } from '../model/team-states.ts';
import { ofTeam } from '../model/teams.ts';
import { outsideQuietHoursAt } from './quiet-hours.ts';
import type { MatchedRoutes } from './routes.ts';
import { isByTeam } from './team-states.ts';

/** `escalating` has the routes that are due to escalate, and for which teams. `evaluateAt` is when the next is. */
type Escalation = { issue: Issue; escalating: MatchedRoutes['teams']; evaluateAt: number };

function waitingSince<State extends TeamState>(state: State, unacknowledgedSince: number | undefined): State {
  return state.unacknowledgedSince === unacknowledgedSince ? state : { ...state, unacknowledgedSince };
}

/** Quiet hours do not count as time in which someone could have acknowledged it. */
function withWait<State extends TeamState>(state: State, severity: Severity, routes: Route[], now: number): State {
  if (state.ack ?? state.snooze) return waitingSince(state, undefined);
  const notifiableAt = routes.map(({ quietHours }) => outsideQuietHoursAt(quietHours, severity, now));
  const from = notifiableAt.length > 0 ? notifiableAt : [now];
  return waitingSince(state, Math.min(state.unacknowledgedSince ?? Infinity, ...from));
}

/** For an issue that no one is expected to take for now. */
export function withoutEscalation(issue: Issue): Issue {
  return withTeamStates(waitingSince(issue, undefined), (state) => waitingSince(state, undefined));
}

/** Each team that has a state of its own has its own time to take the issue. */
export function escalationOf(
  given: Issue,
  { routes, teams }: MatchedRoutes,
  { settings, now }: { settings: Settings; now: number },
): Escalation {
  const routesOf = new Map<string | undefined, Route[]>();
  if (given.teamStates)
    for (const [route, takers] of teams)
      for (const team of takers) routesOf.set(team, [...(routesOf.get(team) ?? []), route]);
  const issue = withTeamStates(withWait(given, given.severity, routes, now), (state, team) => {
    const own = routesOf.get(team);
    // No route is taken for a team whose members are all silenced or fixed.
    return own ? withWait(state, severityForTeam(given, team), own, now) : waitingSince(state, undefined);
  });
  const escalation: Escalation = { issue, escalating: new Map(), evaluateAt: Infinity };
  for (const [route, takers] of teams) {
    if (!route.escalate) continue;
    const states = isByTeam(route, settings) ? issue.teamStates : undefined;
    for (const team of takers) {
      const at = ((ofTeam(states, team) ?? issue).unacknowledgedSince ?? Infinity) + route.escalate.after;
      if (at > now) escalation.evaluateAt = Math.min(escalation.evaluateAt, at);
      else escalation.escalating.set(route, (escalation.escalating.get(route) ?? new Set()).add(team));
    }
  }
  return escalation;
}
