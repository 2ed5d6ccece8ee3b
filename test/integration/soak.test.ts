import { expect, test } from 'vitest';
import { LAST_FAULT } from '../soak/faults.ts';
import { TIMED_CHECKS } from '../soak/model.ts';
import { soak } from '../soak/soak.ts';

test('a short fault soak loses nothing, repeats nothing and says nothing false', { timeout: 400_000 }, async () => {
  // After a 554, the next mail is tried a minute later.
  const plan = { seed: 'short', issues: 45, faults: 12, seconds: 45, quiet: 0, without: ['smtp-554', LAST_FAULT] };
  const { violations, figures } = await soak({ ...plan, patience: 180, linger: 0 });
  expect(violations.filter(({ check }) => !TIMED_CHECKS.some((timed) => timed === check))).toEqual([]);
  expect(figures.issues).toBeGreaterThanOrEqual(plan.issues);
  expect(figures.faults).toBeGreaterThanOrEqual(plan.faults);
  expect(figures.returns).toBeGreaterThan(0);
  expect(figures.singlePosts).toBeGreaterThan(0);
});
