import type { Redis } from 'ioredis';
import type { Digest } from '../model/digest.ts';
import { keys } from './keys.ts';
import { parsed, script } from './script.ts';

/** Every scheduled time up to `through` is dealt with. `sent` is false until the first digest has gone. */
export type DigestMark = { through: number; sent: boolean };

const ID_PREFIX = 'digest|';
const KEPT_SECONDS = 7 * 86_400;

export function isDigestId(id: string): boolean {
  return id.startsWith(ID_PREFIX);
}

/** A schedule that is new starts now, so the first start does not send a digest for yesterday. */
export async function digestMark(redis: Redis, name: string, now: number): Promise<DigestMark> {
  const stored = parsed<DigestMark>(await redis.hget(keys.digestsSent, name));
  if (stored) return stored;
  const mark = { through: now, sent: false };
  await redis.hsetnx(keys.digestsSent, name, JSON.stringify(mark));
  return mark;
}

const claim = script<number>(`
if redis.call('HGET', '${keys.digestsSent}', ARGV[1]) ~= ARGV[2] then return 0 end
redis.call('HSET', '${keys.digestsSent}', ARGV[1], ARGV[3])
redis.call('SET', '${keys.digest('')}' .. ARGV[4], ARGV[5], 'EX', ${KEPT_SECONDS})
for i = 6, #ARGV do redis.call('ZADD', ARGV[i], 0, ARGV[4]) end
return 1`);

/** Moves the mark and makes the digest owed in one step, so that it is neither skipped nor sent twice. */
export async function oweDigest(
  redis: Redis,
  name: string,
  mark: DigestMark,
  digest: Digest,
  to: string[],
): Promise<void> {
  const marks = [mark, { through: digest.to, sent: true }].map((each) => JSON.stringify(each));
  await claim(redis, [
    name,
    ...marks,
    `${ID_PREFIX}${name}|${digest.to}`,
    JSON.stringify(digest),
    ...to.map(keys.owed),
  ]);
}

export async function readDigest(redis: Redis, id: string): Promise<Digest | undefined> {
  return parsed<Digest>(await redis.get(keys.digest(id)));
}
