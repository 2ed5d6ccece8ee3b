import { milderOf, severityRank, type Issue, type Reason, type Severity } from '../model/issue.ts';
import type { Settings } from '../model/settings.ts';
import { matchingOverride } from './overrides.ts';
import { definitionOf, isRollup, ruleSettingsOf } from './registry.ts';
import type { About } from './team.ts';

// How the overrides that match a rollup's members bear on the rollup, which has no labels or team of its own.

export function dependsOnMembers(reason: Reason, settings: Settings): boolean {
  if (ruleSettingsOf(settings, reason).overrides) return true;
  const { memberReasons } = definitionOf(reason);
  return memberReasons !== undefined && Object.values(memberReasons).some((each) => settings.rules[each]?.overrides);
}

/** The severity that is configured for a rollup on account of one member. Failing that, the member's own, if lowered. */
export function severityForMember(reason: Reason, member: About, settings: Settings): Severity | undefined {
  const rule = ruleSettingsOf(settings, reason);
  const configured = matchingOverride(rule, reason, member)?.severity ?? rule.severity;
  const { memberReasons, severity } = definitionOf(reason);
  if (configured || !memberReasons) return configured;
  const own = member.subject.kind === 'Application' ? memberReasons.argocd : memberReasons.flux;
  const lowered = own && matchingOverride(ruleSettingsOf(settings, own), own, member)?.severity;
  return lowered && severityRank(lowered) < severityRank(severity) ? lowered : undefined;
}

/** Where an override lowers a rollup, its members count as no worse, so they neither raise it nor take it to a pager. */
export function loweredMembers(cause: Issue, members: Issue[], settings: Settings): Issue[] {
  if (members.length === 0) return members;
  const { reason } = cause;
  const rule = ruleSettingsOf(settings, reason);
  if (!rule.overrides || (!isRollup(cause) && !definitionOf(reason).affects)) return members;
  const ofCause = matchingOverride(rule, reason, cause);
  return members.map((member) => {
    const most = member.reason !== reason && (ofCause ?? matchingOverride(rule, reason, member))?.severity;
    if (!most || severityRank(member.severity) <= severityRank(most)) return member;
    return { ...member, severity: most, ruleSeverity: milderOf(member.ruleSeverity, most) };
  });
}
