import { createTally } from '../history/tally.ts';
import { HOUR } from '../lib/time.ts';
import type { Entry, Grouping, HistoryFilter, Report } from '../model/history.ts';
import { refIn, recordRefOf } from '../store/history-encoding.ts';
import { startReading, type HistoryApp } from './history-reading.ts';

type ReportQuery = Omit<HistoryFilter, 'outcome'> & { by: Grouping };

/** Counts the occurrences that `listHistory` lists for the same filter. */
export async function buildReport(app: HistoryApp, { by, match, since, until }: ReportQuery): Promise<Report> {
  const reading = await startReading(app, { match, since, until }, Date.now());
  const tally = createTally({ since, until }, by);
  const startedAt = Date.now();
  const counted = new Set<string>();
  await reading.eachOpen((issue, entry) => {
    counted.add(recordRefOf(issue.id));
    tally.add(entry);
  });
  // Only one that has just ended can have been open a moment ago.
  const isCounted = (row: string, { endedAt = 0 }: Entry): boolean =>
    endedAt > startedAt - HOUR && counted.has(refIn(row));
  for await (const batch of reading.ended())
    for (const { row, entry } of batch) if (!isCounted(row, entry)) tally.add(entry);
  return { ...tally.result(), gaps: reading.gaps() };
}
