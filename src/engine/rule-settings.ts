import { isSameSubject, worseOf, type Issue, type Reason } from '../model/issue.ts';
import type { RuleOverride, Settings } from '../model/settings.ts';
import { matchingOverride, overridden } from '../rules/overrides.ts';
import { definitionOf, overrideOf } from '../rules/registry.ts';
import { isOnAnywhere } from '../rules/rule.ts';
import type { About } from '../rules/team.ts';

/** Such a rollup has the reason of its members, and each of them has its own settings already. */
export function hasReasonOfMembers({ subject }: About): boolean {
  return subject.kind === 'Error' || subject.kind === 'Progressing';
}

/**
 * The timer, severity and switch that are configured for one issue. A rollup has no labels or team, so unless an
 * override matches the rollup itself, it is as urgent as the overrides make it for the most urgent of its `members`.
 */
export function settingsOf(reason: Reason, about: About, settings: Settings, members: Issue[] = []): RuleOverride {
  const rule = overrideOf(settings, reason);
  if (!rule.overrides) return rule;
  if (hasReasonOfMembers(about)) return { enabled: isOnAnywhere(rule) };
  const others = members.filter(({ subject }) => !isSameSubject(subject, about.subject));
  if (others.length === 0 || matchingOverride(rule, reason, about)) return overridden(rule, reason, about);
  const defaults = definitionOf(reason);
  const each = others.map((member) => overridden(rule, reason, member));
  return {
    enabled: rule.enabled,
    for: each.reduce((least, one) => Math.min(least, one.for ?? defaults.for), Infinity),
    severity: each.some(({ severity }) => severity)
      ? each.map(({ severity = defaults.severity }) => severity).reduce(worseOf)
      : undefined,
  };
}
