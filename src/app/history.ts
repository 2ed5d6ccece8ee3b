import { fitsAny } from '../lib/glob.ts';
import { UserError } from '../lib/user-error.ts';
import type { HistoryFilter, HistoryPage, Occurrence } from '../model/history.ts';
import { keyOfOccurrence } from '../model/issue.ts';
import { POSITION, positionOf, refIn, recordRefOf, timeIn, timeText } from '../store/history-encoding.ts';
import { readRecords, RECORDS_PER_READ } from '../store/history.ts';
import { liveIssues } from '../store/issues.ts';
import { showable } from '../views/showable.ts';
import { seenByTeams } from '../views/team.ts';
import { startReading, type HistoryApp, type Reading } from './history-reading.ts';

export { rangeOf } from '../history/range.ts';

export const HISTORY_PAGE = { usual: 100, most: 1000 };

/** `cursor` is the `next` of the page before. */
type HistoryQuery = HistoryFilter & { limit?: number; cursor?: string };

/**
 * Open occurrences come first, newest first, and then ended ones, by their end. What is open is settled at the time of
 * the first page, `asOf`, so that an issue that ends between two pages is listed once.
 */
type Cursor = { asOf: number; part: 'open' | 'ended'; below?: string };

/** An ended occurrence is read only when its page is. */
type Listed = { part: Cursor['part']; position: string; issue?: Occurrence };

const CURSOR = new RegExp(`^([\\da-z]{${POSITION.time}})\\.(open|ended)\\.([\\w-]{${POSITION.length}})$`);

function cursorFrom(text: string): Cursor {
  const [, asOf, part, below] = CURSOR.exec(text) ?? [];
  if (!asOf) throw new UserError('The cursor is not one that a page of history gave. Start again without it.');
  return { asOf: timeIn(asOf), part: part as Cursor['part'], below };
}

async function openAt(asOf: number, reading: Reading): Promise<Listed[]> {
  const byRef = new Map<string, Listed>();
  const add = (position: string, issue?: Occurrence): void => {
    if (timeIn(position) <= asOf) byRef.set(refIn(position), { part: 'open', position, issue });
  };
  await reading.eachOpen((issue, entry) => add(positionOf(entry.openedAt, issue.id), issue));
  for await (const batch of reading.ended({ since: asOf + 1 }))
    for (const { row, entry } of batch) add(timeText(entry.openedAt) + refIn(row));
  return [...byRef.values()].sort((a, b) => (a.position < b.position ? 1 : -1));
}

async function* listed(reading: Reading, { asOf, part, below }: Cursor): AsyncGenerator<Listed[]> {
  const open = part === 'open' ? await openAt(asOf, reading) : [];
  yield open.filter(({ position }) => below === undefined || position < below);
  const refs = new Set(open.map(({ position }) => refIn(position)));
  for await (const batch of reading.ended({ below: part === 'ended' ? below : timeText(asOf + 1) })) {
    const rows = batch.filter(({ row }) => !refs.has(refIn(row)));
    yield rows.map(({ row }) => ({ part: 'ended', position: row.slice(0, POSITION.length) }));
  }
}

/** A filter that names teams is shown only their part of a rollup. */
function seenBy({ match: { team: globs } }: HistoryFilter, occurrence: Occurrence): Occurrence {
  if (!globs) return occurrence;
  const { routingLabels, teamParts = {} } = occurrence;
  const teams = [routingLabels.team ?? [], Object.keys(teamParts)].flat().filter((team) => fitsAny(globs, team));
  return seenByTeams(occurrence, [...new Set(teams)]);
}

/** Every page from the cursor on, and at least one. It reads the store once, so use it for more than one page. */
export async function* historyPages(app: HistoryApp, query: HistoryQuery): AsyncGenerator<HistoryPage, void> {
  const { since, until, limit = RECORDS_PER_READ } = query;
  const now = Date.now();
  const cursor: Cursor = query.cursor === undefined ? { asOf: now, part: 'open' } : cursorFrom(query.cursor);
  const reading = await startReading(app, query, now);

  async function pageOf(items: Listed[], hasMore: boolean): Promise<HistoryPage> {
    const refs = items.flatMap(({ issue, position }) => (issue ? [] : refIn(position)));
    const records = (await readRecords(app.redis, refs)).reverse();
    const occurrences = items.flatMap(({ issue = records.pop() }) => {
      if (issue && isShowable(issue, now)) return seenBy(query, issue);
      reading.countUnreadable();
      return [];
    });
    const last = hasMore ? items.at(-1) : undefined;
    const next = last && [timeText(cursor.asOf), last.part, last.position].join('.');
    return { since, until, occurrences, next, gaps: reading.gaps(), now };
  }

  const waiting: Listed[] = [];
  for await (const batch of listed(reading, cursor)) {
    for (const item of batch) {
      if (waiting.length >= limit) yield await pageOf(waiting.splice(0), true);
      waiting.push(item);
    }
  }
  yield await pageOf(waiting, false);
}

function isShowable(occurrence: Occurrence, now: number): boolean {
  return Boolean(occurrence.subject) && showable([occurrence], now).issues.length > 0;
}

export async function listHistory(app: HistoryApp, query: HistoryQuery): Promise<HistoryPage> {
  const limit = Math.max(1, Math.min(query.limit ?? HISTORY_PAGE.usual, HISTORY_PAGE.most));
  const { value } = await historyPages(app, { ...query, limit }).next();
  return value as HistoryPage;
}

/** The occurrence with this ID, whether it is live or has ended. */
export async function findOccurrence({ redis }: HistoryApp, id: string): Promise<Occurrence | undefined> {
  const live = await liveIssues(redis, [keyOfOccurrence(id)]);
  const ended = await readRecords(redis, [recordRefOf(id)]);
  return [...ended, ...live].find((occurrence) => occurrence?.id === id && isShowable(occurrence, Date.now()));
}
