import { expect, onTestFinished, test, vi } from 'vitest';
import { inSlices } from '../../../src/watcher/slices.ts';

test.each([
  ['quick items are one write', 1, ['1 2 3 4', 'other work']],
  ['slow items let other work in, and none is lost', 150, ['1 2', 'other work', '3 4']],
])('%s', async (_, ms, expected) => {
  vi.useFakeTimers({ toFake: ['performance'] });
  onTestFinished(() => void vi.useRealTimers());
  const done: string[] = [];
  const other = new Promise((resolve) => setImmediate(() => resolve(done.push('other work'))));
  const read = (item) => (vi.advanceTimersByTime(ms), [item]);
  await inSlices([1, 2, 3, 4], read, async (results) => void done.push(results.join(' ')));
  await other;
  expect(done).toEqual(expected);
});
