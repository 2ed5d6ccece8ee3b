import type { Redis } from 'ioredis';
import { HOUR } from '../lib/time.ts';
import { receiversToUpdate } from '../model/issue.ts';
import { isSummaryId, parseSummaryId } from '../model/summary.ts';
import { storedIssue } from './encoding.ts';
import { resolvedSince } from './issues.ts';
import { ISSUES_TABLE, keys, PREFIX, scanKeys } from './keys.ts';
import { RECORD_LOSS } from './meta.ts';
import { script } from './script.ts';

// A receiver's keys vanish when they are emptied, so their absence proves nothing. Two other keys tell a loss from that:
// `has-pending` names the receivers whose pending notifications have not all been sent, and `samples` names one
// delivery of each receiver, which must last as long as its issue does.

const findLosses = script<[pending: string[], deliveries: string[]]>(`${RECORD_LOSS}
for _, receiver in ipairs(redis.call('SMEMBERS', '${keys.hasPending}')) do
  if redis.call('EXISTS', '${keys.pending('')}' .. receiver) == 1 then
    redis.call('SADD', '${keys.pendingReceivers}', receiver)
  else
    redis.call('SMOVE', '${keys.hasPending}', '${keys.lostPending}', receiver)
  end
end

local function isKept(id)
  local version = redis.call('HGET', '${keys.versions}', string.match(id, '^(.*)@') or '') or ''
  return string.sub(version, 1, #id + 1) == id .. ' ' or redis.call('HEXISTS', '${keys.resolved}', id) == 1
end
local lost, isConfigured = {}, {}
for i = 2, #ARGV do
  local receiver, deliveries = ARGV[i], '${keys.deliveries('')}' .. ARGV[i]
  local sample = redis.call('HGET', '${keys.samples}', receiver)
  isConfigured[receiver] = true
  if not sample or redis.call('HEXISTS', deliveries, sample) == 0 then
    if sample and isKept(sample) then lost[#lost + 1] = receiver end
    redis.call('HDEL', '${keys.samples}', receiver)
    local row = redis.call('HRANDFIELD', deliveries, 1, 'WITHVALUES')
    if row[1] and string.find(row[2], '"shown"', 1, true) and isKept(row[1]) then
      redis.call('HSET', '${keys.samples}', receiver, row[1])
    end
  end
end
for _, receiver in ipairs(redis.call('HKEYS', '${keys.samples}')) do
  if not isConfigured[receiver] then redis.call('HDEL', '${keys.samples}', receiver) end
end
if #lost > 0 then recordLoss(ARGV[1]) end
return { redis.call('SMEMBERS', '${keys.lostPending}'), lost }`);

/** The receivers that have lost their pending notifications, and those that have lost the record of what they were sent. */
export async function findReceiverLosses(
  redis: Redis,
  configured: string[],
): Promise<{ pending: string[]; deliveries: string[] }> {
  const [pending, deliveries] = await findLosses(redis, [Date.now(), ...configured]);
  return { pending, deliveries };
}

const makeDue = script<number>(`
for i = 2, #ARGV do redis.call('ZADD', '${keys.pending('')}' .. ARGV[1], 'LT', 1, ARGV[i]) end
return redis.call('SADD', '${keys.pendingReceivers}', ARGV[1])`);

/**
 * Makes due all that the receivers may be waiting for. That repeats nothing, since sending compares each with what was
 * last sent. An ended issue that was never sent counts only if it is recent, as an old one was left out on purpose.
 */
export async function restorePending(redis: Redis, receivers: string[]): Promise<void> {
  if (receivers.length === 0) return;
  const live = (await redis.hvals(keys.table(ISSUES_TABLE))).map((json) => storedIssue.decode(json));
  const issues = [...live, ...(await resolvedSince(redis, Date.now() - HOUR))];
  const stored = await scanKeys(redis, keys.summary('storm|*'));
  const summaries = stored.map((key) => key.slice(PREFIX.length)).filter(isSummaryId);
  for (const receiver of receivers) {
    await makeDue(redis, [
      receiver,
      ...issues.filter((issue) => receiversToUpdate(issue).includes(receiver)).map(({ id }) => id),
      ...summaries.filter((id) => parseSummaryId(id).receiver === receiver),
      ...(await redis.hkeys(keys.deliveries(receiver))),
    ]);
  }
}

export async function clearLostPending(redis: Redis, receivers: string[]): Promise<void> {
  if (receivers.length > 0) await redis.srem(keys.lostPending, receivers);
}

/** For after the time has stepped back. Sending decides anew when each one is due. */
export async function makePendingDue(redis: Redis): Promise<void> {
  for (const receiver of await redis.smembers(keys.pendingReceivers)) {
    await makeDue(redis, [receiver, ...(await redis.zrangebyscore(keys.pending(receiver), Date.now(), '+inf'))]);
  }
}
