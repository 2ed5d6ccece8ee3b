import { isIP } from 'node:net';
import { Redis, type RedisOptions } from 'ioredis';
import type { Config } from '../config/schema.ts';
import { redactor } from '../lib/redact.ts';
import { UserError } from '../lib/user-error.ts';
import { keys } from './keys.ts';
import { embeddedSocket } from './socket-path.ts';

const CONNECT_TIMEOUT_MS = 4000;
const COMMAND_TIMEOUT_MS = 10_000;
const SENTINEL_TIMEOUT_MS = 1000;

const CLUSTER_MODE =
  'Redis is in cluster mode, which Driftbell does not support: one step of it writes many keys. Use a single server or ' +
  'Sentinel. On ElastiCache, use a node-based cache with cluster mode disabled, not Serverless.';

const retryStrategy = (attempt: number): number => Math.min(attempt * 100, 1000);

function throughSentinels(
  name: string,
  sentinel: NonNullable<Config['redis']['sentinel']>,
  isTls: boolean,
): RedisOptions {
  return {
    name,
    // ioredis adds the sentinels that it discovers to this list.
    sentinels: [...sentinel.addresses],
    sentinelUsername: sentinel.username,
    sentinelPassword: sentinel.password,
    // Short, so that one sentinel that hangs leaves time to ask the next.
    sentinelCommandTimeout: SENTINEL_TIMEOUT_MS,
    sentinelRetryStrategy: retryStrategy,
    sentinelReconnectStrategy: retryStrategy,
    // After a failover the old primary may still take writes, and then lose them. This disconnects from it at once.
    failoverDetector: true,
    ...(isTls && { tls: {}, sentinelTLS: {}, enableTLSForSentinelMode: true }),
  };
}

function addressOf({ url, sentinel, dataDir }: Config['redis']): RedisOptions {
  if (!url) return { path: embeddedSocket(dataDir) };
  const { protocol, hostname, port, username, password, pathname } = new URL(url);
  const isTls = protocol === 'rediss:';
  const login = {
    db: Number(pathname.slice(1)),
    username: decodeURIComponent(username) || undefined,
    password: decodeURIComponent(password) || undefined,
  };
  if (sentinel) return { ...login, ...throughSentinels(hostname, sentinel, isTls) };
  const host = hostname.replace(/^\[|\]$/g, '');
  // Hosted services pick the certificate by server name, which Node does not send unasked.
  return { ...login, host, port: Number(port || 6379), ...(isTls && { tls: isIP(host) ? {} : { servername: host } }) };
}

/**
 * The address of Redis, with reconnection for ever. Commands wait through an outage and have no timeout, as a BullMQ
 * worker's blocking reads need.
 */
export function redisOptions(redis: Config['redis']): RedisOptions {
  return {
    ...addressOf(redis),
    connectTimeout: CONNECT_TIMEOUT_MS,
    keepAlive: 10_000,
    retryStrategy,
    // After a failover, the old primary stays connected as a replica.
    reconnectOnError: (error) => error.message.startsWith('READONLY'),
    maxRetriesPerRequest: null,
  };
}

function explain(redis: Config['redis'], { message, code }: NodeJS.ErrnoException): string {
  if (!redis.url) {
    return code === 'ENOENT' || code === 'ECONNREFUSED'
      ? `The embedded Redis in ${redis.dataDir} is not running. Start "driftbell run" with the same config, or set redis.url.`
      : `Cannot reach the embedded Redis in ${redis.dataDir}: ${code ?? message}. Run as the user that runs Driftbell.`;
  }
  if (message.includes('in cluster mode')) return CLUSTER_MODE;
  const { host, password } = new URL(redis.url);
  if (message.startsWith('All sentinels')) {
    return /WRONGPASS|NOAUTH/.test(message)
      ? 'The sentinels refused the login. Check redis.sentinel.username and redis.sentinel.password.'
      : `No sentinel names a primary called "${host}". Check redis.sentinel.addresses, and the name in redis.url.`;
  }
  if (/CERT|SELF_SIGNED|UNABLE_TO_VERIFY/.test(code ?? '')) {
    return `Cannot trust Redis at ${host}: ${code}. Use a host that its certificate names, and put a private CA in NODE_EXTRA_CA_CERTS.`;
  }
  if (/^(WRONGPASS|NOAUTH)|invalid password/.test(message)) {
    return `Redis at ${host} refused the login. Check the user and password in redis.url.`;
  }
  const why = redactor([decodeURIComponent(password)])(code ?? message).replace(/[\s\p{Cc}]+/gu, ' ');
  return `Cannot use Redis at ${host}: ${why}. Check that it is running, and check redis.url.`;
}

/** Asks for two keys of different hash slots, because a hosted service may hide its mode from INFO. */
export async function refuseClusterMode(redis: Redis): Promise<void> {
  await redis.exists(keys.meta, keys.changes).catch((error: Error) => {
    throw /^(CROSSSLOT|CLUSTERDOWN|MOVED)/.test(error.message) ? new UserError(CLUSTER_MODE) : error;
  });
}

/** Undefined if the server does not say. */
export async function evictionPolicy(redis: Redis): Promise<string | undefined> {
  return /^maxmemory_policy:(\S+)/m.exec(await redis.info('memory'))?.[1];
}

/** A connection whose commands fail during an outage, so that no stale write is sent after it. */
export async function openRedis(redis: Config['redis']): Promise<Redis> {
  const client = new Redis({
    ...redisOptions(redis),
    lazyConnect: true,
    enableOfflineQueue: false,
    autoResendUnfulfilledCommands: false,
    maxRetriesPerRequest: 0,
    commandTimeout: COMMAND_TIMEOUT_MS,
    // A socket that stops answering is replaced. A command timeout alone would keep using it.
    socketTimeout: COMMAND_TIMEOUT_MS,
    disconnectTimeout: 200,
  });
  let timer: NodeJS.Timeout | undefined;
  try {
    await new Promise<void>((resolve, reject) => {
      // This listener stays, so that later errors are neither thrown nor printed. Commands report them.
      client.on('error', reject);
      timer = setTimeout(() => reject(new Error(`not ready after ${CONNECT_TIMEOUT_MS / 1000}s`)), CONNECT_TIMEOUT_MS);
      client.connect().then(resolve, reject);
    });
    return client;
  } catch (error) {
    client.disconnect();
    throw new UserError(explain(redis, error as Error));
  } finally {
    clearTimeout(timer);
  }
}
