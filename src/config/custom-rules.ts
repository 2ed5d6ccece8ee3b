import { hash } from 'node:crypto';
import { createRequire } from 'node:module';
import { z } from 'zod';
import { duration, mapping, oneOf, orEmpty, text, unknownWord } from '../lib/schema.ts';
import { SEVERITIES } from '../model/issue.ts';
import type { CustomRule, Settings } from '../model/settings.ts';
import { CUSTOM_KINDS } from '../rules/custom/definition.ts';
import type { CelLibrary } from '../rules/custom/environment.ts';
import { expressionCompiler } from '../rules/custom/expression.ts';
import { REASONS } from '../rules/registry.ts';
import { MatchSchema } from './routing.ts';
import { Rule } from './rules.ts';

/** A limit, because each is evaluated on every change to every object of its kind. */
const MOST_RULES = 200;

// Loading a config is synchronous, so `import()` cannot be used.
const require = createRequire(import.meta.url);

const kind = text.transform((typed, context) => {
  const known = CUSTOM_KINDS.find((each) => each === typed);
  if (known) return known;
  const message =
    typed === 'Pod'
      ? 'Pods are not kept, so check the workload that makes them'
      : unknownWord('kind', typed, CUSTOM_KINDS);
  context.addIssue({ code: 'custom', message });
  return z.NEVER;
});

/** A summary is often typed as a sentence, but it stands between the object's name and the issue's age. */
function asClause(summary: string): string {
  return summary.replace(/^[A-Z](?=[a-z]+ )/, (capital) => capital.toLowerCase()).replace(/(?<=[^.])\.$/, '');
}

const Entry = mapping({
  ...Rule.shape,
  name: text
    .regex(/^[A-Z][A-Za-z0-9]{0,62}$/, 'must be a capital and then up to 62 letters and digits, like TracksHead')
    .refine((name) => !REASONS.includes(name), 'is a built-in reason; choose another name'),
  kind,
  match: orEmpty(MatchSchema, {}),
  when: z.string().trim().min(1, 'is empty; give it a CEL expression'),
  for: duration.prefault('0s'),
  severity: oneOf('severity', SEVERITIES).default('warning'),
  summary: text.max(200, 'is longer than 200 characters').transform(asClause).optional(),
  action: text.max(500, 'is longer than 500 characters').optional(),
});

export const CustomRulesSchema = orEmpty(z.array(Entry).max(MOST_RULES, `has over ${MOST_RULES} rules`), []).transform(
  (entries, context): CustomRule[] => {
    if (entries.length === 0) return [];
    if (!process.features.require_module) {
      const message = `needs Node.js 22.12 or newer, or a Node.js 20 from 20.19 on: this is ${process.versions.node}`;
      context.addIssue({ code: 'custom', message });
      return z.NEVER;
    }
    const compile = expressionCompiler(require('@marcbachmann/cel-js') as CelLibrary);
    return entries.flatMap((entry, index) => {
      const { name } = entry;
      const refuse = (key: string, message: string): [] => {
        context.addIssue({ code: 'custom', path: [index, key], message });
        return [];
      };
      if (entries.findIndex((other) => other.name === name) < index)
        return refuse('name', `two rules are named "${name}"; give each its own name`);
      const when = compile(entry.when);
      if ('mistake' in when) return refuse('when', when.mistake);
      return { ...entry, when, version: hash('sha256', `${name} ${entry.when}`, 'base64url').slice(0, 8) };
    });
  },
);

/** A custom reason can be named under `rules` like any other, and what is set there goes first. */
export function withRuleSettings({ customRules, rules }: Pick<Settings, 'customRules' | 'rules'>): CustomRule[] {
  return customRules.map((rule) => ({ ...rule, ...rules[rule.name] }));
}
