import { setTimeout as sleep } from 'node:timers/promises';
import type { Runtime } from '../../runtime/runtime.ts';
import { openRedis } from '../../store/connection.ts';
import { nextAsked, putBack } from '../../store/evidence.ts';

const RETRY_MS = 1000;

/** Until the signal aborts, names each Application of the cluster for which evidence is asked, oldest first. */
export type RequestListener = (cluster: string, onAsked: (app: string) => void, signal: AbortSignal) => void;

/** One blocking read serves all the clusters whose leases this instance holds. */
export function createRequestListener({ config, log, signal }: Runtime): RequestListener {
  const listeners = new Map<string, (app: string) => void>();
  const isWanted = (): boolean => listeners.size > 0 && !signal.aborted;
  let isRunning = false;

  async function takeRequests(): Promise<void> {
    const blocking = await openRedis(config.redis);
    const hangUp = (): void => blocking.disconnect();
    signal.addEventListener('abort', hangUp);
    try {
      while (isWanted()) {
        const asked = await nextAsked(blocking, [...listeners.keys()]);
        if (!asked) continue;
        const onAsked = listeners.get(asked.cluster);
        if (onAsked) onAsked(asked.app);
        // The lease was lost during the read.
        else await putBack(blocking, asked);
      }
    } finally {
      signal.removeEventListener('abort', hangUp);
      hangUp();
    }
  }

  async function run(): Promise<void> {
    isRunning = true;
    while (isWanted()) {
      await takeRequests().catch(async ({ message }: Error) => {
        log.debug({ error: message }, 'evidence failed');
        await sleep(RETRY_MS, undefined, { signal }).catch(() => {});
      });
    }
    isRunning = false;
  }

  return (cluster, onAsked, until) => {
    if (until.aborted) return;
    listeners.set(cluster, onAsked);
    until.addEventListener('abort', () => listeners.delete(cluster), { once: true });
    if (!isRunning) void run();
  };
}
