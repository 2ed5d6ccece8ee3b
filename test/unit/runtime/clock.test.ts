import { expect, test } from 'vitest';
import { HOUR } from '../../../src/lib/time.ts';
import { agreedOffset } from '../../../src/runtime/clock.ts';

test.for([
  ['this machine steps forward', { shared: 0, running: 0, system: HOUR }, 0],
  ['this machine steps back, and Redis has lost the offset', { running: 0, system: -HOUR }, 0],
  ['a replica with a wrong clock joins', { shared: 0, running: HOUR, system: HOUR }, 0],
  ['a fast clock is corrected', { shared: HOUR, running: HOUR, system: 20 }, 20],
  ["another replica's clock is corrected", { shared: 20, running: HOUR, system: HOUR }, 20],
  ['Redis steps alone', { running: -HOUR, system: -HOUR }, -HOUR],
  ['Redis and this machine step together', { running: -HOUR, system: 0 }, 0],
  ["Redis's clock drifts away slowly", { shared: 60_000, running: 60_010, system: 60_010 }, 60_010],
] as const)('the common time when %s', ([, offsets, agreed]) => {
  expect(agreedOffset(offsets)).toBe(agreed);
});

test.for([900, 1000, 1200, 1900, 2100, 2500])(
  'a clock that is %d ms off steps at most once, however Redis lags',
  (system) => {
    let [running, steps] = [system, 0];
    for (const roundTrip of [0, 800, 0, 800, 0, 300, 0]) {
      const next = agreedOffset({ shared: 0, running, system }, roundTrip);
      if (next !== running) steps++;
      running = next;
    }
    expect(steps).toBeLessThanOrEqual(1);
  },
);
