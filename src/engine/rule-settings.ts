import { isSameSubject, worseOf, type Issue } from '../model/issue.ts';
import type { Finding } from '../model/result.ts';
import type { RuleOverride } from '../model/settings.ts';
import { dependsOnMembers, severityForMember } from '../rules/member-overrides.ts';
import { matchingOverride, overridden } from '../rules/overrides.ts';
import { definitionOf, isRollup, ruleSettingsOf } from '../rules/registry.ts';
import { about as aboutFact, isOnAnywhere } from '../rules/rule.ts';
import { withTeam, type About, type TeamContext } from '../rules/team.ts';

type Configurable = About & Pick<Finding, 'reason' | 'objects' | 'severity'>;

/** Such a rollup has the reason of its members, and each of them has its own settings already. */
function hasReasonOfMembers({ subject }: About): boolean {
  return subject.kind === 'Error' || subject.kind === 'Progressing';
}

/**
 * The timer, severity and switch that are configured for one issue. A rollup has no labels or team, so unless an
 * override matches the rollup itself, it is as urgent as the overrides make it for the most urgent of its `members`.
 */
export function settingsOf(about: Configurable, context: TeamContext, members: Issue[] = []): RuleOverride {
  const { reason, objects = [] } = about;
  const rule = ruleSettingsOf(context.settings, reason);
  if (!dependsOnMembers(reason, context.settings)) return rule;
  if (hasReasonOfMembers(about)) return { enabled: isOnAnywhere(rule) };
  // A rollup is evaluated before its members, so at first it has only its objects.
  const own = members.filter((member) => !isRollup(member));
  const all = [...own, ...objects.map((object) => withTeam(aboutFact(object), context))];
  const others = all.filter(({ subject }) => !isSameSubject(subject, about.subject));
  if (others.length === 0 || matchingOverride(rule, reason, about)) return overridden(rule, reason, about);
  const defaults = definitionOf(reason);
  const each = others.map((member) => overridden(rule, reason, member));
  const severities = others.map((member) => severityForMember(reason, member, context.settings));
  return {
    enabled: rule.enabled,
    for: each.reduce((least, one) => Math.min(least, one.for ?? defaults.for), Infinity),
    severity: severities.some(Boolean)
      ? severities.map((severity) => severity ?? about.severity ?? defaults.severity).reduce(worseOf)
      : undefined,
  };
}
