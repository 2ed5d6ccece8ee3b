import { expect, onTestFinished, test, vi } from 'vitest';
import { inSlices } from '../../../src/watcher/slices.ts';

function readerTaking(ms: number) {
  vi.useFakeTimers({ toFake: ['performance'] });
  onTestFinished(() => void vi.useRealTimers());
  return (item) => (vi.advanceTimersByTime(ms), [item]);
}

test.each([
  ['quick items are one write', 1, ['1 2 3', 'other work']],
  ['slow items let other work in, and none is lost', 3, ['1 2', 'other work', '3']],
])('%s', async (_, ms, expected) => {
  const done: string[] = [];
  const other = new Promise((resolve) => setImmediate(() => resolve(done.push('other work'))));
  await inSlices([1, 2, 3], readerTaking(ms), async (results) => void done.push(results.join(' ')), 4);
  await other;
  expect(done).toEqual(expected);
});

test('however many watches are busy, other work waits for one slice', async () => {
  const read = readerTaking(5);
  const busy = Promise.all(Array.from({ length: 20 }, () => inSlices([1, 2, 3], read, async () => {}, 4)));
  const waits: number[] = [];
  for (let turn = 0; turn < 30; turn++) {
    const from = performance.now();
    await new Promise(setImmediate);
    waits.push(performance.now() - from);
  }
  await busy;
  expect(Math.max(...waits)).toBe(5);
});
