import { expect, onTestFinished, test, vi } from 'vitest';
import { createTracker } from '../../../src/kinds/tracker.ts';
import { handlersFor } from '../../../src/watcher/handlers.ts';

test('a watch that waits minutes for its turn to list is not taken for stuck', async () => {
  vi.useFakeTimers({ toFake: ['setInterval', 'clearInterval'] });
  onTestFinished(() => void vi.useRealTimers());
  const watch: any = { kind: 'Pod', steps: 0, tracker: createTracker('east', 'Pod'), watch: { state: 'listing' } };
  const started = handlersFor(watch, {} as any, async () => {}).listStarted();
  vi.advanceTimersByTime(120_000);
  expect(watch.steps).toBe(4);
  await started;
  vi.advanceTimersByTime(120_000);
  expect(watch.steps).toBe(4);
});
