import { WATCHED_KINDS } from '../../kinds/index.ts';
import { CUSTOM_CATEGORY } from '../../model/custom-rule.ts';
import type { CustomRule } from '../../model/settings.ts';
import type { ReasonDefinition } from '../rule.ts';

/** A Pod has a fact only while it fails, so there would be nowhere to keep its verdicts. */
export const CUSTOM_KINDS = WATCHED_KINDS.filter((kind) => kind !== 'Pod');

export function definitionOfCustom(rule: CustomRule): ReasonDefinition {
  const { name, severity, when, action = `See the rule ${name} in Driftbell's configuration.` } = rule;
  return { category: CUSTOM_CATEGORY, for: rule.for, severity, when: when.source, action };
}
