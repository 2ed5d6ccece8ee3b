import type { Redis } from 'ioredis';
import { keys } from './keys.ts';
import { script } from './script.ts';

/** A watcher's right to write one cluster's facts. `attempt` differs each time that a process takes it. */
export type Lease = { cluster: string; process: string; attempt: number };

export const RENEW_EVERY = 1000;
/** Five missed renewals. It bounds both a takeover and how long a dead watcher's facts are trusted. */
const LEASE_MS = 6000;

/** Ends a script early unless ARGV[1] is a lease key that ARGV[2] holds. */
export const IF_HELD = `if redis.call('HGET', ARGV[1], 'holder') ~= ARGV[2] then return 0 end`;

/** `lastEventAt` is that of the Application watch, and `clockAhead` how far our time is ahead of the cluster's. */
export const RENEW = `
local function renew(key, now, lastEventAt, clockAhead)
  redis.call('HSET', key, 'beatAt', now, 'heardAt', lastEventAt, 'clockAhead', clockAhead)
  redis.call('PEXPIRE', key, ${LEASE_MS})
end`;

/** For a script that serves many clusters, so that one's corrupt key stops no other. That step gives the error's text. */
export const ISOLATED = `
local function isolated(step, ...)
  local isDone, result = pcall(step, ...)
  if isDone then return result end
  local why = type(result) == 'table' and result.err or result
  if not string.find(why, 'WRONGTYPE') then error({ err = why }) end
  return why
end`;

/** How long ago a lease was renewed, or -1 if it has not been. It is read from the expiry, so no two clocks are compared. */
export const LEASE_AGE = `
local function leaseAge(key, renewedAt)
  local left = redis.call('PTTL', key)
  return left >= 0 and renewedAt ~= '0' and math.max(0, ${LEASE_MS} - left) or -1
end`;

export function holderOf({ process, attempt }: Lease): string {
  return `${process} ${attempt}`;
}

const take = script<(number | string | null)[]>(`${LEASE_AGE}
${ISOLATED}
local function take(key, wanted, process)
  local holder = redis.call('HGET', key, 'holder')
  if holder and string.sub(holder, 1, #process) ~= process and redis.call('PTTL', key) >= 0 then return leaseAge(key, redis.call('HGET', key, 'beatAt')) end
  redis.call('HSET', key, 'holder', wanted, 'beatAt', 0, 'heardAt', 0)
  redis.call('PEXPIRE', key, ${LEASE_MS})
  return false
end
local ages = {}
for i = 1, #ARGV, 3 do ages[#ages + 1] = isolated(take, ARGV[i], ARGV[i + 1], ARGV[i + 2]) end
return ages`);

const release = script<number>(`${IF_HELD} return redis.call('DEL', ARGV[1])`);

/** `renewedAt` is when its holder last renewed it, as a reading of `performance.now()`. */
export type LeaseOutcome = { taken: true } | { taken: false; renewedAt: number };

/** Takes each lease that is free, in one round trip. */
export async function takeLeases(redis: Redis, leases: Lease[]): Promise<LeaseOutcome[]> {
  const askedAt = performance.now();
  const ages = await take(
    redis,
    leases.flatMap((lease) => [keys.lease(lease.cluster), holderOf(lease), lease.process]),
  );
  return ages.map((age) =>
    age === null
      ? { taken: true }
      : { taken: false, renewedAt: typeof age === 'number' && age >= 0 ? askedAt - age : -Infinity },
  );
}

export async function releaseLease(redis: Redis, lease: Lease): Promise<void> {
  await release(redis, [keys.lease(lease.cluster), holderOf(lease)]);
}
