import type { Redis } from 'ioredis';
import type { Delivery } from '../model/delivery.ts';
import type { Members, StormStates, SummaryMember } from '../model/summary.ts';
import { MEMBERS_VERSION, requireStored, UPDATE, updateArgs, type DeliveryUpdate } from './deliveries.ts';
import { storedDelivery, storedMember, storedStormStates } from './encoding.ts';
import { keys } from './keys.ts';
import { readable } from './readable.ts';
import { ADD_PENDING, script } from './script.ts';

export type Membership = { summary: string; id: string; member: SummaryMember; isJoining?: boolean };

export async function readStormStates(redis: Redis, receiver: string): Promise<StormStates> {
  const stored = readable(
    await redis.hget(keys.stormStates, receiver),
    (json) => storedStormStates.decode(json),
    ({ critical, other }) =>
      [critical, other].every(({ arrivals, summary = '' }) => Array.isArray(arrivals) && typeof summary === 'string'),
  );
  return stored ?? { critical: { arrivals: [] }, other: { arrivals: [] } };
}

export async function hasMembers(redis: Redis, summary: string): Promise<boolean> {
  return (await redis.exists(keys.summary(summary))) === 1;
}

export async function readSummaryMembers(
  redis: Redis,
  summary: string,
): Promise<{ members: Members; membersVersion?: string }> {
  const { [MEMBERS_VERSION]: membersVersion, ...rows } = await redis.hgetall(keys.summary(summary));
  const members: Members = new Map();
  for (const [id, json] of Object.entries(rows)) {
    const member = readable(
      json,
      (text) => storedMember.decode(text),
      ({ at }) => Number.isFinite(at),
    );
    // A corrupt member is left out until its issue next changes.
    if (member) members.set(id, member);
  }
  return { members, membersVersion };
}

export async function memberIds(redis: Redis, summary: string): Promise<string[]> {
  return (await redis.hkeys(keys.summary(summary))).filter((field) => field !== MEMBERS_VERSION);
}

// A member can change after its summary has been closed, and that must not recreate the summary.
const storeMembers = script<string[] | 0>(`${ADD_PENDING}
${UPDATE}
redis.call('HSET', '${keys.stormStates}', receiver, ARGV[rest])
local changed, isChanged = {}, {}
for i = rest + 1, #ARGV, 4 do
  local summary, id, member, isJoining = unpack(ARGV, i, i + 3)
  local members = '${keys.summary('')}' .. summary
  local stored = redis.call('HGET', members, id)
  if stored ~= member and (stored or isJoining == '1') then
    redis.call('HSET', members, id, member)
    if not isChanged[summary] then
      redis.call('HINCRBY', members, '${MEMBERS_VERSION}', 1)
      addPending(receiver, summary, 0)
      redis.call('HSET', '${keys.summaries}', summary, receiver)
      isChanged[summary], changed[#changed + 1] = true, summary
    end
  end
end
return changed`);

/**
 * Moves notifications from issues to their summaries in one step, so that none is sent twice and none is lost. Returns
 * the summaries that changed.
 */
export async function storeSummaries(
  redis: Redis,
  receiver: string,
  {
    stormStates,
    updates,
    memberships,
  }: { stormStates: StormStates; updates: DeliveryUpdate[]; memberships: Membership[] },
): Promise<string[]> {
  const rows = memberships.flatMap(({ summary, id, member, isJoining }) => [
    summary,
    id,
    storedMember.encode(member),
    isJoining ? 1 : 0,
  ]);
  const result = await storeMembers(redis, [
    ...updateArgs(receiver, updates),
    storedStormStates.encode(stormStates),
    ...rows,
  ]);
  return requireStored(result, receiver);
}

const close = script<number>(`${UPDATE}
redis.call('UNLINK', '${keys.summary('')}' .. ARGV[3])
return 1`);

/** Deletes a summary that needs no further message or edit. */
export async function closeSummary(redis: Redis, receiver: string, update: DeliveryUpdate): Promise<void> {
  requireStored(await close(redis, updateArgs(receiver, [update])), receiver);
}

/** The occurrences whose records name this summary. It reads all the receiver's records, so it is for rare repairs. */
export async function formerMemberIds(redis: Redis, receiver: string, summary: string): Promise<string[]> {
  const ids = new Set<string>();
  const quoted = JSON.stringify(summary);
  for await (const rows of redis.hscanStream(keys.deliveries(receiver), { count: 1000 }) as AsyncIterable<string[]>)
    for (let index = 0; index < rows.length; index += 2)
      if (rows[index + 1]?.includes(quoted)) ids.add(rows[index] ?? '');
  return [...ids];
}

const reopen = script<number>(`${ADD_PENDING}
local receiver, summary, record, dueAt = unpack(ARGV, 1, 4)
if redis.call('HSETNX', '${keys.deliveries('')}' .. receiver, summary, record) == 0 then return 0 end
local members = '${keys.summary('')}' .. summary
for i = 5, #ARGV, 2 do redis.call('HSETNX', members, ARGV[i], ARGV[i + 1]) end
redis.call('HINCRBY', members, '${MEMBERS_VERSION}', 1)
redis.call('HSET', '${keys.summaries}', summary, receiver)
addPending(receiver, summary, dueAt)
return 1`);

/** Stores a closed summary again and makes it due, unless another worker has done so. */
export async function reopenSummary(
  redis: Redis,
  receiver: string,
  { id, delivery, members }: { id: string; delivery: Delivery; members: Members },
  dueAt: number,
): Promise<void> {
  const rows = [...members].flatMap(([member, row]) => [member, storedMember.encode(row)]);
  requireStored(await reopen(redis, [receiver, id, storedDelivery.encode(delivery), dueAt, ...rows]), receiver);
}
