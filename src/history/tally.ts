import { DAY, HOUR } from '../lib/time.ts';
import type { Course, Entry, Figures, Grouping, Period, Range, Report } from '../model/history.ts';
import { timeToAcknowledge, timeToFix } from '../views/occurrence.ts';
import { durationsOf } from './durations.ts';

type Counter = Omit<Figures, 'timeToAcknowledge' | 'timeToFix'> & { toAcknowledge: number[]; toFix: number[] };

/** Adds up entries one at a time, so that a report never holds them all. */
type Tally = { add(entry: Entry): void; result(): Omit<Report, 'gaps'> };

const WEEK = 7 * DAY;
/** Weeks begin on Monday, and the epoch was a Thursday. */
const FIRST_MONDAY = 4 * DAY;

function newCounter(): Counter {
  return {
    occurrences: 0,
    open: 0,
    fixed: 0,
    closed: 0,
    acknowledged: 0,
    covered: 0,
    selfHealed: 0,
    toAcknowledge: [],
    toFix: [],
  };
}

/** What happened after `until` is left out, so that the report of a past month stays as it was. */
function addTo(counter: Counter, entry: Entry, course: Course, until: number): void {
  const { outcome, acknowledgedAt = Infinity, endedAt = Infinity } = course;
  if (outcome === 'self-healed' || entry.isCovered) {
    counter[outcome === 'self-healed' ? 'selfHealed' : 'covered']++;
    return;
  }
  counter.occurrences++;
  counter[endedAt <= until ? outcome : 'open']++;
  const toAcknowledge = acknowledgedAt <= until ? timeToAcknowledge(entry, course) : undefined;
  if (toAcknowledge !== undefined) counter.acknowledged = counter.toAcknowledge.push(toAcknowledge);
  const toFix = endedAt <= until ? timeToFix(entry, course) : undefined;
  if (toFix !== undefined) counter.toFix.push(toFix);
}

function figuresOf({ toAcknowledge, toFix, ...counts }: Counter): Figures {
  return { ...counts, timeToAcknowledge: durationsOf(toAcknowledge), timeToFix: durationsOf(toFix) };
}

function emptyPeriods({ since, until }: Range, step: number): Period[] {
  const first = Math.floor((since - FIRST_MONDAY) / step) * step + FIRST_MONDAY;
  return Array.from({ length: Math.floor((until - first) / step) + 1 }, (_, index) => ({
    start: first + index * step,
    opened: 0,
    critical: 0,
    warning: 0,
    info: 0,
    fixed: 0,
    selfHealed: 0,
  }));
}

export function createTally({ since, until }: Range, by: Grouping): Tally {
  const step = until - since <= 3 * DAY ? HOUR : until - since <= 120 * DAY ? DAY : WEEK;
  const periods = emptyPeriods({ since, until }, step);
  const first = periods[0]?.start ?? 0;
  const total = newCounter();
  const groups = new Map<string | undefined, Counter>();

  function counterOf(name: string | undefined): Counter {
    let counter = groups.get(name);
    if (!counter) groups.set(name, (counter = newCounter()));
    return counter;
  }

  function count(at: number, what: Exclude<keyof Period, 'start'>): void {
    const period = at >= since && at <= until ? periods[Math.floor((at - first) / step)] : undefined;
    if (period) period[what]++;
  }

  function addToPeriods({ outcome, isCovered, openedAt, endedAt = Infinity, severity }: Entry): void {
    if (outcome === 'self-healed') return count(Math.max(openedAt, since), 'selfHealed');
    if (isCovered) return;
    count(openedAt, 'opened');
    count(openedAt, severity);
    if (outcome === 'fixed') count(endedAt, 'fixed');
  }

  return {
    add(entry) {
      addTo(total, entry, entry, until);
      addToPeriods(entry);
      if (by === 'team' && entry.parts?.length) {
        for (const [team, course] of entry.parts)
          if ((course.endedAt ?? Infinity) >= since) addTo(counterOf(team), entry, course, until);
      } else
        addTo(counterOf((by === 'reason' ? entry.reason : entry.routingLabels[by]) || undefined), entry, entry, until);
    },
    result: () => ({
      since,
      until,
      by,
      groups: [...groups]
        .map(([name, counter]) => ({ name, ...figuresOf(counter) }))
        .sort((a, b) => b.occurrences - a.occurrences || ((a.name ?? '') < (b.name ?? '') ? -1 : 1)),
      total: figuresOf(total),
      step,
      periods,
    }),
  };
}
