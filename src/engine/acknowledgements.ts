import { someOf } from '../lib/text.ts';
import { formatAge } from '../lib/time.ts';
import type { Action, Actor, TeamState } from '../model/acknowledgement.ts';
import { severityRank, withEntry, type Issue, type Severity, type Staged } from '../model/issue.ts';
import type { Settings } from '../model/settings.ts';
import { severityForTeam, withTeamStates } from '../model/team-states.ts';
import { ofTeam } from '../model/teams.ts';

const NOUNS = { ack: 'acknowledgement', snooze: 'snooze' };
const TEAMS_NAMED = 3;

function forTeams(teams: string[]): string {
  return ` for ${teams.length === 1 ? 'team' : 'teams'} ${someOf(teams, TEAMS_NAMED)}`;
}

/** Returns the same object when there is nothing to change. The first to acknowledge is the owner. */
function afterAction<State extends TeamState>(
  state: State,
  action: Action,
  click: Actor & { at: number; severity: Severity },
): State {
  if (action.do === 'ack') return state.ack ? state : { ...state, ack: click, renotify: undefined };
  if (action.do === 'unack') return state.ack ? { ...state, ack: undefined } : state;
  if (action.for === 0) return state.snooze ? { ...state, snooze: undefined } : state;
  const until = click.at + action.for;
  if (state.snooze?.at === click.at && state.snooze.until === until) return state;
  return { ...state, snooze: { ...click, until }, renotify: undefined };
}

function actionText(action: Action): string {
  if (action.do !== 'snooze') return action.do === 'ack' ? 'acknowledged' : 'undid the acknowledgement';
  return action.for === 0 ? 'ended the snooze' : `snoozed it for ${formatAge(action.for)}`;
}

/**
 * Returns the same object when there is nothing to change. An action holds for `teams`, if it came from a receiver of
 * theirs, and otherwise for every team that the issue has now.
 */
export function applyAction(issue: Issue, action: Action, actor: Actor, now: number, teams?: string[]): Issue {
  const click = { ...actor, at: now, severity: issue.severity };
  const { team: owner } = issue.routingLabels;
  const apart = teams?.filter((team) => ofTeam(issue.teamStates, team)) ?? [];
  const isForIssue = apart.length === 0 || (owner !== undefined && teams?.includes(owner));
  let next = withTeamStates(issue, (state, team) =>
    teams && !teams.includes(team)
      ? state
      : afterAction(state, action, { ...click, severity: severityForTeam(issue, team) }),
  );
  // Whoever takes it for the team that it has moved to replaces the owner from the old team.
  const isTakenOver = action.do === 'ack' && ofTeam(next.teamStates, owner) !== ofTeam(issue.teamStates, owner);
  if (isForIssue) next = afterAction(isTakenOver ? { ...next, ack: undefined } : next, action, click);
  if (next === issue) return issue;
  return withEntry(next, { ...actor, at: now, what: actionText(action) + (isForIssue ? '' : forTeams(apart)) });
}

/** `what` is for the timeline. */
type Expiry<State> = { state: State; what: string[]; nextAt: number };

function expired<State extends TeamState>(
  given: State,
  severity: Severity,
  { ackExpiresAfter = Infinity }: Settings,
  now: number,
): Expiry<State> {
  const expiry: Expiry<State> = { state: given, what: [], nextAt: Infinity };
  for (const field of ['ack', 'snooze'] as const) {
    const held = given[field];
    if (!held) continue;
    const endsAt = field === 'ack' ? held.at + ackExpiresAfter : (given.snooze?.until ?? Infinity);
    if (now >= endsAt) {
      const renotify = { at: now, note: `Still open, and its ${NOUNS[field]} has run out` };
      expiry.state = { ...expiry.state, [field]: undefined, renotify };
      expiry.what.push(`${NOUNS[field]} ran out`);
    } else if (severityRank(severity) > severityRank(held.severity)) {
      // The rise in severity already sends a notification, so `renotify` is not set.
      expiry.state = { ...expiry.state, [field]: undefined };
      expiry.what.push(`${NOUNS[field]} dropped: now ${severity}`);
    } else expiry.nextAt = Math.min(expiry.nextAt, endsAt);
  }
  return expiry;
}

/** Drops an acknowledgement or a snooze that has run out, or that was given when the issue was less severe. */
export function expireAcknowledgements(issue: Issue, { settings, now }: { settings: Settings; now: number }): Staged {
  if (!issue.ack && !issue.snooze && !issue.teamStates) return { issue };
  const whole = expired(issue, issue.severity, settings, now);
  let evaluateAt = whole.nextAt;
  const teamsBy = new Map<string, string[]>();
  const next = withTeamStates(whole.state, (given, team) => {
    const { state, what, nextAt } = expired(given, severityForTeam(issue, team), settings, now);
    evaluateAt = Math.min(evaluateAt, nextAt);
    for (const text of what) if (!whole.what.includes(text)) teamsBy.set(text, [...(teamsBy.get(text) ?? []), team]);
    return state;
  });
  const entries = [...whole.what, ...[...teamsBy].map(([text, teams]) => text + forTeams(teams))];
  return { issue: entries.reduce((each, what) => withEntry(each, { at: now, what }), next), evaluateAt };
}
