import { randomUUID } from 'node:crypto';
import type { Redis } from 'ioredis';
import {
  applyEvidence,
  applyFact,
  applyIssue,
  applyReceiverFailure,
  applyReconciledAt,
  applyRecovery,
  applySilence,
  createEngine,
  type Engine,
} from '../engine/engine.ts';
import { createEvidenceRequests } from '../engine/evidence-requests.ts';
import { fields } from '../lib/fields.ts';
import type { EvidenceAnswer } from '../model/evidence.ts';
import type { FactKind } from '../model/facts.ts';
import type { Recovery } from '../model/issue.ts';
import type { ReceiverFailure } from '../model/self-status.ts';
import type { Settings } from '../model/settings.ts';
import type { PipelineCheck } from './checks.ts';
import { storedFact, storedIssue, storedSilence } from './encoding.ts';
import { watchesIn } from './facts.ts';
import {
  CHECKS_TABLE,
  comparedTable,
  evidenceTable,
  ISSUES_TABLE,
  keys,
  RECEIVER_FAILURES_TABLE,
  RECOVERIES_TABLE,
  SILENCES_TABLE,
} from './keys.ts';
import { tablesOf } from './list-keys.ts';
import { LEASE_AGE } from './lease.ts';
import { BEGIN_EPOCH, refuseNewerFormat } from './meta.ts';
import { countsAgree } from './repair.ts';
import { script } from './script.ts';

/** A copy of the stored facts and issues, kept current through the log of changes. */
export type Mirror = {
  engine: Engine;
  /** The store's epoch. A different one means that Redis came back empty. */
  epoch?: string;
  position: number;
  /** A watcher is trusted only once it has renewed its lease since this `performance.now()`, as it may have died just before. */
  trustFrom: number;
  /** Redis has lost a key or holds a corrupt row, so what is missing here was not deleted. Nothing may be evaluated. */
  isDamaged: boolean;
  corruptRows: string[];
  /** The tables that the log has named, and when their rows were last counted. */
  tables: Set<string>;
  countedAt?: number;
  /** By cluster, its watches as they were last read. The engine takes a new array for a change. */
  watchesJson: Map<string, string>;
  /** Of all of them together. Redis sends them only when that has changed. */
  watchesDigest: string;
  /** The latest pipeline check in the log. */
  check?: PipelineCheck;
};

type Page = [
  meta: [epoch: string, format: string, position: string | null, floor: string | null, ...loss: (string | null)[]],
  changes: string[],
  /** A row is null if it was removed, and 0 if it is gone with no record of that. */
  values: (string | null | 0)[],
  /** For each cluster, its lease's age, `heardAt` and `clockAhead`. One text costs less to read than hundreds of arrays. */
  leases: string,
  watchesDigest: string,
  watches: string[],
];

const PAGE = 500;
/** Removals stay in the log for mirrors that lag. One that lags by more than this many starts again. */
const REMOVALS_KEPT = 10_000;
const COUNT_EVERY = 3000;

const read = script<Page>(`${BEGIN_EPOCH}
${LEASE_AGE}
beginEpoch(ARGV[2], ARGV[3])
local changes = redis.call('ZRANGEBYSCORE', '${keys.changes}', '(' .. ARGV[1], '+inf', 'WITHSCORES', 'LIMIT', 0, ${PAGE})
local values, leases, watches = {}, {}, {}
for i = 1, #changes, 2 do
  local name, field = string.match(changes[i], '^(%S*) ?(.*)$')
  local value = redis.call('HGET', '${keys.table('')}' .. name, field)
  values[#values + 1] = value or (not redis.call('ZSCORE', '${keys.removals}', changes[i]) and 0)
end
for i = 5, #ARGV do
  local lease = '${keys.lease('')}' .. ARGV[i]
  local times = redis.call('HMGET', lease, 'heardAt', 'clockAhead', 'beatAt')
  leases[#leases + 1] = { leaseAge(lease, times[3]), times[1] or 0, times[2] or 0 }
  watches[#watches + 1] = redis.call('HGET', '${keys.watches}', ARGV[i]) or ''
end
local meta = redis.call('HMGET', '${keys.meta}', 'epoch', 'format', 'position', 'floor', 'lostAt', 'lostPart')
local digest = redis.sha1hex(table.concat(watches, '\\n'))
return { meta, changes, values, cjson.encode(leases), digest, digest ~= ARGV[4] and watches or {} }`);

const trim = script<number>(`
local old = redis.call('ZRANGE', '${keys.removals}', 0, -${REMOVALS_KEPT + 1}, 'WITHSCORES')
for i = 1, #old, 2 do
  redis.call('ZREM', '${keys.changes}', old[i])
  redis.call('ZREM', '${keys.removals}', old[i])
end
if #old > 0 then redis.call('HSET', '${keys.meta}', 'floor', old[#old]) end
return #old`);

export async function trimChangeLog(redis: Redis): Promise<void> {
  await trim(redis, []);
}

/** It trusts a watcher that has shown life `since` that time. */
export function createMirror(settings: Settings, since: number): Mirror {
  const evidenceRequests = settings.evidence.enabled ? createEvidenceRequests() : undefined;
  const engine = {
    ...createEngine(settings),
    evidenceRequests,
    selfStatus: { since, receiverFailures: new Map() },
  };
  const trustFrom = performance.now() - (Date.now() - since);
  return {
    engine,
    position: 0,
    trustFrom,
    isDamaged: false,
    corruptRows: [],
    tables: new Set(),
    countedAt: undefined,
    watchesJson: new Map(),
    watchesDigest: '',
  };
}

