import { setImmediate } from 'node:timers/promises';

/** A watch of Applications gets the longer slice, since alerts wait for it. */
export const SLICE_MS = { usual: 4, urgent: 25 };

/** Ends when the last of those that wait has had its turn. */
let lastTurn: Promise<void> = Promise.resolve();

/** One at a time goes on in each turn of the event loop, so a turn is no longer when hundreds of watches are busy. */
export function nextTurn(): Promise<void> {
  return (lastTurn = lastTurn.then(() => setImmediate()));
}

/**
 * Reads the items and writes the results, usually in one go. Thousands of pods, or costly custom rules, take seconds, so
 * other watches and the lease's renewal get their turn between slices.
 */
export async function inSlices<Item, Result>(
  items: Iterable<Item>,
  read: (item: Item) => Result[],
  write: (results: Result[]) => Promise<void>,
  sliceMs: number,
): Promise<void> {
  let results: Result[] = [];
  let endsAt = performance.now() + sliceMs;
  for (const item of items) {
    results.push(...read(item));
    if (performance.now() <= endsAt) continue;
    await Promise.all([write(results), nextTurn()]);
    [results, endsAt] = [[], performance.now() + sliceMs];
  }
  await write(results);
}
