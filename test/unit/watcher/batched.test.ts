import { setMaxListeners } from 'node:events';
import { expect, onTestFinished, test, vi } from 'vitest';
import { batched } from '../../../src/watcher/batched.ts';

function doubler() {
  vi.useFakeTimers({ toFake: ['performance', 'setTimeout'] });
  onTestFinished(() => void vi.useRealTimers());
  const run = vi.fn(async (items: number[]) => items.map((item) => item * 2));
  const { signal } = new AbortController();
  setMaxListeners(0, signal);
  return { run, double: batched(1000, run), signal };
}

test('500 clusters make one call a second, and each gets its own result', async () => {
  const { run, double, signal } = doubler();
  const clusters = Array.from({ length: 500 }, (_, index) => index);
  const results = Promise.all(clusters.map(async (each) => double(await double(each, signal), signal)));
  await vi.advanceTimersByTimeAsync(999);
  expect(run).toHaveBeenCalledTimes(1);
  await vi.advanceTimersByTimeAsync(1);
  expect([run.mock.calls.length, await results]).toEqual([2, clusters.map((each) => each * 4)]);
});

test('a watcher that has stopped is left out, and a failure reaches all the others', async () => {
  const { run, double, signal } = doubler();
  run.mockRejectedValue(new Error('Redis is down'));
  const stop = new AbortController();
  const results = Promise.allSettled([double(1, signal), double(2, stop.signal), double(3, signal)]);
  stop.abort(new Error('stopped'));
  await vi.advanceTimersByTimeAsync(0);
  expect((await results).map(({ reason }: any) => reason.message)).toEqual([
    'Redis is down',
    'stopped',
    'Redis is down',
  ]);
  expect(run.mock.calls).toEqual([[[1, 3]]]);
});
