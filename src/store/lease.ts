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

/**
 * Renews the lease. ARGV[3] is the time, ARGV[4] the time of the Application watch's last event, and ARGV[10] how far
 * our time is ahead of the cluster's.
 */
export const RENEW = `
redis.call('HSET', ARGV[1], 'beatAt', ARGV[3], 'heardAt', ARGV[4], 'clockAhead', ARGV[10])
redis.call('PEXPIRE', ARGV[1], ${LEASE_MS})`;

/** How long ago a lease was renewed, or -1 if it has not been. It is read from the expiry, so no two clocks are compared. */
export const LEASE_AGE = `
local function leaseAge(key, renewedAt)
  local left = redis.call('PTTL', key)
  return left >= 0 and renewedAt ~= '0' and math.max(0, ${LEASE_MS} - left) or -1
end`;

export function holderOf({ process, attempt }: Lease): string {
  return `${process} ${attempt}`;
}

const take = script<number | null>(`${LEASE_AGE}
local holder = redis.call('HGET', ARGV[1], 'holder')
if holder and string.sub(holder, 1, #ARGV[3]) ~= ARGV[3] and redis.call('PTTL', ARGV[1]) >= 0 then return leaseAge(ARGV[1], redis.call('HGET', ARGV[1], 'beatAt')) end
redis.call('HSET', ARGV[1], 'holder', ARGV[2], 'beatAt', 0, 'heardAt', 0)
redis.call('PEXPIRE', ARGV[1], ${LEASE_MS})
return false`);

const release = script<number>(`${IF_HELD} return redis.call('DEL', ARGV[1])`);

/** Takes the lease, or says when its holder last renewed it, as a reading of `performance.now()`. */
export async function takeLease(
  redis: Redis,
  lease: Lease,
): Promise<{ taken: true } | { taken: false; renewedAt: number }> {
  const askedAt = performance.now();
  const age = await take(redis, [keys.lease(lease.cluster), holderOf(lease), lease.process]);
  return age === null ? { taken: true } : { taken: false, renewedAt: age < 0 ? -Infinity : askedAt - age };
}

export async function releaseLease(redis: Redis, lease: Lease): Promise<void> {
  await release(redis, [keys.lease(lease.cluster), holderOf(lease)]);
}
