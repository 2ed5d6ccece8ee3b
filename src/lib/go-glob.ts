import { RE2JS } from 're2js';
import { memoized } from './memo.ts';
import { UserError } from './user-error.ts';

// The globs of github.com/gobwas/glob with no separator, which is how Argo CD reads sync windows and ignore rules.
// They have no `!name` and no `(a|b)`, a class is one range or a list of characters, and a broken one fits nothing.

const MAX_LENGTH = 1024;

const TOKEN = /\[(?<not>!?)(?:(?<low>[^])-(?<high>[^])|(?![^]-)(?<list>(?:\\[^]|[^\]\\])+))\]|\*+|\\[^]?|[^]/gu;
const SPECIAL = /[*?[{\\]/;
const PREFIX = /^[^*?[{\\]*\*$/;

function literal(characters: string): string {
  return Array.from(characters, (character) => `\\x{${character.codePointAt(0)?.toString(16)}}`).join('');
}

/** Undefined for a glob that is broken. */
function inRe2(glob: string): string | undefined {
  let source = '';
  let depth = 0;
  for (const { 0: token, groups: { not, low, high = '', list } = {} } of glob.matchAll(TOKEN)) {
    if (token === '[' || token === '[!]' || (low !== undefined && high < low)) return undefined;
    const opening = not ? '[^' : '[';
    if (low !== undefined) source += `${opening}${literal(low)}-${literal(high)}]`;
    else if (list !== undefined) source += `${opening}${literal(list.replace(/\\([^])/g, '$1'))}]`;
    else if (token.startsWith('*')) source += '.*';
    else if (token === '?') source += '.';
    else if (token === '{') [source, depth] = [`${source}(?:`, depth + 1];
    else if (token === '}' && depth > 0) [source, depth] = [`${source})`, depth - 1];
    else if (token === ',' && depth > 0) source += '|';
    else source += literal(token.replace(/^\\/, ''));
  }
  return source + ')'.repeat(depth);
}

const compiled = memoized((glob) => {
  const source = inRe2(glob);
  return { pattern: source === undefined ? undefined : RE2JS.compile(source, RE2JS.DOTALL) };
}, 5000);

/** Throws for a glob past the limit: to say that it does not fit would be a guess. */
export function fitsGoGlob(glob: string, value: string): boolean {
  if (glob.length > MAX_LENGTH)
    throw new UserError(`a glob in a sync window or an ignore rule is longer than ${MAX_LENGTH} characters`);
  if (!SPECIAL.test(glob)) return glob === value;
  if (PREFIX.test(glob)) return value.startsWith(glob.slice(0, -1));
  return compiled(glob).pattern?.testExact(value) ?? false;
}
