import type { z } from 'zod';
import { fitsAny } from '../lib/glob.ts';
import { unknownKey, unknownWord } from '../lib/schema.ts';
import type { Matcher, Settings } from '../model/settings.ts';
import { reasonsOf } from '../rules/registry.ts';

type Config = Pick<Settings, 'rules' | 'customRules'>;
type Mistake = [path: PropertyKey[], message: string];

/** A glob must fit some reason, or its route would silently never be taken. Custom rules add to the reasons. */
export function* unknownReasonsIn({ reason = [] }: Matcher, config: Config): Generator<Mistake> {
  const known = reasonsOf(config);
  for (const [index, glob] of reason.entries())
    if (!known.some((each) => fitsAny([glob], each))) yield [['reason', index], unknownWord('reason', glob, known)];
}

/** As a mapping with fixed keys would report them. */
export function unknownRuleKeys(config: Config): z.core.$ZodSuperRefineIssue[] {
  const known = reasonsOf(config);
  return Object.keys(config.rules)
    .filter((key) => !known.includes(key))
    .map((key) => ({ code: 'unrecognized_keys', path: ['rules'], keys: [key], message: unknownKey(key, known) }));
}
