import { setTimeout as sleep } from 'node:timers/promises';

/** Takes `count` turns, `everyMs` apart, and calls `flush` whenever it has caught up. */
export async function paced(
  count: number,
  everyMs: number,
  take: (turn: number) => void,
  flush = (): void => {},
): Promise<void> {
  const from = performance.now();
  for (let turn = 0; turn < count; turn++) {
    const early = from + everyMs * turn - performance.now();
    if (early > 0) {
      flush();
      await sleep(early);
    }
    take(turn);
  }
  flush();
}
