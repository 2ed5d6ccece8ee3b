import { hash } from 'node:crypto';
import type { Redis } from 'ioredis';
import { CLOCK_TOLERANCE, DAY } from '../lib/time.ts';
import { dayOf, trendDays, type Digest, type DigestRequest, type Past } from '../model/digest.ts';
import { storedDelivery, storedDigest } from './encoding.ts';
import { RESOLVED_KEPT, resolvedSince } from './issues.ts';
import { keys } from './keys.ts';
import { ADD_PENDING, parsed, script } from './script.ts';

/** Every scheduled time up to `through` is dealt with. `sent` is false until the first digest has gone. */
type DigestMark = { through: number; sent: boolean };

/** One line of the trend: which open issues are counted, and the time zone in which a day ends. */
export type Series = Pick<DigestRequest, 'match' | 'timezone'>;

const ID_PREFIX = 'digest|';
const KEPT_SECONDS = 7 * 86_400;
const TREND_KEPT_SECONDS = 15 * 86_400;

export function isDigestId(id: string): boolean {
  return id.startsWith(ID_PREFIX);
}

/**
 * A schedule that is new starts now, so the first start does not send a digest for yesterday. So does one whose mark a
 * fast clock left in the future, unless a digest went out early for a time that is now near.
 */
export async function digestMark(redis: Redis, name: string, now: number): Promise<DigestMark> {
  const stored = parsed<DigestMark>(await redis.hget(keys.digestsSent, name));
  if (stored && stored.through <= now + (stored.sent ? DAY : CLOCK_TOLERANCE)) return stored;
  const mark = { through: now, sent: false };
  await redis.hset(keys.digestsSent, name, JSON.stringify(mark));
  return mark;
}

// The empty record in `deliveries` is how a digest is found again if the pending notifications are lost.
const claim = script<number>(`${ADD_PENDING}
if redis.call('HGET', '${keys.digestsSent}', ARGV[1]) ~= ARGV[2] then return 0 end
redis.call('HSET', '${keys.digestsSent}', ARGV[1], ARGV[3])
redis.call('SET', '${keys.digest('')}' .. ARGV[4], ARGV[5], 'EX', ${KEPT_SECONDS})
for i = 6, #ARGV do
  addPending(ARGV[i], ARGV[4], 0)
  redis.call('HSETNX', '${keys.deliveries('')}' .. ARGV[i], ARGV[4], '${storedDelivery.encode({ history: [] })}')
end
return 1`);

/**
 * Moves the mark and adds the pending notifications in one step, so that a digest is neither skipped nor sent twice.
 * `to` may be empty.
 */
export async function makeDigestDue(
  redis: Redis,
  name: string,
  mark: DigestMark,
  digest: Digest,
  to: string[],
): Promise<void> {
  const marks = [mark, { through: digest.to, sent: true }].map((each) => JSON.stringify(each));
  await claim(redis, [name, ...marks, `${ID_PREFIX}${name}|${digest.to}`, storedDigest.encode(digest), ...to]);
}

export async function readDigest(redis: Redis, id: string): Promise<Digest | undefined> {
  return storedDigest.decode(await redis.get(keys.digest(id)));
}

export function trendKey({ match, timezone }: Series, day: string): string {
  return keys.trend(hash('sha1', JSON.stringify([match, timezone])), day);
}

/** A day keeps its last count. The trend cannot be rebuilt from resolved issues, as only so many of those are kept. */
export async function recordOpen(redis: Redis, series: Series, open: number, now: number): Promise<void> {
  await redis.set(trendKey(series, dayOf(now, series.timezone)), open, 'EX', TREND_KEPT_SECONDS);
}

export async function readPast(redis: Redis, request: DigestRequest): Promise<Past> {
  const days = trendDays(request.to, request.timezone);
  const counts = await redis.mget(days.map((day) => trendKey(request, day)));
  const resolved = await resolvedSince(redis, request.from);
  return {
    resolved,
    resolvedOverflow: resolved.length >= RESOLVED_KEPT,
    openOn: new Map(days.flatMap((day, index) => (counts[index] ? [[day, Number(counts[index])]] : []))),
  };
}
