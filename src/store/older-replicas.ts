import type { Redis } from 'ioredis';
import { START_CHECK } from './checks.ts';
import { keys } from './keys.ts';
import { PUT_ROW, script } from './script.ts';

// In a rolling upgrade, replicas of release 0.1.0 share the store. They know neither the pipeline check nor `has-pending`,
// and do not announce themselves, so each role is recognised by what it does to keys that it does know.

/** A name among the pending receivers that has nothing pending. Only an older worker's sweep removes it, every 2 s. */
export const OLDER_WORKER_PROBE = '(older worker)';
/** Three health checks. */
const REMEMBERED_MS = 15_000;

const olderWorker = script<number>(`
local isFirst = redis.call('HSETNX', '${keys.meta}', 'hasWorkerProbe', 1) == 1
if redis.call('SADD', '${keys.pendingReceivers}', '${OLDER_WORKER_PROBE}') == 1 and not isFirst then
  redis.call('SET', '${keys.olderWorker}', '', 'PX', ${REMEMBERED_MS})
end
return redis.call('EXISTS', '${keys.olderWorker}')`);

/** Whether an older worker has run lately. The loss of the set of pending receivers looks the same, for 15 s. */
export async function hasOlderWorker(redis: Redis): Promise<boolean> {
  return (await olderWorker(redis, [])) === 1;
}

// An older watcher renews its lease without `clockAhead`.
const startForOlder = script<null>(`${PUT_ROW}
${START_CHECK}
if redis.call('EXISTS', '${keys.checkStarted}') == 1 then return end
for _, cluster in ipairs(ARGV) do
  local lease = redis.pcall('HMGET', '${keys.lease('')}' .. cluster, 'beatAt', 'clockAhead')
  if lease[1] and lease[1] ~= '0' and not lease[2] then return startCheck(lease[1], cluster) end
end`);

/** Starts the pipeline check for an older watcher. Its ID is the time of that watcher's last write, so a stall still shows. */
export async function startCheckForOlderWatcher(redis: Redis, clusters: string[]): Promise<void> {
  await startForOlder(redis, clusters);
}