/** Throws unless the row is an object that has the field, or has been removed. */
function checked<Row>(row: Row | undefined, field?: keyof Row & string): Row | undefined {
  if (row === undefined || (fields(row) === row && (!field || fields(row)[field] !== undefined))) return row;
  throw new TypeError('corrupt row');
}

function applyRow(mirror: Mirror, table: string, field: string, json: string | null): void {
  const { engine } = mirror;
  const parsed = <Row>(needed?: keyof Row & string): Row | undefined =>
    checked(json === null ? undefined : (JSON.parse(json) as Row), needed);
  if (json === '') throw new TypeError('corrupt row');
  if (table === CHECKS_TABLE) return void (mirror.check = parsed<PipelineCheck>('id'));
  if (table === SILENCES_TABLE) return applySilence(engine, field, checked(storedSilence.decode(json), 'until'));
  if (table === RECEIVER_FAILURES_TABLE) return applyReceiverFailure(engine, field, parsed<ReceiverFailure>());
  if (table === ISSUES_TABLE) return applyIssue(engine, field, checked(storedIssue.decode(json), 'subject'));
  if (table === RECOVERIES_TABLE) return applyRecovery(engine, field, parsed<Recovery>());
  const [, cluster = '', kind] = table.split('|');
  if (table === comparedTable(cluster)) {
    if (Number.isNaN(Number(json))) throw new TypeError('corrupt row');
    return json ? applyReconciledAt(engine, cluster, field, Number(json)) : undefined;
  }
  if (table === evidenceTable(cluster)) return applyEvidence(engine, cluster, field, parsed<EvidenceAnswer>());
  if (kind) applyFact(engine, cluster, kind as FactKind, field, checked(storedFact.decode(json), 'name'));
}

function applyChange(mirror: Mirror, row: string, json: string | null | 0): void {
  const space = row.indexOf(' ');
  const table = row.slice(0, space);
  mirror.tables.add(table);
  if (json === 0) return void (mirror.isDamaged = true);
  try {
    applyRow(mirror, table, row.slice(space + 1), json);
  } catch {
    mirror.isDamaged = true;
    mirror.corruptRows.push(row);
  }
}

function applyWatchStatuses(mirror: Mirror, [, , , leasesJson, digest, allWatches]: Page, askedAt: number): void {
  const leases = JSON.parse(leasesJson) as [age: number, heardAt: string, clockAhead: string][];
  if (allWatches.length > 0) mirror.watchesDigest = digest;
  for (const [index, cluster] of [...mirror.engine.cache.values()].entries()) {
    const json = allWatches[index];
    const isNew = json !== undefined && json !== mirror.watchesJson.get(cluster.name);
    if (isNew) mirror.watchesJson.set(cluster.name, json);
    const watches = isNew ? watchesIn(json) : cluster.watchStatus.watches;
    const [age = -1, heardAt, clockAhead] = leases[index] ?? [];
    const watched = age >= 0 && askedAt - age > mirror.trustFrom && watches.length > 0;
    cluster.watchStatus = { watched, lastEventAt: Number(heardAt), clockAheadMs: Number(clockAhead), watches };
  }
}

/** A new mirror counts every table that there could be, since the log that names them may be what was lost. */
async function countRows(redis: Redis, mirror: Mirror, clusters: string[], floor: number): Promise<void> {
  const { countedAt, tables } = mirror;
  if (countedAt !== undefined && performance.now() - countedAt < COUNT_EVERY) return;
  mirror.countedAt = performance.now();
  const counted = new Set([...tables, ...tablesOf(countedAt === undefined ? clusters : [])]);
  if (!(await countsAgree(redis, counted, floor))) mirror.isDamaged = true;
}

/** Brings the mirror to one instant of the store: the last page and the state of the watchers are read together. */
export async function catchUp(redis: Redis, mirror: Mirror): Promise<void> {
  const names = mirror.engine.settings.clusters.map(({ name }) => name);
  let floorAtStart: number | undefined;
  for (;;) {
    const askedAt = performance.now();
    const page = await read(redis, [mirror.position, randomUUID(), Date.now(), mirror.watchesDigest, ...names]);
    const [meta, changes, values] = page;
    const [epoch, format, position, floor] = [meta[0], meta[1], Number(meta[2]), Number(meta[3])];
    refuseNewerFormat(format);
    // A mirror that is being filled from nothing has not missed the removals that were trimmed before it began.
    if (mirror.position === 0) floorAtStart = floor;
    const missedRemovals = mirror.position < floor && floor !== floorAtStart;
    const hasLostWrites = epoch !== mirror.epoch || position < mirror.position;
    mirror.epoch = epoch;
    if (mirror.position > 0 && (missedRemovals || hasLostWrites)) {
      const { settings, selfStatus } = mirror.engine;
      Object.assign(mirror, createMirror(settings, hasLostWrites ? Date.now() : (selfStatus?.since ?? 0)));
      continue;
    }

    for (const [index, json] of values.entries()) applyChange(mirror, changes[index * 2] ?? '', json);
    const isLast = values.length < PAGE;
    mirror.position = isLast ? position : Number(changes.at(-1));
    if (!isLast) continue;

    const loss = { lostAt: meta[4] ? Number(meta[4]) : undefined, isLossPartial: Boolean(meta[5]) };
    Object.assign(mirror.engine.selfStatus ?? {}, loss);
    applyWatchStatuses(mirror, page, askedAt);
    return countRows(redis, mirror, names, floor);
  }
}
