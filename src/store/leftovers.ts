import type { Redis } from 'ioredis';
import { isSummaryId, parseSummaryId } from '../model/summary.ts';
import { keys, PREFIX, RECEIVER_FAILURES_TABLE } from './keys.ts';
import { scanKeys } from './list-keys.ts';
import { OLDER_WORKER_PROBE } from './older-replicas.ts';
import { PUT_ROW, script } from './script.ts';

// Replicas may have different configs, so none can tell that a receiver is gone. Each resets the count of those that it
// has, and adds to the count of the others. Only time in which some replica was looking counts, and a stepped clock or
// an outage adds at most one step.

const LONGEST_STEP_MS = 2 * 60_000;

const HASHES = [keys.addresses, keys.stormStates, keys.samples, keys.absentReceivers];
const SETS = [keys.pendingReceivers, keys.hasPending, keys.lostPending];
const OWN_KEYS = [keys.pending, keys.deliveries, keys.retries];

/** The receivers that the shared keys name. */
export async function listedReceivers(redis: Redis): Promise<string[]> {
  const hashes = [...HASHES, keys.table(RECEIVER_FAILURES_TABLE)].map((key) => redis.hkeys(key));
  return (await Promise.all([...hashes, redis.sunion(SETS)])).flat().filter((name) => name !== OLDER_WORKER_PROBE);
}

/** The receivers that have a record of what they were sent. This reads the name of every key in Redis. */
export async function receiversWithDeliveries(redis: Redis): Promise<string[]> {
  const prefix = keys.deliveries('');
  return (await scanKeys(redis, `${prefix}*`)).map((key) => key.slice(prefix.length));
}

const count = script<[receiver: string, absentMs: number][]>(`
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
for _, receiver in ipairs(cjson.decode(ARGV[1])) do redis.call('HDEL', '${keys.absentReceivers}', receiver) end
local counts = {}
for _, receiver in ipairs(cjson.decode(ARGV[2])) do
  local ms, at = string.match(redis.call('HGET', '${keys.absentReceivers}', receiver) or '', '^(%d+) (%d+)$')
  ms = ms and ms + math.max(0, math.min(now - at, ${LONGEST_STEP_MS})) or 0
  redis.call('HSET', '${keys.absentReceivers}', receiver, string.format('%.0f %.0f', ms, now))
  counts[#counts + 1] = { receiver, ms }
end
return counts`);

/** Returns for how long no replica has had each of the `absent`. */
export function countAbsence(
  redis: Redis,
  present: string[],
  absent: string[],
): Promise<[receiver: string, absentMs: number][]> {
  return count(redis, [JSON.stringify(present), JSON.stringify(absent)]);
}

const remove = script<number>(`${PUT_ROW}
local receiver = ARGV[1]
if (tonumber(string.match(redis.call('HGET', '${keys.absentReceivers}', receiver) or '', '^%d+')) or 0) < tonumber(ARGV[2]) then return 0 end
${HASHES.map((key) => `redis.call('HDEL', '${key}', receiver)`).join('\n')}
${SETS.map((key) => `redis.call('SREM', '${key}', receiver)`).join('\n')}
if redis.call('HEXISTS', '${keys.table(RECEIVER_FAILURES_TABLE)}', receiver) == 1 then putRow('${RECEIVER_FAILURES_TABLE}', receiver, '') end
for i = 3, #ARGV do redis.call('UNLINK', ARGV[i]) end
return 1`);

/** Deletes all that is stored for a receiver, unless a replica has had it within `absentMs`. Returns whether it did. */
export async function removeReceiver(redis: Redis, receiver: string, absentMs: number): Promise<boolean> {
  const summaries = (await scanKeys(redis, keys.summary('storm|*'))).filter((key) => {
    const id = key.slice(PREFIX.length);
    return isSummaryId(id) && parseSummaryId(id).receiver === receiver;
  });
  return (await remove(redis, [receiver, absentMs, ...OWN_KEYS.map((keyOf) => keyOf(receiver)), ...summaries])) === 1;
}
