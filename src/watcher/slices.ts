import { setImmediate } from 'node:timers/promises';

const SLICE_MS = 200;

/**
 * Reads the items and writes the results, usually in one go. Costly custom rules can take many seconds over one page,
 * in which the lease would run out, so other work gets its turn between slices.
 */
export async function inSlices<Item, Result>(
  items: Item[],
  read: (item: Item) => Result[],
  write: (results: Result[]) => Promise<void>,
): Promise<void> {
  let results: Result[] = [];
  let endsAt = performance.now() + SLICE_MS;
  for (const item of items) {
    if (performance.now() > endsAt) {
      await write(results);
      await setImmediate();
      [results, endsAt] = [[], performance.now() + SLICE_MS];
    }
    results.push(...read(item));
  }
  await write(results);
}
