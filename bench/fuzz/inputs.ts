import { readdirSync, readFileSync, statSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import fc from 'fast-check';

/** A text, and how to write it down in a line. */
export type Input = { text: string; shape: string };

const SRC = fileURLToPath(new URL('../../src/', import.meta.url));

export const KB = 1024;
/** The most that etcd stores for one object. */
export const LARGEST_OBJECT = 1536 * KB;

export const YAML_WORDS = [
  '- ',
  ': ',
  '? ',
  '&a ',
  '*a',
  ', ',
  '<<: ',
  '---\n',
  '|\n',
  '#',
  '%',
  '\u00A0',
  '- a\n',
  'a: b\n',
  ']',
  '}',
];

export const WRONG_TYPES: unknown[] = [
  null,
  true,
  -1,
  1e308,
  '',
  [],
  [null],
  [[]],
  {},
  { toString: 1 },
  [{ toString: 1 }],
  '999999999d',
  '+275760-09-13T00:00:00Z',
];

export function times<Item>(count: number, item: (index: number) => Item): Item[] {
  return Array.from({ length: Math.floor(count) }, (_, index) => item(index));
}

/** Runs of these are what most patterns go back over. */
export const COMMON_UNITS = [
  'a',
  '1',
  ' ',
  '\n',
  '/',
  '"',
  'a.',
  'a-',
  'a ',
  'A1b',
  '_',
  '[',
  '{',
  '<',
  '\\"',
  'a:',
  '@',
];
const ODD_UNITS = ['\0', '\u001b[', '\u202e', '\ud800', '😀', 'é', '%41', '&amp;', '$&', '__proto__', '\t', '*', '('];

const LITERAL = /\/(?:\\.|\[(?:\\.|[^\]\\\n])*\]|[^/\\\n[])+\/|`[^`\n]*`|'[^'\n]*'/g;
const SYNTAX = /(?<!\\)(?:\$\{\w+\}|\{[\d,]+\}|\(\?(?:<\w+>|<?[:=!])|\[(?:\\.|[^\]\\])*\]|[()|^$*+?])/;
const STANDS_FOR: Record<string, string> = { d: '1', s: ' ', w: 'a', S: 'a', n: '\n', t: '\t', b: '' };

function sourceOf(path: string): string {
  if (!statSync(SRC + path).isDirectory()) return readFileSync(SRC + path, 'utf8');
  return readdirSync(SRC + path)
    .sort()
    .map((name) => sourceOf(`${path}/${name}`))
    .join('\n');
}

/** The fixed words of the patterns in these files of src/, so that a new pattern is tried without being listed here. */
export function wordsIn(...paths: string[]): string[] {
  const code = paths
    .map(sourceOf)
    .join('\n')
    .replace(/^\s*(?:import |\/\/|\/?\*).*$/gm, '');
  const words = (code.match(LITERAL) ?? [])
    .flatMap((literal) => literal.slice(1, -1).split(SYNTAX))
    .map((word) => word.replace(/\\(.)/g, (_, letter: string) => STANDS_FOR[letter] ?? letter));
  return [...new Set(words)].filter((word) => word !== '' && word.length <= 80);
}

export function repeated(unit: string, size: number, lead = ''): Input {
  const text = (lead + unit.repeat(Math.ceil(size / unit.length))).slice(0, size - 1);
  // A pattern works hardest when it fails at the very end.
  return { text: `${text}!`, shape: `${lead && `${JSON.stringify(lead)}, then `}${JSON.stringify(unit)} repeated` };
}

/** `count` texts of up to `size` characters: a few words repeated, a word and then a long run, and random mixtures. */
export function randomInputs(words: string[], size: number, count: number, seed: number): Input[] {
  const unit = fc.constantFrom(...COMMON_UNITS, ...ODD_UNITS);
  const word = words.length > 0 ? fc.constantFrom(...words) : unit;
  const phrase = (maxLength: number): fc.Arbitrary<string> =>
    fc.string({ unit: fc.oneof(word, unit), minLength: 1, maxLength, size: 'max' });
  const inputs = fc.oneof(
    phrase(3).map((each) => repeated(each, size)),
    fc.tuple(word, phrase(2)).map(([lead, each]) => repeated(each, size, lead)),
    fc.tuple(word, unit).map(([lead, each]) => repeated(each, size, lead)),
    phrase(30).map((each) => ({ text: each.slice(0, size), shape: JSON.stringify(each) })),
  );
  return fc.sample(fc.noBias(inputs), { numRuns: count, seed });
}
