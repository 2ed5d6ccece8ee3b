import type { Redis } from 'ioredis';
import type { Folded, Lane } from '../model/storm.ts';
import type { LaneState } from '../routing/storm.ts';
import type { Members } from '../routing/summary.ts';
import { requireStored, REVISE, revisionArgs, type Revision } from './deliveries.ts';
import { keys } from './keys.ts';
import { parsed, script } from './script.ts';

export type Lanes = Record<Lane, LaneState>;

export type Membership = { storm: string; id: string; folded: Folded };

export async function readLanes(redis: Redis, receiver: string): Promise<Lanes> {
  return (
    parsed<Lanes>(await redis.hget(keys.lanes, receiver)) ?? { critical: { arrivals: [] }, other: { arrivals: [] } }
  );
}

export async function hasMembers(redis: Redis, storm: string): Promise<boolean> {
  return (await redis.exists(keys.storm(storm))) === 1;
}

export async function readMembers(redis: Redis, storm: string): Promise<Members> {
  const rows = await redis.hgetall(keys.storm(storm));
  return new Map(Object.entries(rows).map(([id, json]) => [id, JSON.parse(json) as Folded]));
}

const fold = script<number>(`${REVISE}
redis.call('HSET', '${keys.lanes}', receiver, ARGV[rest])
for i = rest + 1, #ARGV, 3 do
  redis.call('HSET', '${keys.storm('')}' .. ARGV[i], ARGV[i + 1], ARGV[i + 2])
  redis.call('ZADD', owed, 0, ARGV[i])
end
return 1`);

/** Moves news from issues into their summaries in one step, so that none is both, and none is neither. */
export async function storeFolds(
  redis: Redis,
  receiver: string,
  { lanes, revisions, memberships }: { lanes: Lanes; revisions: Revision[]; memberships: Membership[] },
): Promise<void> {
  const rows = memberships.flatMap(({ storm, id, folded }) => [storm, id, JSON.stringify(folded)]);
  requireStored(await fold(redis, [...revisionArgs(receiver, revisions), JSON.stringify(lanes), ...rows]), receiver);
}

const close = script<number>(`
local members = '${keys.storm('')}' .. ARGV[3]
if redis.call('HLEN', members) ~= tonumber(ARGV[#ARGV]) then return 0 end
${REVISE}
redis.call('UNLINK', members)
return 1`);

/** Forgets a summary that has nothing more to say, unless it has gained members since `size` were read. */
export async function closeStorm(redis: Redis, receiver: string, revision: Revision, size: number): Promise<void> {
  requireStored(await close(redis, [...revisionArgs(receiver, [revision]), size]), receiver);
}
