import type { Redis } from 'ioredis';
import { fields } from '../lib/fields.ts';
import { CLOCK_TOLERANCE, DAY } from '../lib/time.ts';
import {
  applicationKey,
  isDeploymentId,
  type Commit,
  type DeployedApplication,
  type Deployment,
  type DeploymentChange,
} from '../model/deployment.ts';
import { keys } from './keys.ts';
import { ADD_PENDING, parsed, script } from './script.ts';

// A deployment is a hash, with a row for each Application, so that a change to one of 5,000 writes one row. The index
// scores each deployment by its version: the time of its last change, raised where needed to be the highest so far.

export const DEPLOYMENTS_KEPT_MS = 30 * DAY;
export const DEPLOYMENTS_KEPT = 10_000;
/** Over all the deployments that are kept. */
export const APPLICATIONS_KEPT = 100_000;
const BATCH = 100;

// Fields of `meta`.
const SENDS_FROM = 'sendsDeploymentsFrom';
const HAS_DEPLOYMENTS = 'hasDeployments';

type Head = Omit<Deployment, 'version' | 'commit' | 'applications'>;

const NOTIFY = `${ADD_PENDING}
local function notify(id, head)
  local receivers = cjson.decode(head).receivers
  for _, receiver in ipairs(receivers) do addPending(receiver, id, 1) end
  return receivers
end`;

const save = script<number | null>(`${NOTIFY}
local changes, at = {}, 2
while at <= #ARGV do
  local id, version, rows = ARGV[at], tonumber(ARGV[at + 1]), tonumber(ARGV[at + 3])
  local isWhole = redis.pcall('HEXISTS', '${keys.deployment('')}' .. id, 'head') == 1
  if (isWhole and tonumber(redis.call('ZSCORE', '${keys.deployments}', id)) or 0) ~= version then return false end
  changes[#changes + 1] = { id = id, isNew = version == 0, head = ARGV[at + 2], first = at + 4, last = at + 3 + 2 * rows }
  at = at + 4 + 2 * rows
end
redis.call('HSET', '${keys.meta}', '${HAS_DEPLOYMENTS}', 1)
local highest = tonumber(redis.call('ZRANGE', '${keys.deployments}', -1, -1, 'WITHSCORES')[2]) or 0
local version = math.max(tonumber(ARGV[1]), highest + 1)
for _, change in ipairs(changes) do
  local key = '${keys.deployment('')}' .. change.id
  if change.isNew then redis.call('DEL', key) end
  redis.call('HSET', key, 'head', change.head)
  for i = change.first, change.last, 2 do redis.call('HSET', key, ARGV[i], ARGV[i + 1]) end
  -- It goes by itself if the index is lost.
  redis.call('PEXPIRE', key, ${DEPLOYMENTS_KEPT_MS + DAY})
  redis.call('ZADD', '${keys.deployments}', version, change.id)
  notify(change.id, change.head)
end
return version`);

/**
 * Stores all the changes, and makes each deployment due to all its receivers, in one step. Returns their new version, or
 * stores nothing and returns undefined if any has changed meanwhile. A new deployment has the version 0.
 */
export async function commitDeployments(
  redis: Redis,
  changes: DeploymentChange[],
  now: number,
): Promise<number | undefined> {
  const args = changes.flatMap(({ deployment, changed }) => [
    deployment.id,
    deployment.version,
    JSON.stringify({ ...deployment, version: undefined, commit: undefined, applications: undefined }),
    changed.length,
    ...changed.flatMap((application) => [applicationKey(application.subject), JSON.stringify(application)]),
  ]);
  return (await save(redis, [now, ...args])) ?? undefined;
}

const addCommit = script<string[]>(`${NOTIFY}
local key = '${keys.deployment('')}' .. ARGV[1]
local head = redis.call('HGET', key, 'head')
if not head or redis.call('HSETNX', key, 'commit', ARGV[2]) == 0 then return {} end
return notify(ARGV[1], head)`);

/** Adds the author and message, unless it has them. Returns the receivers to which that made it due. */
export function setCommit(redis: Redis, id: string, commit: Commit): Promise<string[]> {
  return addCommit(redis, [id, JSON.stringify(commit)]);
}

function headIn(json: string | null | undefined): Head | undefined {
  const head = parsed<Head>(json);
  return typeof head?.revision === 'string' && Array.isArray(head.receivers) ? head : undefined;
}

function applicationIn(json: string): DeployedApplication | undefined {
  const row = parsed<DeployedApplication>(json);
  return fields(row?.subject).name && row?.routingLabels && row.state && Array.isArray(row.images) ? row : undefined;
}

/** One with a corrupt row reads as missing, since the rest of it could pass for a success. */
function deploymentIn(
  { head: json, commit, ...rows }: Record<string, string>,
  version: number,
): Deployment | undefined {
  const head = headIn(json);
  const applications = Object.values(rows).map(applicationIn);
  if (!head || applications.length === 0 || !applications.every((each) => each !== undefined)) return undefined;
  const { author, message } = fields(parsed(commit));
  const isCommit = typeof author === 'string' && typeof message === 'string';
  return { ...head, version, commit: isCommit ? { author, message } : undefined, applications };
}

