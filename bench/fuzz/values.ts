import { hash } from 'node:crypto';
import { errorReader } from '../../src/argocd/read-error.ts';
import { VALUE_LIMITS } from '../../src/argocd/value-limits.ts';
import type { Fields } from '../../src/lib/fields.ts';
import { copyOf, shapeCases, textCases, type Case, type Effort } from './case.ts';
import { KB, times, wordsIn } from './inputs.ts';

// Each limit on values is met by another kind of input, and one past a limit ends early. So sizes go up in steps.

const { length, lines, newLength, newLines, valueLength } = VALUE_LIMITS;

function randomWord(index: number, size: number): string {
  return times(size / 80 + 1, (part) => hash('sha512', `${index} ${part}`, 'base64').replace(/\W/g, ''))
    .join('')
    .slice(0, size);
}

/** Lines that all differ, since one that repeats is read once. */
const LINES: Record<string, (index: number) => string> = {
  settings: (index) => `a${index}: nginx-${index % 99}.a${Math.floor(index / 99)}`,
  passwords: (index) => `password: ${randomWord(index, 16)}`,
  'long passwords': (index) => `password: ${randomWord(index, 400)}`,
  base64: (index) => `a: ${btoa(randomWord(index, 12))}`,
  'long base64': (index) => `a: ${btoa(times(20, (word) => randomWord(index * 20 + word, 7)).join(' '))}`,
  escapes: (index) => `a: %41\\n${index}&amp;%c3%a9`,
  addresses: (index) => `a: https://u:${index}@h?key=${index}`,
  comments: (index) => `# token: a${index} and so on`,
  assignments: (index) => `- a${index}=b${index},c=${index}`,
  Cyrillic: (index) =>
    `token: ${randomWord(index, 30).replace(/./g, (each) => String.fromCharCode(0x3d0 + each.charCodeAt(0)))}`,
  'long keys': (index) => `${'a.'.repeat(120)}${index}: b`,
  'file names': (index) => `a: ${'a'.repeat(200)} values${index}.yaml`,
};

const PLACES: Record<string, (all: string[]) => Fields> = {
  values: (all) => ({ helm: { values: all.join('\n') } }),
  'values, and the same in each recorded sync': (all) => {
    const values = all.join('\n');
    const copies = Math.min(length / (values.length + 9), lines / (all.length + 9));
    return { history: times(copies - 1, (index) => ({ values: `${values}\nb: ${index}` })) };
  },
  parameters: (all) => ({ parameters: all.map((value, index) => ({ name: `a${index % 2000}`, value })) }),
  patches: (all) => ({ patch: all.join('\n') }),
};

function readErrorOf(source: Fields, quoted: string): unknown {
  return errorReader({ spec: { source } })(`failed to render: ${quoted}`);
}

export function* valueCases(effort: Effort): Generator<Case> {
  const words = wordsIn('argocd/supplied-values.ts', 'argocd/value-line.ts', 'argocd/value-keys.ts');
  const inValues = (values: string): unknown => readErrorOf({ helm: { values } }, values.slice(0, KB));
  const inParameter = (value: string): unknown =>
    readErrorOf({ parameters: [{ name: 'token', value }] }, value.slice(0, KB));
  for (const size of [length, newLength, valueLength, valueLength / 2, 10 * KB]) {
    yield* textCases(
      { name: 'Helm values', size, words: size === valueLength / 2 ? words : [], run: inValues, mixtures: 30 },
      effort,
    );
    yield* textCases({ name: 'Helm parameters', size, words: [], run: inParameter, mixtures: 20 }, effort);
  }
  const counts = [1, 0.3, 0.15, 0.1, 0.07, 0.033].map((part) => Math.min(newLines * part - 20, effort.longest / 10));
  for (const [kind, line] of Object.entries(LINES)) {
    let all: string[] | undefined;
    const shapes = counts.flatMap((count) =>
      Object.entries(PLACES).map(([place, put]) => {
        const make = (): [Fields, string] => {
          const some = (all ??= times(counts[0] ?? 0, line)).slice(0, count);
          return [copyOf(put(some)), some.slice(0, 20).join(' ').slice(0, KB)];
        };
        return [`${count} lines of ${kind} in ${place}`, make] as const;
      }),
    );
    yield* shapeCases('many Helm values', Object.fromEntries(shapes), (input) => readErrorOf(...input), effort);
  }
}
