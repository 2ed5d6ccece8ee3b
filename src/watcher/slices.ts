import { setImmediate } from 'node:timers/promises';

// How the watches of one process share its thread with each other, with alerts and with the renewal of leases.

/** One caller goes on in each turn of the event loop, so a turn is no longer when hundreds of watches are busy. */
function oneEachTurn(): () => Promise<void> {
  let last: Promise<void> = Promise.resolve();
  return () => (last = last.then(() => setImmediate()));
}

/** How long a watch works at a time, and where it then waits. */
export type Priority = { sliceMs: number; nextTurn(): Promise<void> };

/** An alert takes about twenty turns, and in an outage each of them holds a slice of pods. */
export const USUAL: Priority = { sliceMs: 2, nextTurn: oneEachTurn() };
/** For the events that alerts wait for. */
export const URGENT: Priority = { sliceMs: 25, nextTurn: oneEachTurn() };

/** Thousands of TLS handshakes at once would all time out, and be tried again. So lists begin one by one. */
export const turnToList = oneEachTurn();

/** Each write adds an evaluate job, which costs more than a short slice. */
const WRITE_AFTER_MS = 25;

/** When the first slice began in this turn of the event loop. */
let busySince: number | undefined;

/** Short slices add up, as when hundreds of watches get events at once or a page has many parts, and would outlast the leases. */
function isTurnFull(): boolean {
  if (busySince === undefined) void setImmediate().then(() => (busySince = undefined));
  busySince ??= performance.now();
  return performance.now() - busySince > URGENT.sliceMs;
}

/**
 * Reads the items and writes the results, usually in one go. Thousands of pods, or costly custom rules, take seconds, so
 * other work gets its turn between slices.
 */
export async function inSlices<Item, Result>(
  items: Iterable<Item>,
  read: (item: Item) => Result[],
  write: (results: Result[]) => Promise<void>,
  priority: Priority,
): Promise<void> {
  if (isTurnFull()) await priority.nextTurn();
  const results: Result[] = [];
  let [began, unwrittenMs] = [performance.now(), 0];
  for (const item of items) {
    results.push(...read(item));
    const tookMs = performance.now() - began;
    if (tookMs <= priority.sliceMs) continue;
    unwrittenMs += tookMs;
    const isDue = unwrittenMs > WRITE_AFTER_MS;
    if (isDue) unwrittenMs = 0;
    await Promise.all([isDue && write(results.splice(0)), priority.nextTurn()]);
    began = performance.now();
  }
  await write(results);
}
