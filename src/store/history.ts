import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Redis } from 'ioredis';
import type { Occurrence } from '../model/history.ts';
import type { Issue } from '../model/issue.ts';
import { storedIssue } from './encoding.ts';
import { COMPRESSED, decodeRecord, encodeRecord, encodeRow, POSITION, timeText } from './history-encoding.ts';
import { ISSUES_TABLE, keys } from './keys.ts';
import { readable } from './readable.ts';
import { script } from './script.ts';

const ROWS_PER_READ = 800;
const ISSUES_PER_READ = 160;
/** A read is worked through in this many turns of the event loop. An alert needs a score of turns, and waits in each. */
const TURNS_PER_READ = 8;
export const RECORDS_PER_READ = 200;
const RECORDS_PER_WRITE = 50;

/** What Redis spends on a row and a record besides their text. docs/history.md has the measurement. */
export const OVERHEAD_BYTES = 200;

/**
 * `addToHistory` stores an occurrence once. It never fails, so that a damaged history cannot keep an issue from ending;
 * what it could not store is carried over from `resolved` after the repair.
 */
export const ADD_TO_HISTORY = `
local function addToHistory(row, record)
  pcall(function()
    local ref = string.sub(row, ${POSITION.time + 1}, ${POSITION.length})
    local before = redis.call('HGET', '${keys.historyRecords}', ref)
    if before and string.byte(before) == ${COMPRESSED} then return end
    redis.call('HSET', '${keys.historyRecords}', ref, record)
    if not before then
      redis.call('ZADD', '${keys.historyIndex}', 0, row)
      redis.call('HINCRBY', '${keys.historyState}', 'count', 1)
    end
    redis.call('HINCRBY', '${keys.historyState}', 'bytes', before and #record - #before or #row + #record + ${OVERHEAD_BYTES})
  end)
end`;

/** Empty for an occurrence that cannot be encoded, which must still end. */
export function rowOrEmpty(occurrence: Occurrence | undefined): string {
  try {
    return occurrence ? encodeRow(occurrence) : '';
  } catch {
    return '';
  }
}

const add = script<null>(`${ADD_TO_HISTORY}
for i = 1, #ARGV, 2 do
  if ARGV[i] ~= '' then addToHistory(ARGV[i], ARGV[i + 1]) end
end`);

/** Stores occurrences compressed. One that is there already is at most replaced by its compressed form. */
export async function addToHistory(redis: Redis, occurrences: Occurrence[]): Promise<void> {
  for (let start = 0; start < occurrences.length; start += RECORDS_PER_WRITE) {
    const batch = occurrences.slice(start, start + RECORDS_PER_WRITE);
    await add(
      redis,
      batch.flatMap((occurrence) => [rowOrEmpty(occurrence), encodeRecord(occurrence)]),
    );
  }
}

const lastReads = new WeakMap<Redis, Promise<unknown>>();

/** Alerts share the connection. However many people ask at once, only one read of history is ever ahead of them. */
function inTurn<Result>(redis: Redis, read: () => Promise<Result>): Promise<Result> {
  const result = (lastReads.get(redis) ?? Promise.resolve()).then(read);
  lastReads.set(
    redis,
    result.then(
      () => {},
      () => {},
    ),
  );
  return result;
}

/** Redis works on the next read while the caller has this one. `read` gives no cursor after the last. */
async function* batches(
  redis: Redis,
  first: string,
  read: (cursor: string) => Promise<[next: string | undefined, batch: string[]]>,
): AsyncGenerator<string[]> {
  const ask = (cursor: string): ReturnType<typeof read> => inTurn(redis, () => read(cursor));
  for (let asked: ReturnType<typeof read> | undefined = ask(first); asked;) {
    const [next, batch]: Awaited<ReturnType<typeof read>> = await asked;
    asked = next === undefined ? undefined : ask(next);
    const size = Math.ceil(batch.length / TURNS_PER_READ);
    // Emptied as it goes. V8 may take a reply for long-lived, and would then keep its rows until a full collection.
    while (batch.length > 0) yield await nextTurn(batch.splice(0, size));
  }
}

/** A key of the wrong type reads as an empty one, until a worker has removed it. */
function orIfCorrupt<Result>(empty: Result): (error: Error) => Result {
  return (error) => {
    if (error.message.includes('WRONGTYPE')) return empty;
    throw error;
  };
}

/** The rows of what ended at `since` or later, newest first. With `below`, only those before that position. */
export async function* readRows(redis: Redis, since: number, below?: string): AsyncGenerator<string[]> {
  yield* batches(redis, below === undefined ? '+' : `(${below}`, async (from) => {
    const rows = await redis
      .zrevrangebylex(keys.historyIndex, from, `[${timeText(since)}`, 'LIMIT', 0, ROWS_PER_READ)
      .catch(orIfCorrupt<string[]>([]));
    const next = `(${rows.at(-1)?.slice(0, POSITION.length)}`;
    // A row that is not UTF-8 comes back changed, and might be found again for ever.
    return [rows.length < ROWS_PER_READ || next === from ? undefined : next, rows];
  });
}

export async function readRecords(redis: Redis, refs: string[]): Promise<(Occurrence | undefined)[]> {
  const occurrences: (Occurrence | undefined)[] = [];
  for (let start = 0; start < refs.length; start += RECORDS_PER_READ) {
    const batch = refs.slice(start, start + RECORDS_PER_READ);
    const records = await inTurn(redis, () => redis.hmgetBuffer(keys.historyRecords, ...batch)).catch(
      orIfCorrupt(batch.map(() => null)),
    );
    occurrences.push(...records.map(decodeRecord));
  }
  return occurrences;
}

export function readableIssue(json: string | null | undefined): Issue | undefined {
  return readable<Issue>(
    json,
    (text) => storedIssue.decode(text),
    ({ id, subject, routingLabels }) => Boolean(id && subject.kind && routingLabels),
  );
}

/** The open issues, a few at a time. One may come twice. */
export async function* readOpenIssues(redis: Redis): AsyncGenerator<Issue[]> {
  const scanned = batches(redis, '0', async (cursor) => {
    const [next, pairs] = await redis.hscan(keys.table(ISSUES_TABLE), cursor, 'COUNT', ISSUES_PER_READ);
    return [next === '0' ? undefined : next, pairs.splice(0).filter((_, index) => index % 2 === 1)];
  });
  for await (const rows of scanned)
    yield rows.flatMap((json) => readableIssue(json) ?? []).filter(({ state }) => state === 'open');
}

/** What ended before `cutAt` was dropped for room, before `lostAt` may be lost, and before `beganAt` was never kept. */
export type HistoryState = Partial<Record<'count' | 'bytes' | 'cutAt' | 'lostAt' | 'beganAt' | 'carriedAt', number>>;

export async function readHistoryState(redis: Redis): Promise<HistoryState> {
  const [stored, [lostAt, lostPart]] = await Promise.all([
    redis.hgetall(keys.historyState).catch(orIfCorrupt<Record<string, string>>({})),
    redis.hmget(keys.meta, 'lostAt', 'lostPart'),
  ]);
  // When the whole store is lost, only `meta` records it.
  const fields = Object.entries({ ...(lostAt && !lostPart && { lostAt }), ...stored });
  return Object.fromEntries(fields.flatMap(([name, text]) => (/^\d{1,15}$/.test(text) ? [[name, Number(text)]] : [])));
}
