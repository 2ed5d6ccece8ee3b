import { setTimeout as sleep } from 'node:timers/promises';

export { sleep };

export type WaitOptions = { timeout?: number; interval?: number; signal?: AbortSignal };

/** Repeats `attempt` until it does not throw, and returns its value. On timeout, throws its last error. */
export async function eventually<T>(attempt: () => T | Promise<T>, options: WaitOptions = {}): Promise<T> {
  const { timeout = 60_000, interval = 100, signal } = options;
  const deadline = performance.now() + timeout;
  for (;;) {
    signal?.throwIfAborted();
    try {
      return await attempt();
    } catch (error) {
      if (performance.now() >= deadline) throw error;
    }
    await sleep(interval);
  }
}

/** Repeats `look` until it gives something truthy, and returns that. */
export function waitFor<T>(what: string, look: () => T | Promise<T>, options?: WaitOptions): Promise<NonNullable<T>> {
  return eventually(async () => {
    const found = await look();
    if (!found) throw new Error(`Timed out waiting for ${what}`);
    return found;
  }, options);
}
