import { setMaxListeners } from 'node:events';
import { slackModule } from '../channels/slack/module.ts';
import { sectionOf } from '../config/channels.ts';
import type { ApiServer } from '../kube/connect.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { inTime } from '../server/endpoints.ts';
import type { Health } from '../server/health.ts';
import type { Handler } from '../server/http.ts';
import type { InstanceStatus } from '../server/status.ts';
import { openQueues } from '../store/queues.ts';
import type { Watcher } from '../watcher/watcher.ts';
import { startWatchers } from './pipeline.ts';
import { startWorkers, type Workers } from './workers.ts';

export type Role = 'all' | 'watcher' | 'worker';

/** Everything that runs under one reading of the configuration. A reload starts a new instance and stops the old. */
export type Instance = InstanceStatus & {
  /** Takes no new work from now on, and resolves when what is under way has finished. */
  stop(): Promise<void>;
};

async function clickRoute(runtime: Runtime): Promise<Handler> {
  const signingSecret = sectionOf(runtime.config, slackModule)?.signingSecret;
  if (!signingSecret) return () => ({ status: 401 });
  const { readSignedClick } = await import('../server/slack/signed-request.ts');
  const { onClick } = await import('../server/slack/handle-click.ts');
  return ({ headers }, rawBody) => {
    const { status, click } = readSignedClick({ signingSecret, headers, rawBody, now: Date.now() });
    return click ? inTime(onClick(runtime, click).then(() => ({ status }))) : { status };
  };
}

/** `apis` has the clusters to watch. If it rejects, it leaves nothing running. */
export async function startInstance(
  { health, ...shared }: Omit<Runtime, 'queues' | 'signal'> & { health: Health },
  role: Role,
  apis: Map<string, ApiServer>,
): Promise<Instance> {
  const { config, redis, log } = shared;
  const stopping = new AbortController();
  // Each cluster's watcher listens, and Node's warning past ten listeners is not a JSON line.
  setMaxListeners(0, stopping.signal);
  const runtime: Runtime = { ...shared, queues: openQueues(redis, config.redis, log), signal: stopping.signal };
  const watchers: Watcher[] = [];
  let workers: Workers | undefined;

  async function stop(): Promise<void> {
    stopping.abort();
    const parts = [...watchers.map(({ done }) => done), workers?.done, runtime.queues.close()];
    await Promise.allSettled(parts.filter((part) => part !== undefined));
    await workers?.closeChannels();
  }

  try {
    const onSignedClick = await clickRoute(runtime);
    watchers.push(...startWatchers(runtime, apis));
    if (role !== 'watcher') workers = await startWorkers(runtime, health);
    return { runtime, health, watchers, workers, onSignedClick, stop };
  } catch (error) {
    void stop();
    throw error;
  }
}
