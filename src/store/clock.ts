import type { Redis } from 'ioredis';
import { MINUTE } from '../lib/time.ts';
import { keys, PREFIX } from './keys.ts';
import { scanKeys } from './list-keys.ts';
import { script } from './script.ts';

/** `offset` is how far the replicas' common time is ahead of Redis's clock. It is absent when no replica has set it. */
export type SharedClock = { redisAt: number; offset?: number };

/** It outlasts a restart of every replica. After a longer gap, Redis's own clock may be the one that has stepped. */
const KEPT_MS = 15 * MINUTE;
const SMALLEST_STEP_MS = 1000;

// A Redis that is full or read-only refuses the writes, and must still tell the time.
const read = script<[redisAt: number, offset: string | null, steppedBack: number]>(`
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local steppedBack = (tonumber(redis.call('HGET', '${keys.clock}', 'readAt')) or 0) - now
if steppedBack > ${SMALLEST_STEP_MS} then redis.pcall('HDEL', '${keys.clock}', 'offset') else steppedBack = 0 end
redis.pcall('HSET', '${keys.clock}', 'readAt', now)
redis.pcall('PEXPIRE', '${keys.clock}', ${KEPT_MS})
return { now, redis.call('HGET', '${keys.clock}', 'offset'), steppedBack }`);

const replace = script<number>(`
if (tonumber(redis.call('HGET', '${keys.clock}', 'offset')) or false) ~= (tonumber(ARGV[1]) or false) then return 0 end
redis.call('HSET', '${keys.clock}', 'offset', ARGV[2])
return redis.call('PEXPIRE', '${keys.clock}', ${KEPT_MS})`);

/** Redis expires keys by its wall clock, so a step back would lengthen every lease, job lock and rate limit by as much. */
async function shortenExpiries(redis: Redis, ms: number): Promise<void> {
  for (const key of await scanKeys(redis, `${PREFIX}*`)) {
    const left = await redis.pttl(key);
    if (left > ms) await redis.pexpire(key, left - ms);
  }
}

export async function readSharedClock(redis: Redis): Promise<SharedClock> {
  const [redisAt, stored, steppedBack] = await read(redis, []);
  if (steppedBack > 0) await shortenExpiries(redis, steppedBack);
  const offset = Number(stored ?? NaN);
  return { redisAt, offset: Number.isFinite(offset) ? offset : undefined };
}

/** Does nothing if another replica has changed the offset since it was read. */
export async function shareOffset(redis: Redis, { offset }: SharedClock, next: number): Promise<void> {
  await replace(redis, [offset ?? '', next]);
}
