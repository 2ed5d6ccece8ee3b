import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { connect } from '../cluster/connect.ts';
import type { Config } from '../config/schema.ts';
import { startEmbedded } from '../store/embedded.ts';
import { openStore } from '../store/format.ts';
import { openQueues } from '../store/queues.ts';
import { listen } from './http.ts';
import type { Logger } from './log.ts';
import { routesOf } from './routes.ts';
import type { Runtime } from './runtime.ts';
import { startWatcher, type Watcher } from './watcher.ts';
import { startWorkers } from './workers.ts';

export type Role = 'all' | 'watcher' | 'worker';

/** A send that takes longer to finish is abandoned. It is still owed, and the next start looks before it reposts. */
const GRACE_MS = 5000;

function logOutages({ redis, log, signal }: Runtime): void {
  let isDown = false;
  redis.on('close', () => {
    if (!isDown && !signal.aborted) log.warn('lost Redis');
    isDown = true;
  });
  redis.on('ready', () => {
    log.info('Redis is back');
    isDown = false;
  });
}

async function listenToSlack(runtime: Runtime): Promise<{ stop(): Promise<void> } | undefined> {
  const { slack } = runtime.config;
  if (!slack?.appToken) return undefined;
  const { listenForClicks } = await import('../channels/slack/socket.ts');
  const { onClick } = await import('./clicks.ts');
  const { appToken, apiUrl } = slack;
  return listenForClicks({ appToken, apiUrl, log: runtime.log, onClick: (click) => onClick(runtime, click) });
}

/** Runs the whole service until `signal` aborts. */
export async function runService(config: Config, role: Role, log: Logger, signal: AbortSignal): Promise<void> {
  const clusters = role === 'worker' ? [] : config.clusters;
  const connections = await Promise.all(clusters.map(async (cluster) => ({ cluster, api: await connect(cluster) })));

  const embedded = config.redis.url ? undefined : await startEmbedded(config.redis.dataDir);
  try {
    const redis = await openStore(config.redis);
    const queues = openQueues(redis, config.redis, log);
    const runtime: Runtime = { config, redis, queues, log, signal };
    logOutages(runtime);

    const watchers: Watcher[] = [];
    const server = await listen(config.http.listen, await routesOf(runtime, watchers), log);
    const apis = new Map(connections.map(({ cluster, api }) => [cluster.name, api]));
    watchers.push(...connections.map(({ cluster, api }) => startWatcher(runtime, cluster, api, apis)));
    const workers = role === 'watcher' ? undefined : await startWorkers(runtime);
    const clicks = role === 'watcher' ? undefined : await listenToSlack(runtime);
    log.info({ role, listen: server.address() }, 'started');

    if (!signal.aborted) await once(signal, 'abort');
    log.info('stopping');
    server.close();
    const parts = [...watchers.map(({ done }) => done), workers?.done, clicks?.stop(), queues.close()];
    await Promise.race([Promise.allSettled(parts.filter((part) => part !== undefined)), sleep(GRACE_MS)]);
    redis.disconnect();
  } finally {
    await embedded?.stop();
  }
}
