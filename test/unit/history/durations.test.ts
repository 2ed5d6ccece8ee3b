import fc from 'fast-check';
import { expect, test } from 'vitest';
import { durationsOf } from '../../../src/history/durations.ts';

test('the median and p90 are those of the sorted times, with ties or without', () => {
  const lists = [3, 1e9].map((max) => fc.array(fc.nat(max), { minLength: 1, maxLength: 80, size: 'max' }));
  fc.assert(
    fc.property(fc.oneof(...lists), (times) => {
      const sorted = times.toSorted((a, b) => a - b);
      const count = sorted.length;
      const median = (sorted[Math.floor((count - 1) / 2)] + sorted[Math.floor(count / 2)]) / 2;
      expect(durationsOf([...times])).toMatchObject({ count, median, p90: sorted[Math.ceil(count * 0.9) - 1] });
    }),
    { seed: 1, numRuns: 500 },
  );
});

test.each([
  ['rise', (index) => index],
  ['are equal', () => 7],
  ['rise and then fall', (index) => Math.min(index, 4000 - index)],
])('times that %s are each read only a few times', (_, timeAt) => {
  let reads = 0;
  const times = Array.from({ length: 4000 }, (_each, index) => timeAt(index));
  durationsOf(new Proxy(times, { get: (target, key) => (reads++, target[key]) }));
  expect(reads).toBeLessThan(25 * times.length);
});
