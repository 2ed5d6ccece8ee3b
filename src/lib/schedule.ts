import { CronExpressionParser } from 'cron-parser';
import { DAY } from './time.ts';

// cron-parser's answer near a change of the clocks depends on the time from which it is asked. So it is asked only about
// the time on the wall, written as if that were UTC, and the zone is applied here.

export const MAX_CRON_LENGTH = 256;

/** How cron reads a schedule, where that is seldom what its author meant. */
export function surpriseIn(cron: string): string | undefined {
  if (cron.split(/\s+/).length > 5) return 'has six fields, so the first is seconds and the second is minutes';
  const { dayOfMonth, dayOfWeek } = CronExpressionParser.parse(cron, { tz: 'UTC' }).fields;
  if (dayOfMonth.isWildcard || dayOfWeek.isWildcard) return undefined;
  return 'names a day and a weekday, and starts on either; the first Tuesday of a month is "0 2 * * 2#1"';
}

/** Gives a zone's offset from UTC at any time. */
function offsetsIn(timeZone: string): (at: number) => number {
  const format = new Intl.DateTimeFormat('en', { timeZone, timeZoneName: 'longOffset' });
  return (at) => {
    const [, sign = '+', hours = 0, minutes = 0] = /GMT([+-])(\d\d):(\d\d)/.exec(format.format(at)) ?? [];
    return (sign === '-' ? -60_000 : 60_000) * (Number(hours) * 60 + Number(minutes));
  };
}

/**
 * Returns a function that gives a cron schedule's first time after another. A time that the clocks skip is moved on by
 * as much as they skip. One that they repeat counts the first time only, unless the schedule is for every hour.
 */
export function scheduleIn(cron: string, timeZone: string): (after: number) => number {
  const offsetAt = offsetsIn(timeZone);
  const walls = CronExpressionParser.parse(cron, { tz: 'UTC' });
  const isHourly = walls.fields.hour.values.length === 24;
  const offsetsNear = (at: number): number[] => [...new Set([offsetAt(at - DAY), offsetAt(at + DAY)])];

  function timesAt(wall: number): number[] {
    const candidates = offsetsNear(wall).map((offset) => wall - offset);
    const real = candidates.filter((at) => at + offsetAt(at) === wall);
    return real.length === 0 ? candidates.slice(0, 1) : isHourly ? real : real.slice(0, 1);
  }

  function firstAfter(after: number, offset: number): number {
    walls.reset(new Date(after + offset));
    for (;;) {
      const time = timesAt(walls.next().getTime()).find((at) => at > after);
      // Only the clock in force has to go on past times that are over, which are those of a repeated hour.
      if (time !== undefined || offset !== offsetAt(after)) return time ?? Infinity;
    }
  }

  return (after) => Math.min(...offsetsNear(after).map((offset) => firstAfter(after, offset)));
}
