import { httpRequest, TIMEOUT_MS } from '../channels/http.ts';
import type { Cache } from '../model/cluster.ts';
import { isVisible } from '../model/watch.ts';
import { blindWatches } from '../rules/self.ts';
import { increment } from '../runtime/counters.ts';
import type { Runtime } from '../runtime/runtime.ts';
import type { Health } from '../server/health.ts';
import { stuckAmong } from '../server/stalls.ts';
import { claimHeartbeat } from '../store/heartbeat.ts';

const ASK_EVERY = 1000;
/** Even with no changes, a live watch records an event every ten seconds. */
const LAST_EVENT_GOOD_FOR = 30_000;

/** Resolves to the reason for a failure, if any. The reason never quotes the URL, which is a secret. */
async function ping(url: string): Promise<string | undefined> {
  try {
    // Pings are far apart, so no connection is kept for the next.
    const { statusCode = 0 } = (await httpRequest(url, { headers: { connection: 'close' } })).destroy();
    return statusCode >= 200 && statusCode < 300 ? undefined : `it answered ${statusCode}`;
  } catch (error) {
    const { code = 'no reason given' } = error as NodeJS.ErrnoException;
    return code === 'ABORT_ERR' ? `no answer within ${TIMEOUT_MS / 1000}s` : code;
  }
}

/** The oldest of the clusters' last event times, as the watchers stored them. It is 0 if any watch is down. */
function lastEventIn(cache: Cache): number {
  const times = [...cache.values()].map((cluster) =>
    isVisible(cluster.watchStatus) && blindWatches(cluster).length === 0 ? cluster.watchStatus.lastEventAt : 0,
  );
  return Math.min(...times);
}

/**
 * Returns the function to call after each evaluate job. It pings only for a recent watch event, which the API server
 * sent, a watcher stored, and a worker read in a job from the queue, and only while no stage is stuck. The ping never
 * holds up that job.
 */
export function createHeartbeat({ config, redis, log, counters }: Runtime, health: Health): (cache: Cache) => void {
  const { heartbeat } = config;
  if (!heartbeat) return () => {};
  const { url, every } = heartbeat;
  let askAt = 0;

  async function send(lastEventAt: number): Promise<void> {
    if (!(await claimHeartbeat(redis, lastEventAt, every))) return;
    askAt = performance.now() + every;
    const error = await ping(url);
    increment(counters, `heartbeats ${error ? 'failed' : 'sent'}`);
    if (error) log.warn({ error }, 'heartbeat failed');
  }

  return (cache) => {
    if (performance.now() < askAt) return;
    askAt = performance.now() + ASK_EVERY;
    const lastEventAt = lastEventIn(cache);
    if (Date.now() - lastEventAt > LAST_EVENT_GOOD_FOR || stuckAmong(health.stalls).length > 0) return;
    send(lastEventAt).catch(({ message }: Error) => log.debug({ error: message }, 'heartbeat skipped'));
  };
}
