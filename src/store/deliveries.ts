import type { Redis } from 'ioredis';
import { keyOfOccurrence, type Issue } from '../model/issue.ts';
import type { Shown } from '../routing/decide.ts';
import { versionOf } from './issues.ts';
import { keys } from './keys.ts';
import { parsed, script } from './script.ts';

/** A send that may have arrived. It is written first, so that a crash leaves a reason to look before reposting. */
export type Attempt = { deliveryId: string; at: number; settlesAt: number; shows: Omit<Shown, 'ref'> };

/** The state of one occurrence, or one digest, at one receiver. */
export type Delivery = { shown?: Shown; attempt?: Attempt };

/** Why a receiver is being left alone, and until when. */
export type Trouble = { since: number; failures: number; retryAt: number; error: string };

const MOST_AT_ONCE = 5000;

export async function dueIds(redis: Redis, receiver: string, now: number): Promise<string[]> {
  return redis.zrangebyscore(keys.owed(receiver), '-inf', now, 'LIMIT', 0, MOST_AT_ONCE);
}

export async function nextDueAt(redis: Redis, receiver: string): Promise<number> {
  const [, score] = await redis.zrangebyscore(keys.owed(receiver), '-inf', '+inf', 'WITHSCORES', 'LIMIT', 0, 1);
  return score === undefined ? Infinity : Number(score);
}

export async function readDeliveries(redis: Redis, receiver: string, ids: string[]): Promise<Delivery[]> {
  if (ids.length === 0) return [];
  return (await redis.hmget(keys.deliveries(receiver), ...ids)).map((json) => parsed<Delivery>(json) ?? {});
}

function serialised(delivery: Delivery): string {
  return JSON.stringify(delivery).replace(/^\{\}$/, '');
}

const replace = script<number>(`
local deliveries, owed, id, before, after, dueAt, key, version = unpack(ARGV)
if (redis.call('HGET', deliveries, id) or '') ~= before then return 0 end
if after == '' then redis.call('HDEL', deliveries, id) else redis.call('HSET', deliveries, id, after) end
if dueAt == '' or (version ~= '' and redis.call('HGET', '${keys.versions}', key) ~= version) then return 1 end
if dueAt == 'Infinity' then redis.call('ZREM', owed, id) else redis.call('ZADD', owed, dueAt, id) end
return 1`);

/** When to look at a debt again; Infinity settles it. It stays due if `issue` is no longer what the store holds. */
export type Settlement = { dueAt: number; issue?: Issue };

/** Replaces a delivery's state, unless another worker has done so first. */
export async function replaceDelivery(
  redis: Redis,
  { receiver, id }: { receiver: string; id: string },
  [before, after]: [Delivery, Delivery],
  settlement?: Settlement,
): Promise<boolean> {
  const version = settlement?.issue?.state === 'resolved' ? '' : versionOf(settlement?.issue);
  const states = [serialised(before), serialised(after)];
  const debt = [settlement?.dueAt ?? '', keyOfOccurrence(id), version];
  return (await replace(redis, [keys.deliveries(receiver), keys.owed(receiver), id, ...states, ...debt])) === 1;
}

export async function readTrouble(redis: Redis, receiver: string): Promise<Trouble | undefined> {
  return parsed<Trouble>(await redis.hget(keys.trouble, receiver));
}

export async function setTrouble(redis: Redis, receiver: string, trouble: Trouble | undefined): Promise<void> {
  await (trouble ? redis.hset(keys.trouble, receiver, JSON.stringify(trouble)) : redis.hdel(keys.trouble, receiver));
}

/** A rate limit binds the whole workspace, so it is shared by all receivers and workers. */
export async function throttle(redis: Redis, method: string, ms: number): Promise<void> {
  await redis.set(keys.throttle(method), '', 'PX', Math.max(1, Math.ceil(ms)));
}

export async function throttledFor(redis: Redis, method: string): Promise<number> {
  return Math.max(0, await redis.pttl(keys.throttle(method)));
}
