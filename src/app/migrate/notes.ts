import { someOf } from '../../lib/text.ts';

/** What the user must know besides the config. Each note names a place, and says what to do. */
export type Notes = { dropped: Set<string>; changed: Set<string> };

const NAME = /^[\p{L}\p{N}_.#@+/-]{1,120}$/u;
/** A long run of letters with a digit in it, as keys and tokens have. */
const RANDOM = /(?=[a-z]*\d)[a-z\d]{24}|^xox[abeprs][.-]|^xapp-\d/i;

/** A name from the input, unless it may be a credential that was typed in a name's place. */
export function shown(name: string): string {
  return NAME.test(name) && !RANDOM.test(name) ? name : '(not shown)';
}

export function listed(names: Iterable<string>, most = Infinity): string {
  return someOf([...new Set(names)].map(shown), most);
}
