import { z } from 'zod';
import { duration, flag, mapping, oneOf, optionalKeys, orEmpty } from '../lib/schema.ts';
import { SEVERITIES } from '../model/issue.ts';
import { REASONS } from '../rules/registry.ts';
import { MatchSchema } from './routing.ts';

const RULE_KEYS = {
  for: duration.optional(),
  severity: oneOf('severity', SEVERITIES).optional(),
  enabled: flag.optional(),
};

const Override = mapping({ match: MatchSchema, ...RULE_KEYS }).superRefine(({ match }, context) => {
  for (const key of (['severity', 'category'] as const).filter((each) => match[each])) {
    const message = `the rule decides the ${key}, so an override cannot match on it`;
    context.addIssue({ code: 'custom', path: ['match', key], message });
  }
});

export const Rule = mapping({ ...RULE_KEYS, overrides: z.array(Override).optional() });

/** Any other key must be the name of a custom rule, which reasons.ts checks. */
export const RulesSchema = orEmpty(
  z.object(optionalKeys(REASONS, orEmpty(Rule, {}))).catchall(orEmpty(Rule, {}).optional()),
  {},
);
