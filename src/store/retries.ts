import type { Redis } from 'ioredis';
import type { Retry } from '../model/delivery.ts';
import type { ReceiverFailure } from '../model/self-status.ts';
import { keys, RECEIVER_FAILURES_TABLE } from './keys.ts';
import { readable } from './readable.ts';
import { PUT_ROW, script } from './script.ts';

/** `dueAt` is Infinity if the notification is no longer pending. `retry` is absent if its record is corrupt. */
export type StoredRetry = { id: string; retry?: Retry; dueAt: number };

const read = script<[failure: string | null, rows: [id: string, json: string, dueAt: string | null][]]>(`
local receiver, now = ARGV[1], ARGV[2]
if tonumber(now) > (tonumber(redis.call('GET', '${keys.latestTime}')) or 0) then redis.call('SET', '${keys.latestTime}', now) end
local all, rows = redis.call('HGETALL', '${keys.retries('')}' .. receiver), {}
for i = 1, #all, 2 do
  rows[#rows + 1] = { all[i], all[i + 1], redis.call('ZSCORE', '${keys.pending('')}' .. receiver, all[i]) }
end
return { redis.call('HGET', '${keys.table(RECEIVER_FAILURES_TABLE)}', receiver), rows }`);

/** Also notes the time, by which `pendingReceivers` finds out that the clock has been set back. */
export async function readRetries(
  redis: Redis,
  receiver: string,
): Promise<{ failure?: ReceiverFailure; stored: StoredRetry[] }> {
  const [failure, rows] = await read(redis, [receiver, Date.now()]);
  return {
    failure: readable<ReceiverFailure>(failure, JSON.parse, ({ since, failures }) => Number.isFinite(since + failures)),
    stored: rows.map(([id, json, dueAt]) => ({
      id,
      retry: readable<Retry>(json, JSON.parse, (each) =>
        Number.isFinite(each.since + each.at + each.waitMs + each.failures),
      ),
      dueAt: dueAt === null ? Infinity : Number(dueAt),
    })),
  };
}

const write = script<null>(`${PUT_ROW}
local receiver, failure = ARGV[1], ARGV[2]
local retries = '${keys.retries('')}' .. receiver
for i = 3, #ARGV, 2 do
  if ARGV[i + 1] == '' then redis.call('HDEL', retries, ARGV[i]) else redis.call('HSET', retries, ARGV[i], ARGV[i + 1]) end
end
if (redis.call('HGET', '${keys.table(RECEIVER_FAILURES_TABLE)}', receiver) or '') ~= failure then
  putRow('${RECEIVER_FAILURES_TABLE}', receiver, failure)
end`);

/** Stores or removes some retries, and the state of the receiver that follows from them. */
export async function storeRetries(
  redis: Redis,
  receiver: string,
  failure: ReceiverFailure | undefined,
  changed: [id: string, retry: Retry | undefined][],
): Promise<void> {
  const rows = changed.flatMap(([id, retry]) => [id, retry ? JSON.stringify(retry) : '']);
  await write(redis, [receiver, failure ? JSON.stringify(failure) : '', ...rows]);
}
