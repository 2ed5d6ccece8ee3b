import { randomUUID } from 'node:crypto';
import type { Redis } from 'ioredis';
import { FORMAT } from './format.ts';
import { keys } from './keys.ts';
import { script } from './script.ts';

/** One life of the store, from when it was first found empty. */
export type Life = { epoch: string; bornAt: number };

// The first command is always a write, so a Redis that is full or read-only fails it.
const touch = script<[epoch: string, bornAt: string]>(`
redis.call('HSETNX', '${keys.meta}', 'bornAt', ARGV[1])
if redis.call('HSETNX', '${keys.meta}', 'epoch', ARGV[2]) == 1 then redis.call('HSET', '${keys.meta}', 'format', ${FORMAT}) end
local life = redis.call('HMGET', '${keys.meta}', 'epoch', 'bornAt')
if ARGV[3] ~= '' and ARGV[3] ~= life[1] then redis.call('HSETNX', '${keys.meta}', 'lostAt', ARGV[1]) end
return life`);

/** Records a loss of state if the store is not the one that this process knew. The first process to notice dates it. */
export async function touchStore(redis: Redis, known: Life | undefined, now: number): Promise<Life> {
  const [epoch, bornAt] = await touch(redis, [now, randomUUID(), known?.epoch ?? '']);
  return { epoch, bornAt: Number(bornAt) };
}

const claim = script<number>(`
local last = redis.call('HMGET', '${keys.heartbeat}', 'probedAt', 'pingedAt')
if tonumber(last[1] or 0) >= tonumber(ARGV[1]) or ARGV[2] - (last[2] or 0) < tonumber(ARGV[3]) then return 0 end
redis.call('HSET', '${keys.heartbeat}', 'probedAt', ARGV[1], 'pingedAt', ARGV[2])
return 1`);

/** Grants one worker one ping in `every` milliseconds, and never a second one for the same probe. */
export async function claimHeartbeat(redis: Redis, probedAt: number, every: number): Promise<boolean> {
  return (await claim(redis, [probedAt, Date.now(), every])) === 1;
}
