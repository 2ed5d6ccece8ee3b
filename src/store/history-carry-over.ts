import type { Redis } from 'ioredis';
import type { Issue } from '../model/issue.ts';
import { ofTeam } from '../model/teams.ts';
import { COMPRESSED, POSITION, recordRefOf } from './history-encoding.ts';
import { addToHistory, readableIssue, RECORDS_PER_READ } from './history.ts';
import { RESOLVED_KEPT, RESOLVED_KEPT_MS } from './issues.ts';
import { keys } from './keys.ts';
import { script } from './script.ts';

// Release 0.1.0 stores an ended issue only in `resolved`, and in a rolling upgrade it goes on doing so beside us.
// The same pass compresses what we have ended ourselves, which would delay alerts if it were done as an issue ends.

const missing = script<string[]>(`
local found = {}
for i = 1, #ARGV, 2 do
  local record = redis.call('HGET', '${keys.historyRecords}', ARGV[i + 1]) or ''
  if string.byte(record) ~= ${COMPRESSED} then found[#found + 1] = redis.call('HGET', '${keys.resolved}', ARGV[i]) or nil end
end
return found`);

/** Release 0.1.0 knew no teams, but kept each object's own labels. */
function withLabelledTeam(issue: Issue, teamLabel: string): Issue {
  const { routingLabels } = issue;
  const team = routingLabels.team ?? ofTeam(routingLabels.labels, teamLabel);
  return team ? { ...issue, routingLabels: { ...routingLabels, team } } : issue;
}

/**
 * Adds the issues in `resolved` that ended after this time, unless the history has them compressed. Returns their IDs, which the
 * next call need not look at again.
 */
export async function carryOver(
  redis: Redis,
  teamLabel: string,
  after: number,
  known = new Set<string>(),
): Promise<Set<string>> {
  const all = await redis.zrangebyscore(keys.resolvedAt, `(${after}`, '+inf');
  const ids = all.filter((id) => !known.has(id));
  for (let start = 0; start < ids.length; start += RECORDS_PER_READ) {
    const pairs = ids.slice(start, start + RECORDS_PER_READ).flatMap((id) => [id, recordRefOf(id)]);
    const issues = (await missing(redis, pairs)).flatMap((json) => readableIssue(json) ?? []);
    await addToHistory(
      redis,
      issues.map((issue) => withLabelledTeam(issue, teamLabel)),
    );
  }
  return new Set(all);
}

const mark = script<null>(`
local meta = redis.call('HMGET', '${keys.meta}', 'bornAt', 'lostAt', 'lostPart')
if meta[2] and not meta[3] then redis.call('HSETNX', '${keys.historyState}', 'lostAt', meta[2]) end
local hadHistory = redis.call('HSETNX', '${keys.meta}', 'hasHistory', 1) == 0
if redis.call('HSETNX', '${keys.historyState}', 'carriedAt', ARGV[1]) == 0 then return end
if hadHistory then
  local oldest = redis.call('ZRANGE', '${keys.historyIndex}', 0, 0)[1]
  redis.call('HSETNX', '${keys.historyState}', 'lostAt', oldest and tonumber(string.sub(oldest, 1, ${POSITION.time}), 36) or ARGV[1])
elseif redis.call('ZCARD', '${keys.resolvedAt}') >= ${RESOLVED_KEPT} then
  redis.call('HSET', '${keys.historyState}', 'beganAt', redis.call('ZRANGE', '${keys.resolvedAt}', 0, 0, 'WITHSCORES')[2])
elseif (tonumber(meta[1]) or math.huge) < tonumber(ARGV[2]) then
  redis.call('HSET', '${keys.historyState}', 'beganAt', ARGV[2])
end`);

/**
 * Records that a worker has carried everything over, and how far back that reached if `resolved` had dropped any. A
 * store that has had a history before has lost it.
 */
export async function markCarriedOver(redis: Redis, now: number): Promise<void> {
  await mark(redis, [now, now - RESOLVED_KEPT_MS]);
}
