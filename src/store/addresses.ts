import type { Redis } from 'ioredis';
import { keys } from './keys.ts';

/** Records each receiver's address. Returns the addresses of removed receivers that still have messages. */
export async function exchangeAddresses(redis: Redis, current: Map<string, string>): Promise<Map<string, string>> {
  if (current.size > 0) await redis.hset(keys.addresses, current);
  const former = new Map<string, string>();
  for (const [name, address] of Object.entries(await redis.hgetall(keys.addresses))) {
    if (!current.has(name) && (await redis.exists(keys.deliveries(name), keys.pending(name))))
      former.set(name, address);
  }
  return former;
}
