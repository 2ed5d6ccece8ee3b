import type { Fact } from '../model/facts.ts';
import type { Reason } from '../model/issue.ts';
import { asMatchable, matches } from '../model/match.ts';
import type { Override, RuleOverride, RuleSettings } from '../model/settings.ts';
import { about } from './rule.ts';
import { withTeam, type About, type TeamContext } from './team.ts';

/** The first override that matches. */
export function matchingOverride({ overrides }: RuleSettings, reason: Reason, about: About): Override | undefined {
  return overrides?.find(({ match }) => matches(match, asMatchable(about, reason)));
}

/** What the override leaves out is as the rule has it. `about` must have its team already. */
export function overridden(rule: RuleSettings, reason: Reason, about: About): RuleOverride {
  const override = matchingOverride(rule, reason, about);
  if (!override) return rule;
  return {
    for: override.for ?? rule.for,
    severity: override.severity ?? rule.severity,
    enabled: override.enabled ?? rule.enabled,
  };
}

/** What is configured for a reason and one object. Every rule that reads a timer, or asks if another is on, uses this. */
export function configuredFor(reason: Reason, object: Fact | About, context: TeamContext): RuleOverride {
  const rule = context.settings.rules[reason] ?? {};
  if (!rule.overrides) return rule;
  return overridden(rule, reason, withTeam('routingLabels' in object ? object : about(object), context));
}

export function isEnabledFor(reason: Reason, object: Fact | About, context: TeamContext): boolean {
  return configuredFor(reason, object, context).enabled !== false;
}
