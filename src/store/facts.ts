import type { Redis } from 'ioredis';
import { isCompared, type Compared, type Fact, type FactKind, type FactWrite } from '../model/facts.ts';
import type { Watch } from '../model/watch.ts';
import { START_CHECK } from './checks.ts';
import { storedFact } from './encoding.ts';
import { comparedTable, factsTable, keys } from './keys.ts';
import { tablesOfCluster } from './list-keys.ts';
import { holderOf, ISOLATED, RENEW, type Lease } from './lease.ts';
import { parsed, PUT_ROW, script } from './script.ts';

/** `compared` is stored before `facts`. */
export type WatcherReport = {
  lease: Lease;
  lastEventAt: number;
  clockAheadMs?: number;
  watches?: Watch[];
  compared?: Compared[];
  facts?: { kind: FactKind; writes: (FactWrite | Compared)[] };
};

const write = script<(number | string)[]>(`${PUT_ROW}
${START_CHECK}
${RENEW}
${ISOLATED}
local checked
local function store(at, last)
  local cluster, holder, lastEventAt, clockAhead, watches, kind, facts = unpack(ARGV, at, at + 6)
  local lease = '${keys.lease('')}' .. cluster
  if redis.call('HGET', lease, 'holder') ~= holder then return 'the lease has passed to another watcher' end
  renew(lease, ARGV[1], lastEventAt, clockAhead)
  if watches ~= '' then
    redis.call('HSET', '${keys.watches}', cluster, watches)
    redis.call('HSET', '${keys.watchesCopy}', cluster, watches)
  end
  local compared = '${comparedTable('')}' .. cluster
  for i = at + 7, last, 2 do
    local ref, value = ARGV[i], ARGV[i + 1]
    putRow(tonumber(value) and compared or facts, ref, value)
    if value == '' and kind == 'Application' and redis.call('HEXISTS', '${keys.table('')}' .. compared, ref) == 1 then
      putRow(compared, ref, '')
    end
  end
  if not checked then startCheck(ARGV[1], cluster) end
  checked = true
  local bytes = redis.call('HSTRLEN', '${keys.watches}', cluster)
  return bytes == redis.call('HSTRLEN', '${keys.watchesCopy}', cluster) and bytes or 0
end
local results, at = {}, 2
while at <= #ARGV do
  local last = at + tonumber(ARGV[at])
  results[#results + 1] = isolated(store, at + 1, last)
  at = last + 1
end
return results`);

function valueOf(change: FactWrite | Compared): string | number {
  if (isCompared(change)) return change.reconciledAt;
  return change.fact ? storedFact.encode(change.fact) : '';
}

/** Starts with how many follow. */
function argumentsOf(report: WatcherReport): (string | number)[] {
  const { lease, lastEventAt, clockAheadMs = 0, watches, facts, compared = [] } = report;
  const args = [lease.cluster, holderOf(lease), lastEventAt, clockAheadMs];
  args.push(
    watches ? JSON.stringify(watches) : '',
    facts?.kind ?? '',
    facts ? factsTable(lease.cluster, facts.kind) : '',
  );
  for (const each of [...compared, ...(facts?.writes ?? [])]) args.push(each.ref, valueOf(each));
  return [args.length, ...args];
}

/**
 * Renews each report's lease and stores the report, in one round trip. Gives for each the size of the watches that Redis
 * then holds, or 0 if their copy differs. One whose lease is lost stores nothing, and gives an error.
 */
export async function storeReports(redis: Redis, reports: WatcherReport[]): Promise<(number | Error)[]> {
  const results = await write(redis, [Date.now(), ...reports.flatMap(argumentsOf)]);
  return results.map((result) => (typeof result === 'number' ? result : new Error(result)));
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
