/** Waits for the next batch. It rejects, and is left out, if the signal aborts before that begins. */
export type Batched<Item, Result> = (item: Item, signal: AbortSignal) => Promise<Result>;

/** Joins the calls of all clusters into one, at most every `everyMs`. `run` gives a result for each item. */
export function batched<Item, Result>(
  everyMs: number,
  run: (items: Item[]) => Promise<Result[]>,
): Batched<Item, Result> {
  type Call = { item: Item; begin(result: Promise<Result>): void };
  const waiting = new Set<Call>();
  let timer: NodeJS.Timeout | undefined;
  let lastAt = -Infinity;

  function flush(): void {
    const calls = [...waiting];
    waiting.clear();
    [timer, lastAt] = [undefined, performance.now()];
    if (calls.length === 0) return;
    const results = run(calls.map(({ item }) => item));
    for (const [index, call] of calls.entries()) call.begin(results.then((all) => all[index] as Result));
  }

  return (item, signal) =>
    new Promise((resolve, reject) => {
      signal.throwIfAborted();
      const leave = (): void => {
        waiting.delete(call);
        reject(signal.reason);
      };
      const begin = (result: Promise<Result>): void => {
        signal.removeEventListener('abort', leave);
        resolve(result);
      };
      const call = { item, begin };
      signal.addEventListener('abort', leave, { once: true });
      waiting.add(call);
      timer ??= setTimeout(flush, Math.max(0, lastAt + everyMs - performance.now()));
    });
}
