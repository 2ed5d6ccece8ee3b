import type { z } from 'zod';
import { fitsAny } from '../lib/glob.ts';
import { isMisspelt, unknownKey, unknownWord } from '../lib/schema.ts';
import type { Matcher, Settings } from '../model/settings.ts';
import { reasonsOf } from '../rules/registry.ts';

type Config = Pick<Settings, 'rules' | 'customRules'>;
type Mistake = [path: PropertyKey[], message: string];

/** An error condition that a later Argo CD adds keeps its name as its reason. A SyncError never does. */
function mayBeNewCondition(glob: string, known: string[]): boolean {
  return /^[A-Z][\w*]*Error$/.test(glob) && !isMisspelt(glob, [...known, 'SyncError']);
}

/** A glob must fit some reason, or its route would silently never be taken. Custom rules add to the reasons. */
export function* unknownReasonsIn({ reason = [] }: Matcher, config: Config): Generator<Mistake> {
  const known = reasonsOf(config);
  for (const [index, glob] of reason.entries())
    if (!known.some((each) => fitsAny([glob], each)) && !mayBeNewCondition(glob, known))
      yield [['reason', index], unknownWord('reason', glob, known)];
}

/** As a mapping with fixed keys would report them. */
export function unknownRuleKeys(config: Config): z.core.$ZodSuperRefineIssue[] {
  const known = reasonsOf(config);
  return Object.keys(config.rules)
    .filter((key) => !known.includes(key))
    .map((key) => ({ code: 'unrecognized_keys', path: ['rules'], keys: [key], message: unknownKey(key, known) }));
}
