import type { Redis } from 'ioredis';
import type { RateLimit } from '../model/delivery.ts';
import { keys } from './keys.ts';
import { script } from './script.ts';

/** A `Retry-After` applies to the whole workspace, so it is shared by all receivers and workers. */
export async function throttle(redis: Redis, method: string, ms: number): Promise<void> {
  await redis.set(keys.throttle(method), '', 'PX', Math.max(1, Math.ceil(ms)));
}

// A rate limit's key lives for as long as the calls made so far would take at the steady rate.
const take = script<number>(`
local wait = 0
for i = 4, #ARGV do wait = math.max(wait, redis.call('PTTL', ARGV[i])) end
if wait > 0 or ARGV[1] == '' then return wait end
local ahead = math.max(0, redis.call('PTTL', ARGV[1]))
wait = ahead - ARGV[2] * (ARGV[3] - 1)
if wait > 0 then return wait end
redis.call('SET', ARGV[1], '', 'PX', ahead + ARGV[2])
return 0`);

/** Counts one call against its rate limit and returns 0, or returns how long the call must wait. */
export async function takeRateLimit(
  redis: Redis,
  methods: string[],
  rateLimit: RateLimit | undefined,
): Promise<number> {
  if (methods.length === 0 && !rateLimit) return 0;
  const limited = rateLimit ? [keys.rateLimit(rateLimit.name), rateLimit.every, rateLimit.burst] : ['', 0, 0];
  return take(redis, [...limited, ...methods.map(keys.throttle)]);
}

/** How many calls could be made now without waiting. */
export async function callsLeft(redis: Redis, { name, every, burst }: RateLimit): Promise<number> {
  return burst - Math.ceil(Math.max(0, await redis.pttl(keys.rateLimit(name))) / every);
}
