import type { Redis } from 'ioredis';
import type { Delivery, LastSent } from '../model/delivery.ts';
import { keyOfOccurrence, type Issue } from '../model/issue.ts';
import { storedDelivery } from './encoding.ts';
import { versionOf } from './issues.ts';
import { keys } from './keys.ts';
import { OLDER_WORKER_PROBE } from './older-replicas.ts';
import { readable } from './readable.ts';
import { ADD_PENDING, script } from './script.ts';

/**
 * `dueAt` is when the notification is next due, and Infinity removes it. It stays due if `issue` has changed since. A
 * summary's update is refused unless its members are still at `membersVersion`.
 */
export type DeliveryUpdate = {
  id: string;
  before: Delivery;
  after: Delivery;
  dueAt?: number;
  issue?: Issue;
  /** Likewise for a deployment, as `deploymentVersions` gives it. */
  deploymentVersion?: string;
  membersVersion?: string;
};

const MOST_AT_ONCE = 5000;
const ARGS_PER_UPDATE = 7;
/** A clock that is this far behind the latest time seen has been set back. That is acted on at most this often, too. */
const SET_BACK_MS = 10_000;

/** The field beside a summary's members that counts their changes. */
export const MEMBERS_VERSION = 'version';

export async function dueIds(redis: Redis, receiver: string, now: number): Promise<string[]> {
  return redis.zrangebyscore(keys.pending(receiver), '-inf', now, 'LIMIT', 0, MOST_AT_ONCE);
}

export async function nextDueAt(redis: Redis, receiver: string): Promise<number> {
  const [, score] = await redis.zrangebyscore(keys.pending(receiver), '-inf', '+inf', 'WITHSCORES', 'LIMIT', 0, 1);
  return score === undefined ? Infinity : Number(score);
}

const firstDue = script<[receiver: string, dueAt: string][]>(`
local found, now = {}, tonumber(ARGV[1])
local latest = tonumber(redis.call('GET', '${keys.latestTime}')) or 0
local isSetBack = latest > now + ${SET_BACK_MS} and redis.call('SET', '${keys.clockSetBack}', '', 'NX', 'PX', ${SET_BACK_MS})
if isSetBack or now > latest then redis.call('SET', '${keys.latestTime}', ARGV[1]) end
if #ARGV > 1 then redis.call('SADD', '${keys.pendingReceivers}', unpack(ARGV, 2)) end
for _, receiver in ipairs(redis.call('SMEMBERS', '${keys.pendingReceivers}')) do
  local pending = '${keys.pending('')}' .. receiver
  for _, id in ipairs(isSetBack and redis.call('ZRANGEBYSCORE', pending, ARGV[1], '+inf') or {}) do
    redis.call('ZADD', pending, ARGV[1], id)
  end
  local first = redis.call('ZRANGE', pending, 0, 0, 'WITHSCORES')
  if first[2] then
    found[#found + 1] = { receiver, first[2] }
    redis.call('SADD', '${keys.hasPending}', receiver)
  elseif receiver ~= '${OLDER_WORKER_PROBE}' then
    redis.call('SREM', '${keys.pendingReceivers}', receiver)
  end
end
return found`);

/**
 * Every receiver with a pending notification, and when its first is due. `also` names receivers to check even if they
 * are not in the stored set, which may have been lost. If the clock has been set back, every notification becomes due,
 * so that its time is worked out again.
 */
export async function pendingReceivers(redis: Redis, also: string[]): Promise<[receiver: string, dueAt: number][]> {
  return (await firstDue(redis, [Date.now(), ...also])).map(([receiver, dueAt]) => [receiver, Number(dueAt)]);
}

function isWholeSent({ status, detail, at, notifiedAt, summaries = [], deployment }: LastSent): boolean {
  const lists = deployment ? [deployment.events, deployment.failure?.issueKeys ?? []] : [];
  const areTexts = [status, detail].concat(summaries).every((each) => typeof each === 'string');
  return areTexts && [summaries, ...lists].every(Array.isArray) && Number.isFinite(at + notifiedAt);
}

function isWhole({ lastSent, attempt, history = [], deployments }: Delivery): boolean {
  return (
    (deployments === undefined || Array.isArray(deployments.lines)) &&
    (lastSent === undefined || isWholeSent(lastSent)) &&
    (attempt === undefined || (Number.isFinite(attempt.at + attempt.settlesAt) && isWholeSent(attempt.nextSent))) &&
    history.every(({ at }) => Number.isFinite(at))
  );
}

function deliveryFrom(json: string | null | undefined): Delivery {
  return readable(json?.startsWith('{') ? json : undefined, (text) => storedDelivery.decode(text), isWhole) ?? {};
}

/** A corrupt record counts as none. */
export async function readDeliveries(redis: Redis, receiver: string, ids: string[]): Promise<Delivery[]> {
  if (ids.length === 0) return [];
  return (await redis.hmget(keys.deliveries(receiver), ...ids)).map(deliveryFrom);
}

/**
 * Reads records in order to update them. An update is refused unless Redis holds exactly what was read, so a corrupt
 * record is replaced first. Its message may then be sent again, which is better than never.
 */
export async function readAndRepairDeliveries(
  redis: Redis,
  receiver: string,
  ids: string[],
  onRepair: (id: string) => void,
): Promise<Delivery[]> {
  if (ids.length === 0) return [];
  const key = keys.deliveries(receiver);
  const rows = await redis.hmget(key, ...ids);
  const repairs: Promise<unknown>[] = [];
  const deliveries = ids.map((id, index) => {
    const delivery = deliveryFrom(rows[index]);
    const json = serialised(delivery);
    if (json !== (rows[index] ?? '')) {
      onRepair(id);
      repairs.push(json ? redis.hset(key, id, json) : redis.hdel(key, id));
    }
    return delivery;
  });
  await Promise.all(repairs);
  return deliveries;
}

