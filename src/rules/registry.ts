import { KINDS } from '../kinds/index.ts';
import type { Cache } from '../model/cluster.ts';
import type { ApplicationFact } from '../model/facts.ts';
import type { Category, Matchable, Reason } from '../model/issue.ts';
import type { CustomRule, RuleSettings, Settings } from '../model/settings.ts';
import { COMPARISON_REASONS } from './application/comparison.ts';
import { definitionOfCustom } from './custom/definition.ts';
import * as listed from './index.ts';
import { RULE_ORDER, type ReasonDefinition, type Rule } from './rule.ts';

function rankOf({ order = 'normal' }: Rule): number {
  return RULE_ORDER.indexOf(order);
}

/** In the order of evaluation. */
export const RULES: Rule[] = Object.values<Rule>(listed).sort(
  (a, b) => rankOf(a) - rankOf(b) || (a.name < b.name ? -1 : 1),
);

/** Two rules may give one reason, and then share its definition. */
export const REASON_DEFINITIONS = new Map(RULES.flatMap(({ reasons }) => Object.entries(reasons)));

export const REASONS: Reason[] = [...REASON_DEFINITIONS.keys()];

export const CATEGORIES: Category[] = [...new Set([...REASON_DEFINITIONS.values()].map(({ category }) => category))];

type Configured = Pick<Settings, 'customRules'>;

function customRuleOf(reason: Reason, settings: Configured | undefined): CustomRule | undefined {
  return REASON_DEFINITIONS.has(reason) ? undefined : settings?.customRules.find(({ name }) => name === reason);
}

/** The built-in reasons, and those of the custom rules. */
export function reasonsOf({ customRules }: Configured): Reason[] {
  return [...REASONS, ...customRules.map(({ name }) => name)];
}

/**
 * The name under which a reason is configured and counted. Only error conditions from a newer Argo CD are undeclared.
 */
export function declaredReason(reason: Reason, settings: Configured): Reason {
  return REASON_DEFINITIONS.has(reason) || customRuleOf(reason, settings) ? reason : 'UnknownError';
}

/** A custom reason's category, timer and severity are known only with `settings`. */
export function definitionOf(reason: Reason, settings?: Configured): ReasonDefinition {
  const custom = customRuleOf(reason, settings);
  return custom ? definitionOfCustom(custom) : (REASON_DEFINITIONS.get(reason) ?? COMPARISON_REASONS.UnknownError);
}

export function ruleSettingsOf(settings: Settings, reason: Reason): RuleSettings {
  return customRuleOf(reason, settings) ?? settings.rules[declaredReason(reason, settings)] ?? {};
}

/** The Applications that an issue affects before they have issues of their own. */
export function affectedBy({ reason, subject }: Matchable, cache: Cache): ApplicationFact[] {
  const cluster = cache.get(subject.cluster);
  return (cluster && definitionOf(reason).affects?.(subject, cluster)) ?? [];
}

/** A rollup's subject is a host, a destination, a policy or an error, and not an object with labels of its own. */
export function isRollup({ subject }: Matchable): boolean {
  return !Object.hasOwn(KINDS, subject.kind);
}
