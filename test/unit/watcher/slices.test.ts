import { expect, onTestFinished, test, vi } from 'vitest';
import { inSlices, turnToList, URGENT, USUAL } from '../../../src/watcher/slices.ts';

function readerTaking(ms: number) {
  vi.useFakeTimers({ toFake: ['performance'] });
  onTestFinished(() => void vi.useRealTimers());
  return (item) => (vi.advanceTimersByTime(ms), [item]);
}

test.each([
  ['quick items are one write', 0.5, ['1 2 3', 'other work']],
  ['slow items let other work in, and are still one write', 3, ['other work', '1 2 3']],
  ['slower items are written as they go, and none is lost', 15, ['other work', '1 2', '3']],
])('%s', async (_, ms, expected) => {
  const done: string[] = [];
  const other = new Promise((resolve) => setImmediate(() => resolve(done.push('other work'))));
  await inSlices([1, 2, 3], readerTaking(ms), async (results) => void done.push(results.join(' ')), USUAL);
  await other;
  expect(done).toEqual(expected);
});

test('however many watches are busy, other work waits for one slice', async () => {
  const read = readerTaking(5);
  const busy = Promise.all(Array.from({ length: 20 }, () => inSlices([1, 2, 3], read, async () => {}, USUAL)));
  const waits: number[] = [];
  for (let turn = 0; turn < 30; turn++) {
    const from = performance.now();
    await new Promise(setImmediate);
    waits.push(performance.now() - from);
  }
  await busy;
  expect(Math.max(...waits)).toBe(5);
});

test('a flood of Applications does not wait behind the other busy watches', async () => {
  const read = readerTaking(30);
  const ended: string[] = [];
  const run = (name, priority) => inSlices([1, 2, 3], read, async () => {}, priority).then(() => ended.push(name));
  await Promise.all([...Array.from({ length: 20 }, () => run('pods', USUAL)), run('Applications', URGENT)]);
  expect(ended[0]).toBe('Applications');
});

test('the lists of many clusters begin one in each turn, and hold up no watch that is reading', async () => {
  let begun = 0;
  const lists = Promise.all(Array.from({ length: 50 }, () => turnToList().then(() => begun++)));
  await USUAL.nextTurn();
  expect(begun).toBe(1);
  await lists;
  expect(begun).toBe(50);
});

test('when many watches get a few events at once, other work does not wait for them all', async () => {
  await new Promise(setImmediate);
  const read = readerTaking(20);
  const from = performance.now();
  const waited = new Promise((resolve) => setImmediate(() => resolve(performance.now() - from)));
  const written: number[] = [];
  const write = async (results) => void written.push(...results);
  await Promise.all(Array.from({ length: 100 }, (_, index) => inSlices([index], read, write, URGENT)));
  expect([await waited, written.length]).toEqual([40, 100]);
});
