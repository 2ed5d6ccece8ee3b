import type { Redis } from 'ioredis';
import type { Fact, FactKind, FactWrite } from '../model/facts.ts';
import type { Watch } from '../model/watch.ts';
import { START_CHECK } from './checks.ts';
import { storedFact } from './encoding.ts';
import { comparedTable, factsTable, keys } from './keys.ts';
import { tablesOfCluster } from './list-keys.ts';
import { holderOf, IF_HELD, RENEW, type Lease } from './lease.ts';
import { parsed, PUT_ROW, script } from './script.ts';

/** `compared` holds writes that change only `reconciledAt`. They are older than `facts`, and are stored first. */
export type WatcherReport = {
  lastEventAt: number;
  clockAheadMs?: number;
  watches?: Watch[];
  compared?: FactWrite[];
  facts?: { kind: FactKind; writes: FactWrite[] };
};

const write = script<[watchesBytes: number] | 0>(`${PUT_ROW}
${START_CHECK}
${IF_HELD}
${RENEW}
if ARGV[6] ~= '' then
  redis.call('HSET', '${keys.watches}', ARGV[5], ARGV[6])
  redis.call('HSET', '${keys.watchesCopy}', ARGV[5], ARGV[6])
end
local facts, compared = ARGV[7], ARGV[8]
for i = 11, #ARGV, 2 do
  local ref, value = ARGV[i], ARGV[i + 1]
  putRow(tonumber(value) and compared or facts, ref, value)
  if value == '' and ARGV[9] == 'Application' and redis.call('HEXISTS', '${keys.table('')}' .. compared, ref) == 1 then
    putRow(compared, ref, '')
  end
end
startCheck(ARGV[3], ARGV[5])
local bytes = redis.call('HSTRLEN', '${keys.watches}', ARGV[5])
return { bytes == redis.call('HSTRLEN', '${keys.watchesCopy}', ARGV[5]) and bytes or 0 }`);

function valueOf({ fact, quiet }: FactWrite): string | number {
  if (!fact) return '';
  return quiet && fact.kind === 'Application' ? (fact.reconciledAt ?? 0) : storedFact.encode(fact);
}

/**
 * Renews the lease and stores the report. Returns the size of the watches that Redis then holds, or 0 if their copy
 * differs. Throws, storing nothing, if the watcher has lost the lease.
 */
export async function report(
  redis: Redis,
  lease: Lease,
  { lastEventAt, clockAheadMs = 0, watches, facts, compared = [] }: WatcherReport,
): Promise<number> {
  const args = [keys.lease(lease.cluster), holderOf(lease), Date.now(), lastEventAt];
  args.push(lease.cluster, watches ? JSON.stringify(watches) : '', facts ? factsTable(lease.cluster, facts.kind) : '');
  args.push(comparedTable(lease.cluster), facts?.kind ?? '', clockAheadMs);
  for (const each of [...compared, ...(facts?.writes ?? [])]) args.push(each.ref, valueOf(each));
  const stored = await write(redis, args);
  if (!stored) throw new Error('the lease has passed to another watcher');
  return stored[0];
}

/** A corrupt row gives nothing, so the next list replaces it. */
function factsIn(json: string): Fact[] {
  try {
    const fact = storedFact.decode(json);
    return typeof fact.name === 'string' ? [fact] : [];
  } catch {
    return [];
  }
}

export async function* storedFacts(redis: Redis, cluster: string, kind: FactKind): AsyncGenerator<Fact[]> {
  let cursor = '0';
  do {
    const [next, rows] = await redis.hscan(keys.table(factsTable(cluster, kind)), cursor, 'COUNT', 1000);
    yield rows.filter((_, index) => index % 2 === 1).flatMap(factsIn);
    cursor = next;
  } while (cursor !== '0');
}

export function watchesIn(json: string | null | undefined): Watch[] {
  const watches = parsed<(Watch | null)[]>(json);
  return Array.isArray(watches) && watches.every((watch) => watch?.state) ? (watches as Watch[]) : [];
}

/** They are stored twice, since nothing else tells a right that was revoked from one that was never granted. */
export async function storedWatches(redis: Redis, cluster: string): Promise<Watch[]> {
  const watches = watchesIn(await redis.hget(keys.watches, cluster));
  return watches.length > 0 ? watches : watchesIn(await redis.hget(keys.watchesCopy, cluster));
}

const forget = script<number>(`${PUT_ROW}
if redis.call('EXISTS', ARGV[1]) == 1 then return 0 end
for i = 3, #ARGV do
  for _, field in ipairs(redis.call('HKEYS', '${keys.table('')}' .. ARGV[i])) do putRow(ARGV[i], field, '') end
end
redis.call('DEL', '${keys.evidenceAsked('')}' .. ARGV[2], '${keys.evidenceQueue('')}' .. ARGV[2])
redis.call('HDEL', '${keys.watchesCopy}', ARGV[2])
return redis.call('HDEL', '${keys.watches}', ARGV[2])`);

/** Drops the facts of clusters that have left the configuration and that no one watches. */
export async function forgetOtherClusters(redis: Redis, configured: string[]): Promise<void> {
  for (const cluster of await redis.hkeys(keys.watches)) {
    if (configured.includes(cluster)) continue;
    await forget(redis, [keys.lease(cluster), cluster, ...tablesOfCluster(cluster)]);
  }
}
