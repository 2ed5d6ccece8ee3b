import { randomUUID } from 'node:crypto';
import type { Redis } from 'ioredis';
import type { Config } from '../config/schema.ts';
import { UserError } from '../lib/user-error.ts';
import { openRedis, refuseClusterMode } from './connection.ts';
import { keys } from './keys.ts';
import { script } from './script.ts';

/** An epoch starts when Redis is found empty, and lasts until it loses its data. */
export type StoreEpoch = { epoch: string; createdAt: number };

const FORMAT = 1;

export function refuseNewerFormat(stored: string | null): void {
  if (Number(stored ?? FORMAT) <= FORMAT) return;
  throw new UserError(
    `Redis holds store format ${Number(stored)}, and this release reads ${FORMAT}. Upgrade Driftbell.`,
  );
}

export async function openStore(config: Config['redis']): Promise<Redis> {
  const redis = await openRedis(config);
  try {
    await refuseClusterMode(redis);
    refuseNewerFormat(await redis.hget(keys.meta, 'format'));
    return redis;
  } catch (error) {
    redis.disconnect();
    throw error;
  }
}

/** `recordLoss` raises StateLost for a part of the store. `endLeases` makes every watcher list again. */
export const RECORD_LOSS = `
local function recordLoss(now) redis.call('HSET', '${keys.meta}', 'lostAt', now, 'lostPart', 1) end
local function endLeases()
  for _, cluster in ipairs(redis.call('HKEYS', '${keys.watches}')) do redis.call('DEL', '${keys.lease('')}' .. cluster) end
end`;

/** Begins an epoch if there is none. A change log that is ahead of its position shows that only `meta` was lost. */
export const BEGIN_EPOCH = `${RECORD_LOSS}
local function beginEpoch(epoch, now)
  if redis.call('HEXISTS', '${keys.meta}', 'epoch') == 0 then redis.call('HSET', '${keys.meta}', 'epoch', epoch, 'format', ${FORMAT}) end
  local newest = redis.call('ZRANGE', '${keys.changes}', -1, -1, 'WITHSCORES')[2]
  if newest and tonumber(newest) > (tonumber(redis.call('HGET', '${keys.meta}', 'position')) or 0) then
    redis.call('HSET', '${keys.meta}', 'position', newest)
    recordLoss(now)
    endLeases()
  end
end`;

const record = script<null>(`${RECORD_LOSS}
recordLoss(ARGV[1])`);

export async function recordLoss(redis: Redis): Promise<void> {
  await record(redis, [Date.now()]);
}

// The first command is always a write, so a Redis that is full or read-only fails it.
const touch = script<[epoch: string, createdAt: string]>(`${BEGIN_EPOCH}
redis.call('HSETNX', '${keys.meta}', 'bornAt', ARGV[1])
beginEpoch(ARGV[2], ARGV[1])
local current = redis.call('HMGET', '${keys.meta}', 'epoch', 'bornAt')
if ARGV[3] ~= '' and ARGV[3] ~= current[1] then redis.call('HSETNX', '${keys.meta}', 'lostAt', ARGV[1]) end
return current`);

/** Records a loss of data if the epoch is not the one that this process knew. The first to notice sets the time. */
export async function touchStore(redis: Redis, known: StoreEpoch | undefined, now: number): Promise<StoreEpoch> {
  const [epoch, createdAt] = await touch(redis, [now, randomUUID(), known?.epoch ?? '']);
  return { epoch, createdAt: Number(createdAt) };
}
