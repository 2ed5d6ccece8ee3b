import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import type { Redis } from 'ioredis';
import type { Logger } from 'pino';
import type { Config } from '../config/schema.ts';
import { connect, type ApiServer } from '../kube/connect.ts';
import { UserError } from '../lib/user-error.ts';
import { createCounters, increment } from '../runtime/counters.ts';
import { repeat } from '../runtime/runtime.ts';
import { handlersOf } from '../server/endpoints.ts';
import { CHECK_EVERY, checkHealth, createHealth } from '../server/health.ts';
import { listen } from '../server/http.ts';
import { createClicks } from '../server/slack/clicks.ts';
import { startEmbedded, type EmbeddedRedis } from '../store/embedded.ts';
import { openStore } from '../store/meta.ts';
import { startInstance, type Instance, type Role } from './instance.ts';

/** One reading of the configuration, with a log that hides its secrets. */
export type Setup = { config: Config; log: Logger };

/** The caller lets one call finish before it makes the next. */
export type Service = {
  /** If `read` throws, or what it gives cannot be used, that is logged and the service runs on as it was. */
  reload(read: () => Setup): Promise<void>;
  stop(): Promise<void>;
};

/** A send that takes longer is abandoned. It stays pending, and the next start searches for it before reposting. */
const GRACE_MS = 5000;

function logOutages(redis: Redis, log: () => Logger, signal: AbortSignal): void {
  let isDown = false;
  redis.on('close', () => {
    if (!isDown && !signal.aborted) log().warn('lost Redis');
    isDown = true;
  });
  redis.on('ready', () => {
    log().info('Redis is back');
    isDown = false;
  });
}

async function connectAll({ clusters }: Config, role: Role): Promise<Map<string, ApiServer>> {
  const watched = role === 'worker' ? [] : clusters;
  return new Map(await Promise.all(watched.map(async (cluster) => [cluster.name, await connect(cluster)] as const)));
}

async function serve(
  setup: Setup,
  role: Role,
  apis: Map<string, ApiServer>,
  embedded?: EmbeddedRedis,
): Promise<Service> {
  const redis = await openStore(setup.config.redis);
  // Each cluster and queue listens for the connection's end. BullMQ adds to this limit, so 0 cannot lift it.
  redis.setMaxListeners(10_000);
  const [counters, health, stopping] = [createCounters(), createHealth(), new AbortController()];
  // Unset until the first has started.
  let instance: Instance;
  const log = (): Logger => (instance?.runtime ?? setup).log;
  logOutages(redis, log, stopping.signal);

  // First, so that a process that cannot listen has touched nothing.
  const listener = await listen(
    setup.config.http.listen,
    handlersOf(() => instance),
    log,
  );
  instance = await startInstance({ ...setup, redis, counters, health }, role, apis);
  const clicks = createClicks(redis, role !== 'watcher');
  await clicks.follow(instance.runtime);
  void repeat(CHECK_EVERY, stopping.signal, () => checkHealth(health, instance.runtime, instance.watchers));
  log().info({ role, listen: listener.address() }, 'started');

  /** An old instance gets as long as it needs to finish a send, so that a reload leaves no send unconfirmed. */
  let retired: Promise<unknown> = Promise.resolve();

  async function replaceInstance(next: Setup): Promise<void> {
    const old = instance;
    if (!isDeepStrictEqual(next.config.redis, old.runtime.config.redis)) {
      throw new UserError('The redis section has changed, which takes a restart.');
    }
    const nextApis = await connectAll(next.config, role);
    await listener.moveTo(next.config.http.listen);
    try {
      instance = await startInstance({ ...next, redis, counters, health }, role, nextApis);
    } catch (error) {
      await listener.moveTo(old.runtime.config.http.listen);
      throw error;
    }
    retired = Promise.all([retired, old.stop()]);
    await clicks.follow(instance.runtime);
  }

  return {
    async reload(read) {
      try {
        await replaceInstance(read());
        health.isReloadRefused = false;
        log().info({ listen: listener.address() }, 'reloaded');
      } catch (error) {
        health.isReloadRefused = true;
        log().error({ error: (error as Error).message }, 'reload refused; the old configuration stays');
      }
      increment(counters, `reloads ${health.isReloadRefused ? 'refused' : 'applied'}`);
    },
    async stop() {
      log().info('stopping');
      stopping.abort();
      listener.close();
      await Promise.race([Promise.all([retired, instance.stop(), clicks.stop()]), sleep(GRACE_MS)]);
      redis.disconnect();
      await embedded?.stop();
      log().info('stopped');
    },
  };
}

export async function startService(setup: Setup, role: Role): Promise<Service> {
  const { config } = setup;
  const apis = await connectAll(config, role);
  const embedded = config.redis.url ? undefined : await startEmbedded(config.redis.dataDir);
  try {
    return await serve(setup, role, apis, embedded);
  } catch (error) {
    await embedded?.stop();
    throw error;
  }
}
