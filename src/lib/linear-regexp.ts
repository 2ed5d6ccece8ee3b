import { RE2JS } from 're2js';

// RE2 runs in linear time, and has lookbehind but no lookahead. So both the pattern and the text are written
// backwards, which turns each lookahead into a lookbehind and leaves the answer as it was.

const ESCAPE = String.raw`\\(?:x[\da-fA-F]{2}|u[\da-fA-F]{4}|[^])`;
const TOKEN = new RegExp(
  String.raw`(?<repeat>(?:[*+?]|\{\d+(?:,\d*)?\})\??)|\((?:\?(?:[:=!]|<[=!]|<\w+>))?|\[(?:\\[^]|[^\]\\])*\]|${ESCAPE}|[^]`,
  'gu',
);
const ESCAPE_OR_BRACKET = new RegExp(String.raw`${ESCAPE}|\[`, 'gu');

const MIRRORED: Record<string, string> = {
  '^': '$',
  $: '^',
  '.': String.raw`[^\n\r\x{2028}\x{2029}]`,
  '[]': String.raw`[^\s\S]`,
  '[^]': String.raw`[\s\S]`,
  '{': String.raw`\{`,
};
const LOOKBEHIND_FOR: Record<string, string> = { '(?=': '(?<=', '(?!': '(?<!' };

/** Its alternatives, each a list of terms in the order in which they were written. */
type Group = { opening: string; alternatives: string[][] };

/** JavaScript reads an escape that it does not know as the character itself, where RE2 has other meanings. */
function escapeInRe2(escape: string): string {
  if (/^\\[\dck]$/.test(escape)) throw new SyntaxError(`${escape} is not supported`);
  if (/^\\[dDwWsSbBtnrfv]$/.test(escape)) return escape;
  const character = escape.replace(/^\\/, '');
  return `\\x{${/^[xu]./.test(character) ? character.slice(1) : character.codePointAt(0)?.toString(16)}}`;
}

function termInRe2(token: string): string {
  if (token.startsWith('\\')) return escapeInRe2(token);
  const isClass = token.startsWith('[');
  return MIRRORED[token] ?? (isClass ? `[${token.slice(1).replace(ESCAPE_OR_BRACKET, escapeInRe2)}` : token);
}

function written({ opening, alternatives }: Group): string {
  return `${opening}${alternatives.map((terms) => terms.toReversed().join('')).join('|')})`;
}

function backwards(source: string): string {
  const enclosing: Group[] = [];
  let group: Group = { opening: '(?:', alternatives: [[]] };
  for (const { 0: token, groups } of source.matchAll(TOKEN)) {
    const terms = group.alternatives.at(-1) ?? [];
    if (groups?.repeat) terms.push(`${terms.pop()}${token}`);
    else if (token === '|') group.alternatives.push([]);
    else if (token === '(?<=' || token === '(?<!') throw new SyntaxError(`${token} is not supported`);
    else if (token.startsWith('(')) {
      enclosing.push(group);
      group = { opening: LOOKBEHIND_FOR[token] ?? '(?:', alternatives: [[]] };
    } else if (token === ')') {
      const term = written(group);
      group = enclosing.pop() ?? group;
      group.alternatives.at(-1)?.push(term);
    } else terms.push(termInRe2(token));
  }
  return written(group);
}

/** As `pattern.test`, in linear time. The pattern has no flags. Throws if it has a backreference or a lookbehind. */
export function linearTest(pattern: RegExp): (text: string) => boolean {
  const compiled = RE2JS.compile(backwards(pattern.source), RE2JS.LOOKBEHINDS);
  return (text) => compiled.test(Array.from(text).reverse().join(''));
}