/** Undefined for one that has expired, or that Redis has lost or damaged. */
export async function readDeployment(redis: Redis, id: string): Promise<Deployment | undefined> {
  if (!isDeploymentId(id)) return undefined;
  const [score, rows] = (await redis.multi().zscore(keys.deployments, id).hgetall(keys.deployment(id)).exec()) ?? [];
  return score?.[1] && rows?.[1] ? deploymentIn(rows[1] as Record<string, string>, Number(score[1])) : undefined;
}

export async function readDeployments(redis: Redis, ids: string[]): Promise<(Deployment | undefined)[]> {
  const all: (Deployment | undefined)[] = [];
  for (let start = 0; start < ids.length; start += BATCH)
    all.push(...(await Promise.all(ids.slice(start, start + BATCH).map((id) => readDeployment(redis, id)))));
  return all;
}

/** Makes room for a worker to store them again from the facts. */
export async function dropUnreadable(redis: Redis, ids: string[]): Promise<void> {
  if (ids.length > 0) await redis.multi().zrem(keys.deployments, ids).unlink(ids.map(keys.deployment)).exec();
}

/** The ids of those that began or changed after that time. */
function deploymentIdsSince(redis: Redis, since: number): Promise<string[]> {
  return redis.zrangebyscore(keys.deployments, `(${since}`, '+inf');
}

/** Those that began or changed after that time, the latest to begin first. */
export async function deploymentsSince(redis: Redis, since: number): Promise<Deployment[]> {
  const all = await readDeployments(redis, await deploymentIdsSince(redis, since));
  return all.filter((each) => each !== undefined).sort((a, b) => b.seenAt - a.seenAt || a.id.localeCompare(b.id));
}

/** Each deployment that has changed since the one with that version, with its own version, lowest first. */
export async function deploymentVersionsAfter(redis: Redis, version: number): Promise<[id: string, version: number][]> {
  const flat = await redis.zrangebyscore(keys.deployments, `(${version}`, '+inf', 'WITHSCORES');
  return flat.flatMap((id, index): [string, number][] => (index % 2 === 0 ? [[id, Number(flat[index + 1])]] : []));
}

/** A deployment that is gone from the store may be made again from the facts, and must not be sent again. */
const SEND_FROM = `
local function sendFrom(time)
  local from = tonumber(redis.call('HGET', '${keys.meta}', '${SENDS_FROM}'))
  if from and from < tonumber(time) then redis.call('HSET', '${keys.meta}', '${SENDS_FROM}', time) end
end`;

const startSending = script<string>(`${SEND_FROM}
local from = tonumber(redis.call('HGET', '${keys.meta}', '${SENDS_FROM}'))
if not from then from = ARGV[1] elseif from > tonumber(ARGV[2]) + ${CLOCK_TOLERANCE} then from = ARGV[2] else from = nil end
if from then redis.call('HSET', '${keys.meta}', '${SENDS_FROM}', from) end
if redis.call('EXISTS', '${keys.deployments}') == 0 and redis.call('HDEL', '${keys.meta}', '${HAS_DEPLOYMENTS}') == 1 then
  sendFrom(ARGV[2])
end
return redis.call('HGET', '${keys.meta}', '${SENDS_FROM}')`);

/** The time from which deployments are sent. The first call, since the configuration asks for them, sets it to `from`. */
export async function sendsDeploymentsFrom(redis: Redis, from: number, now: number): Promise<number> {
  return Number(await startSending(redis, [from, now]));
}

export async function stopSendingDeployments(redis: Redis): Promise<void> {
  await redis.hdel(keys.meta, SENDS_FROM);
}

const expire = script<number>(`${SEND_FROM}
local ids, rows, dropped = redis.call('ZREVRANGE', '${keys.deployments}', 0, -1, 'WITHSCORES'), 0, 0
for i = 1, #ids, 2 do
  local id, key = ids[i], '${keys.deployment('')}' .. ids[i]
  local isSurplus = i > ${2 * DEPLOYMENTS_KEPT} or rows >= ${APPLICATIONS_KEPT}
  local isOld = tonumber(ids[i + 1]) < tonumber(ARGV[1])
  rows = rows + (tonumber(redis.pcall('HLEN', key)) or 1) - 1
  if isOld or isSurplus then
    local _, receivers = pcall(function() return cjson.decode(redis.call('HGET', key, 'head')).receivers end)
    if type(receivers) ~= 'table' then receivers = {} end
    local isPending = false
    for _, receiver in ipairs(receivers) do
      isPending = isPending or redis.call('ZSCORE', '${keys.pending('')}' .. receiver, id)
    end
    if isOld or not isPending then
      for _, receiver in ipairs(receivers) do
        local pending = '${keys.pending('')}' .. receiver
        if redis.call('ZREM', pending, id) == 1 and redis.call('EXISTS', pending) == 0 then redis.call('SREM', '${keys.hasPending}', receiver) end
        redis.call('HDEL', '${keys.deliveries('')}' .. receiver, id)
      end
      redis.call('UNLINK', key)
      redis.call('ZREM', '${keys.deployments}', id)
      dropped = dropped + 1
      sendFrom(ids[i + 1])
    end
  end
end
if dropped > 0 and 2 * dropped == #ids then redis.call('HDEL', '${keys.meta}', '${HAS_DEPLOYMENTS}') end
return dropped`);

/**
 * Drops the deployments that are too old or too many, with what was last sent of them. One with a pending notification
 * is dropped only by age.
 */
export async function expireDeployments(redis: Redis, now: number): Promise<void> {
  await expire(redis, [now - DEPLOYMENTS_KEPT_MS]);
}
