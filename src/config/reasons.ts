import { fitsAny } from '../lib/glob.ts';
import { unknownWord } from '../lib/schema.ts';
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

/** Every value under a key named `match`, at any depth. */
function* matchersIn(value: unknown, path: PropertyKey[]): Generator<[PropertyKey[], Matcher]> {
  if (typeof value !== 'object' || value === null) return;
  for (const [key, inner] of Array.isArray(value) ? value.entries() : Object.entries(value)) {
    if (key === 'match' && Array.isArray((inner as Matcher | undefined)?.reason))
      yield [[...path, key], inner as Matcher];
    else yield* matchersIn(inner, [...path, key]);
  }
}

export function* unknownReasons(config: Config): Generator<Mistake> {
  for (const [path, matcher] of matchersIn(config, []))
    for (const [within, message] of unknownReasonsIn(matcher, config)) yield [[...path, ...within], message];
}
