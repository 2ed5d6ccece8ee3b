import type { Redis } from 'ioredis';
import { CLOCK_TOLERANCE } from '../lib/time.ts';
import { keys } from './keys.ts';
import { script } from './script.ts';

const claim = script<number>(`
if ARGV[1] - ARGV[2] > ${CLOCK_TOLERANCE} then return 0 end
local last = redis.call('HMGET', '${keys.heartbeat}', 'probedAt', 'pingedAt')
local age = ARGV[2] - (tonumber(last[2]) or 0)
if age > -${CLOCK_TOLERANCE} and ((tonumber(last[1]) or 0) >= tonumber(ARGV[1]) or age < tonumber(ARGV[3])) then return 0 end
redis.call('HSET', '${keys.heartbeat}', 'probedAt', ARGV[1], 'pingedAt', ARGV[2])
return 1`);

/**
 * Grants one worker one ping in `every` milliseconds, and never a second one for the same watch event. An event that a
 * fast clock dated gets none, since every later event would then seem older.
 */
export async function claimHeartbeat(redis: Redis, lastEventAt: number, every: number): Promise<boolean> {
  return (await claim(redis, [lastEventAt, Date.now(), every])) === 1;
}
