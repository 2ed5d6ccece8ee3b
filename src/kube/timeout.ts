import { setMaxListeners } from 'node:events';

type Watchdog = { signal: AbortSignal; start(): void; stop(): void; release(): void };

/**
 * A signal that aborts with `outer`, or `ms` after `start` unless `stop` comes first.
 * AbortSignal.any would do, but on Node 20 it leaks on an `outer` that lives as long as the service.
 */
export function watchdog(ms: number, outer: AbortSignal | undefined): Watchdog {
  const controller = new AbortController();
  const relay = (): void => controller.abort(outer?.reason);
  if (outer?.aborted) relay();
  // Every watch of every cluster listens to the same signal.
  if (outer) setMaxListeners(0, outer);
  outer?.addEventListener('abort', relay);
  let timer: NodeJS.Timeout | undefined;
  return {
    signal: controller.signal,
    start() {
      clearTimeout(timer);
      timer = setTimeout(() => controller.abort(new Error(`no answer for ${ms / 1000}s`)), ms);
    },
    stop: () => clearTimeout(timer),
    release() {
      clearTimeout(timer);
      outer?.removeEventListener('abort', relay);
    },
  };
}

/** Stops waiting for work that cannot be cancelled. */
export function unlessAborted<T>(work: Promise<T>, signal: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason);
    if (signal.aborted) abort();
    signal.addEventListener('abort', abort, { once: true });
    void work.then(resolve, reject).finally(() => signal.removeEventListener('abort', abort));
  });
}

/** Rejects with `late()` after `ms`, and leaves the work running. */
export function within<T>(ms: number, work: Promise<T>, late: () => Error): Promise<T> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => reject(late()), ms);
    void work.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}