function serialised(delivery: Delivery): string {
  return storedDelivery.encode(delivery).replace(/^\{\}$/, '');
}

/** The arguments for a script that starts with `UPDATE`. Its own follow, from `ARGV[rest]` on. */
export function updateArgs(receiver: string, updates: DeliveryUpdate[]): (string | number)[] {
  const each = updates.flatMap(({ id, before, after, dueAt, issue, membersVersion, deploymentVersion }) => {
    const version = deploymentVersion ?? (issue?.state === 'resolved' ? '' : versionOf(issue));
    return [id, serialised(before), serialised(after), dueAt ?? '', keyOfOccurrence(id), version, membersVersion ?? ''];
  });
  return [receiver, updates.length, ...each];
}

/** Differs after any change to a deployment. Its commit is added without a new version. */
export const DEPLOYMENT_VERSION = `
local function deploymentVersion(id)
  local score = redis.pcall('ZSCORE', '${keys.deployments}', id)
  return (type(score) == 'string' and score or '') .. (redis.pcall('HEXISTS', '${keys.deployment('')}' .. id, 'commit') == 1 and '+' or '-')
end`;

/** Applies every update, or ends the script with 0 if another worker has changed or removed any of them. */
export const UPDATE = `${DEPLOYMENT_VERSION}
local receiver = ARGV[1]
local deliveries, pending = '${keys.deliveries('')}' .. receiver, '${keys.pending('')}' .. receiver
local rest = 3 + ARGV[2] * ${ARGS_PER_UPDATE}
for i = 3, rest - 1, ${ARGS_PER_UPDATE} do
  local id, before, membersVersion = ARGV[i], ARGV[i + 1], ARGV[i + 6]
  if (redis.call('HGET', deliveries, id) or '') ~= before or not redis.call('ZSCORE', pending, id) then return 0 end
  if membersVersion ~= '' and redis.call('HGET', '${keys.summary('')}' .. id, '${MEMBERS_VERSION}') ~= membersVersion then return 0 end
end
for i = 3, rest - 1, ${ARGS_PER_UPDATE} do
  local id, before, after, dueAt, key, version = unpack(ARGV, i, i + ${ARGS_PER_UPDATE - 1})
  if after == '' then redis.call('HDEL', deliveries, id) elseif after ~= before then redis.call('HSET', deliveries, id, after) end
  if dueAt ~= '' and (version == '' or redis.call('HGET', '${keys.versions}', key) == version or deploymentVersion(id) == version) then
    if dueAt == 'Infinity' then redis.call('ZREM', pending, id) else redis.call('ZADD', pending, dueAt, id) end
  end
end
if rest > 3 and redis.call('EXISTS', pending) == 0 then redis.call('SREM', '${keys.hasPending}', receiver) end`;

const applyUpdates = script<number>(`${UPDATE}
return 1`);

/** The records have changed since this job read them, so it must not go on. */
export class TakenOverError extends Error {}

export function requireStored<Result>(result: Result | 0, receiver: string): Result {
  if (result === 0) throw new TakenOverError(`another worker has taken over receiver ${receiver}`);
  return result;
}

export async function updateDeliveries(redis: Redis, receiver: string, updates: DeliveryUpdate[]): Promise<void> {
  if (updates.length > 0) requireStored(await applyUpdates(redis, updateArgs(receiver, updates)), receiver);
}

const replace = script<number>(`${ADD_PENDING}
local receiver, id, before, after, dueAt = unpack(ARGV)
local records = '${keys.deliveries('')}' .. receiver
if (redis.call('HGET', records, id) or '') ~= before then return 0 end
redis.call('HSET', records, id, after)
addPending(receiver, id, dueAt)
return 1`);

/** Changes a record that may have nothing pending, unless another worker has changed it. */
export async function replaceAndMakeDue(
  redis: Redis,
  receiver: string,
  { id, before, after }: Pick<DeliveryUpdate, 'id' | 'before' | 'after'>,
  dueAt: number,
): Promise<void> {
  requireStored(await replace(redis, [receiver, id, serialised(before), serialised(after), dueAt]), receiver);
}

// The earlier occurrences may have nothing pending, so UPDATE cannot change them. Their arguments come last.
const handOver = script<number>(`
local records = '${keys.deliveries('')}' .. ARGV[1]
for i = ${3 + ARGS_PER_UPDATE}, #ARGV, 3 do
  if (redis.call('HGET', records, ARGV[i]) or '') ~= ARGV[i + 1] then return 0 end
end
${UPDATE}
for i = rest, #ARGV, 3 do
  if redis.call('HEXISTS', '${keys.resolved}', ARGV[i]) == 1 then redis.call('HSET', records, ARGV[i], ARGV[i + 2]) end
end
return 1`);

/** Updates a recurrence and the ended occurrences whose thread it continues, or none of them if any has changed. */
export async function continueThread(
  redis: Redis,
  receiver: string,
  update: DeliveryUpdate,
  earlier: Pick<DeliveryUpdate, 'id' | 'before' | 'after'>[],
): Promise<void> {
  const rows = earlier.flatMap(({ id, before, after }) => [id, serialised(before), serialised(after)]);
  requireStored(await handOver(redis, [...updateArgs(receiver, [update]), ...rows]), receiver);
}
