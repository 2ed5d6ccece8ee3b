import { someOf } from '../../lib/text.ts';
import { formatAge } from '../../lib/time.ts';
import type { Issue, Matchable } from '../../model/issue.ts';
import { matcherText } from '../../model/match.ts';
import { subjectName } from '../../model/resource.ts';
import type { Settings } from '../../model/settings.ts';
import { ofTeam } from '../../model/teams.ts';
import { matchingOverride } from '../../rules/overrides.ts';
import { declaredReason, isRollup, ruleSettingsOf } from '../../rules/registry.ts';
import { teamsOf } from '../../views/team.ts';

type Owned = Matchable & Pick<Issue, 'teamFrom' | 'teamChanges'>;

const TEAMS_NAMED = 12;

function noTeamLine(issue: Owned, { teamLabel }: Settings): string {
  if (isRollup(issue) && !issue.routingLabels.destinationNamespace) return 'It has no team.';
  const places =
    issue.subject.kind === 'Application'
      ? 'it, its ApplicationSet, its AppProject or a watched Namespace that it deploys to'
      : 'it or its Namespace';
  return `It has no team: there is no label ${teamLabel} on ${places}.`;
}

function ownTeamLine({ teamFrom }: Owned, team: string, { teamLabel }: Settings): string {
  if (!teamFrom) return `Its team is ${team}.`;
  if (teamFrom.kind === 'Receiver') return `Its team is ${team}, whose receiver it is about.`;
  return `Its team is ${team}, from the label ${teamLabel} on ${subjectName(teamFrom)} in ${teamFrom.cluster}.`;
}

/** How an issue's team was found. A config that has no teams gets no line about an issue that has none. */
export function teamLines(issue: Owned, settings: Settings): string[] {
  const { team } = issue.routingLabels;
  const teams = teamsOf(issue);
  const hasTeams = Object.keys(settings.teams).length > 0;
  if (teams.length === 0) return hasTeams ? [noTeamLine(issue, settings)] : [];
  const unlisted = hasTeams ? teams.filter((each) => !ofTeam(settings.teams, each)) : [];
  return [
    ...(team !== undefined && (issue.teamFrom || !issue.teamParts) ? [ownTeamLine(issue, team, settings)] : []),
    ...(issue.teamParts ? [`It goes to the teams of its members: ${someOf(teams, TEAMS_NAMED)}.`] : []),
    ...(unlisted.length > 0 ? [`The config's teams do not include ${someOf(unlisted, TEAMS_NAMED)}.`] : []),
  ];
}

/** Which of its rule's overrides an issue matches, if any. */
export function overrideLine(issue: Matchable, settings: Settings): string | undefined {
  const rule = ruleSettingsOf(settings, issue.reason);
  const override = matchingOverride(rule, issue.reason, issue);
  if (!override) return undefined;
  const effects = [
    override.enabled !== undefined && `switches the rule ${override.enabled ? 'on' : 'off'}`,
    override.for !== undefined && `sets the timer to ${formatAge(override.for)}`,
    override.severity && `makes it ${override.severity}`,
  ];
  const place = `rules.${declaredReason(issue.reason, settings)}.overrides[${rule.overrides?.indexOf(override)}]`;
  return `${place} (${matcherText(override.match) || 'everything'}) ${effects.filter(Boolean).join(' and ') || 'changes nothing'}.`;
}
