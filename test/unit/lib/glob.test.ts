import fc from 'fast-check';
import picomatch from 'picomatch';
import { expect, test } from 'vitest';
import { fitsAny } from '../../../src/lib/glob.ts';
import { fitsGoGlob } from '../../../src/lib/go-glob.ts';
import { glob } from '../../../src/lib/schema.ts';

const NAMES = ['dev', 'staging', 'prod-eu', 'prod-us', ''];

test.each([
  [
    ['!dev', '!staging'],
    ['prod-eu', 'prod-us'],
  ],
  [['!prod-eu', 'prod-*'], ['prod-us']],
  [
    ['*', '!prod-*'],
    ['dev', 'staging', ''],
  ],
  [['dev', '!dev'], []],
  [['!(dev|staging)'], ['prod-eu', 'prod-us']],
  [
    ['prod-!(eu)', 'dev'],
    ['dev', 'prod-us'],
  ],
  [['!{dev,staging}', '!*-us'], ['prod-eu']],
  [[], []],
])('the list %j takes %j', (globs, taken) => {
  expect(NAMES.filter((name) => fitsAny(globs, name))).toEqual(taken);
  expect(fitsAny(globs, undefined)).toBe(false);
});

test('a single glob means what it means to picomatch', () => {
  const parts = 'a b - . / * ** ? [ab] [^a] [a-c] {a,b} {1..3} ! !(a|b) @(a|ab) +(a) *(b) ?(a) (a|b) \\* [ { ('.split(
    ' ',
  );
  const written = (units, maxLength) => fc.string({ unit: fc.constantFrom(...units), minLength: 1, maxLength });
  fc.assert(
    fc.property(
      written(parts, 4),
      fc.array(written('aab-./2*', 4), { minLength: 20, maxLength: 20 }),
      (typed, values) => {
        const reference = picomatch(typed, { bash: true, dot: true });
        expect(values.filter((value) => fitsAny([typed], value))).toEqual(
          values.filter((value) => typed === '*' || reference(value)),
        );
      },
    ),
    { seed: 13, numRuns: 400 },
  );
});

test('a glob of many stars, which would backtrack for years, gets its answer', () => {
  const stars = `${'*a'.repeat(30)}*b`;
  for (const fits of [(value) => fitsAny([stars], value), (value) => fitsGoGlob(stars, value)]) {
    expect(fits('a'.repeat(200))).toBe(false);
    expect(fits(`${'a'.repeat(200)}b`)).toBe(true);
  }
});

test('a backreference, which cannot be matched in linear time, is refused', () => {
  expect(glob.safeParse('(a*)\\1').error.issues[0].message).toMatch(/is not a glob/);
});

test.each([
  ['!dev', []],
  ['(dev|staging)', []],
  ['*', NAMES],
  ['prod-*', ['prod-eu', 'prod-us']],
  ['{dev,*-eu}', ['dev', 'prod-eu']],
  ['prod-[!e]?', ['prod-us']],
  ['[a-e]ev', ['dev']],
  ['[a-ex]ev', []],
  ['[xd]e\\v', ['dev']],
  ['[dev', []],
])('to Argo CD, %s takes %j', (typed, taken) => {
  expect(NAMES.filter((name) => fitsGoGlob(typed, name))).toEqual(taken);
});
