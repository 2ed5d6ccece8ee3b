import { UserError } from '../../src/lib/user-error.ts';
import { COMMON_UNITS, KB, randomInputs, repeated, WRONG_TYPES, type Input } from './inputs.ts';
import { pathsIn, withValueAt } from './objects.ts';

export const MOST_MS = 50;

/** `prepare` makes a fresh input, of which nothing can be remembered, and returns the part that is timed. */
export type Case = { target: string; shape: string; mostMs: number; prepare(): () => Promise<void> };

/** `longest` caps every text. `share` is how much of the full set of inputs to try. `folder` is for scratch files. */
export type Effort = { seed: number; longest: number; share: number; folder: string; only?: string[] };

/** `size` is the longest text to try. `words` are those that its patterns look for. `mixtures` is how many random texts. */
export type Target = {
  name: string;
  size: number;
  words: string[];
  run: (text: string) => unknown;
  mostMs?: number;
  mixtures?: number;
};

/** A UserError is a refusal that says why, which is a right answer to bad input. */
export function caseOf<Value>(
  target: string,
  shape: string,
  make: () => Value,
  run: (input: Value) => unknown,
  mostMs = MOST_MS,
): Case {
  return {
    target,
    shape,
    mostMs,
    prepare() {
      const input = make();
      return async () => {
        try {
          await run(input);
        } catch (error) {
          if (!(error instanceof UserError)) throw error;
        }
      };
    },
  };
}

/** An even part of a target's inputs, which the seed chooses. */
export function shareOf<Item>(target: string, items: Item[], { share, seed, only }: Effort): Item[] {
  if (only && !only.includes(target)) return [];
  return items.filter((_, index) => (index + seed) % Math.round(1 / share) === 0);
}

/** An input for each of these ways to make one. */
export function* shapeCases<Value>(
  target: string,
  shapes: Record<string, () => Value>,
  run: (input: Value) => unknown,
  effort: Effort,
  mostMs = MOST_MS,
): Generator<Case> {
  for (const [shape, make] of shareOf(target, Object.entries(shapes), effort))
    yield caseOf(target, shape, make, run, mostMs);
}

export function* textCases(target: Target, effort: Effort): Generator<Case> {
  const { name, size, words, run, mostMs, mixtures = 100 + words.length } = target;
  if (effort.only && !effort.only.includes(name)) return;
  const longest = Math.min(size, effort.longest);
  const caseFor = ({ text, shape }: Input): Case => caseOf(name, shape, () => text, run, mostMs);
  for (const unit of shareOf(name, [...COMMON_UNITS, ...words], effort)) yield caseFor(repeated(unit, longest));
  for (const input of randomInputs(words, longest, Math.ceil(mixtures * effort.share), effort.seed))
    yield caseFor(input);
}

/** As from the API server, so that no two inputs share a part. */
export function copyOf<Value>(value: Value): Value {
  return JSON.parse(JSON.stringify(value)) as Value;
}

/** Each value of `sample` in turn becomes a value of another type, and a long text if it is a text. */
export function* fieldCases<Sample>(
  name: string,
  sample: Sample,
  run: (changed: Sample) => unknown,
  effort: Effort,
  { size = 64 * KB, others = WRONG_TYPES } = {},
): Generator<Case> {
  const longest = Math.min(size, effort.longest);
  const texts = [
    ...COMMON_UNITS.map((unit) => repeated(unit, longest)),
    { text: `${'a'.repeat(longest)}Error`, shape: 'a long name' },
  ];
  const wrong = others.map((value) => ({ text: value, shape: JSON.stringify(value) }));
  const changes = pathsIn(sample).flatMap((path) => {
    const isText =
      typeof path.reduce<unknown>((value, key) => (value as Record<string, unknown>)[key], sample) === 'string';
    return [...wrong, ...(isText ? texts : [])].map((input) => ({ path, ...input }));
  });
  for (const { path, text, shape } of shareOf(name, changes, effort))
    yield caseOf(name, `${path.join('.')}: ${shape}`, () => withValueAt(sample, path, text) as Sample, run);
}
