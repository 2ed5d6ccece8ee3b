import type { Redis } from 'ioredis';
import type { EvidenceAnswer, EvidenceRequest } from '../model/evidence.ts';
import { evidenceTable, ISSUES_TABLE, keys } from './keys.ts';
import { holderOf, IF_HELD, type Lease } from './lease.ts';
import { parsed, PUT_ROW, script } from './script.ts';

// A request stays in its hash until it is answered. The queue only gives the order, and is refilled from the hash.

const ask = script<number>(`
for i = 2, #ARGV, 3 do
  redis.call('HSET', '${keys.evidenceAsked('')}' .. ARGV[i], ARGV[i + 1], ARGV[i + 2])
  redis.call('ZADD', '${keys.evidenceQueue('')}' .. ARGV[i], 'NX', ARGV[1] + i / #ARGV, ARGV[i + 1])
end
return 1`);

export async function askForEvidence(redis: Redis, requests: EvidenceRequest[]): Promise<void> {
  if (requests.length === 0) return;
  await ask(redis, [Date.now(), ...requests.flatMap((each) => [each.cluster, each.app, JSON.stringify(each)])]);
}

type Asked = { cluster: string; app: string; askedAt: string };

const soundQueues = script<string[]>(`
local sound = {}
for _, key in ipairs(ARGV) do
  if type(redis.pcall('ZCARD', key)) == 'number' then sound[#sound + 1] = key end
end
return sound`);

/**
 * Takes the oldest entry of one cluster's queue. It waits up to a second for one, and blocks the connection meanwhile.
 * A corrupt queue is passed over until a worker removes it.
 */
export async function nextAsked(redis: Redis, clusters: string[]): Promise<Asked | undefined> {
  const queues = clusters.map(keys.evidenceQueue);
  const popped = await redis.bzpopmin(queues, 1).catch(async (error: Error) => {
    const sound = error.message.includes('WRONGTYPE') ? await soundQueues(redis, queues) : [];
    if (sound.length === 0) throw error;
    return redis.bzpopmin(sound, 1);
  });
  if (!popped) return undefined;
  const [key, app, askedAt] = popped;
  return { cluster: key.slice(keys.evidenceQueue('').length), app, askedAt };
}

export async function putBack(redis: Redis, { cluster, app, askedAt }: Asked): Promise<void> {
  await redis.zadd(keys.evidenceQueue(cluster), askedAt, app);
}

export async function readRequest(redis: Redis, cluster: string, app: string): Promise<EvidenceRequest | undefined> {
  return parsed<EvidenceRequest>(await redis.hget(keys.evidenceAsked(cluster), app));
}

const answer = script<number>(`${PUT_ROW}
${IF_HELD}
if redis.call('HGET', ARGV[3], ARGV[5]) ~= ARGV[6] then return 0 end
putRow(ARGV[4], ARGV[5], ARGV[7])
if ARGV[8] == '1' then redis.call('HDEL', ARGV[3], ARGV[5]) end
return 1`);

function leaseAndTables(lease: Lease): string[] {
  const { cluster } = lease;
  return [keys.lease(cluster), holderOf(lease), keys.evidenceAsked(cluster), evidenceTable(cluster)];
}

/** Stores an answer, unless a newer request has replaced the one that it answers. */
export async function storeAnswer(
  redis: Redis,
  lease: Lease,
  app: string,
  gathered: { answer: EvidenceAnswer; isFinal: boolean },
): Promise<void> {
  const json = JSON.stringify(gathered.answer);
  await answer(redis, [...leaseAndTables(lease), app, gathered.answer.asked, json, Number(gathered.isFinal)]);
}

/** The Applications that have an answer. */
export function answeredApps(redis: Redis, cluster: string): Promise<string[]> {
  return redis.hkeys(keys.table(evidenceTable(cluster)));
}

export async function readAnswer(redis: Redis, cluster: string, app: string): Promise<EvidenceAnswer | undefined> {
  return parsed<EvidenceAnswer>(await redis.hget(keys.table(evidenceTable(cluster)), app));
}

const replace = script<number>(`${PUT_ROW}
${IF_HELD}
if redis.call('HGET', '${keys.table('')}' .. ARGV[4], ARGV[5]) ~= ARGV[6] then return 0 end
putRow(ARGV[4], ARGV[5], ARGV[7])
return 1`);

/** Does nothing if the store no longer holds `before`. */
export async function replaceAnswer(
  redis: Redis,
  lease: Lease,
  app: string,
  before: EvidenceAnswer,
  after: EvidenceAnswer,
): Promise<void> {
  await replace(redis, [...leaseAndTables(lease), app, JSON.stringify(before), JSON.stringify(after)]);
}

const tidy = script<number>(`${PUT_ROW}
${IF_HELD}
local function isWanted(app)
  return ARGV[7] == '1' and redis.call('HEXISTS', '${keys.table(ISSUES_TABLE)}', ARGV[6] .. app) == 1
end
for _, app in ipairs(redis.call('HKEYS', '${keys.table('')}' .. ARGV[4])) do
  if not isWanted(app) then putRow(ARGV[4], app, '') end
end
for _, app in ipairs(redis.call('HKEYS', ARGV[3])) do
  if isWanted(app) then
    redis.call('ZADD', ARGV[5], 'NX', ARGV[8], app)
  else
    redis.call('HDEL', ARGV[3], app)
    redis.call('ZREM', ARGV[5], app)
  end
end
return 1`);

/** Queues every unanswered request again, and drops the evidence of ended issues, or all of it when it is off. */
export async function tidyEvidence(redis: Redis, lease: Lease, enabled: boolean): Promise<void> {
  const issueKeyPrefix = `${lease.cluster}/drift/Application/`;
  const args = [keys.evidenceQueue(lease.cluster), issueKeyPrefix, Number(enabled), Date.now()];
  await tidy(redis, [...leaseAndTables(lease), ...args]);
}
