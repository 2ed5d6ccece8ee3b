import { expect, test } from 'vitest';
import { scheduleIn } from '../../../src/lib/schedule.ts';
import { MINUTE } from '../../support/timeline.ts';

const iso = (at) => new Date(at).toISOString().replace(':00.000', '');

// Berlin skips 02:00 to 03:00 at 01:00Z on 29 March 2026, and repeats it at 01:00Z on 25 October.
test.each([
  ['a skipped time', '30 2 * * *', 'Europe/Berlin', '2026-03-28T01:30Z 2026-03-29T01:30Z 2026-03-30T00:30Z'],
  ['the first skipped time', '0 2 * * *', 'Europe/Berlin', '2026-03-28T01:00Z 2026-03-29T01:00Z 2026-03-30T00:00Z'],
  ['a repeated time', '30 2 * * *', 'Europe/Berlin', '2026-10-24T00:30Z 2026-10-25T00:30Z 2026-10-26T01:30Z'],
  ['the hour after it', '0 2,3 * * *', 'Europe/Berlin', '2026-10-24T01:00Z 2026-10-25T00:00Z 2026-10-25T02:00Z'],
  ['each hour in autumn', '30 * * * *', 'Europe/Berlin', '2026-10-25T00:30Z 2026-10-25T01:30Z 2026-10-25T02:30Z'],
  ['each hour in spring', '30 * * * *', 'Europe/Berlin', '2026-03-29T00:30Z 2026-03-29T01:30Z 2026-03-29T02:30Z'],
  ['a zone west of UTC', '30 1 * * *', 'America/New_York', '2026-10-31T05:30Z 2026-11-01T05:30Z 2026-11-02T06:30Z'],
  ['a skipped midnight', '0 0 * * *', 'America/Havana', '2026-03-07T05:00Z 2026-03-08T05:00Z 2026-03-09T04:00Z'],
  ['a skipped half hour', '15 2 * * *', 'Australia/Lord_Howe', '2026-10-02T15:45Z 2026-10-03T15:45Z 2026-10-04T15:15Z'],
  ['a zone with no change', '0 9 * * *', 'Asia/Kolkata', '2026-03-28T03:30Z 2026-03-29T03:30Z'],
])('%s comes once, from whatever time it is asked', (_, cron, zone, expected) => {
  const times = expected.split(' ').map(Date.parse);
  const nextAfter = scheduleIn(cron, zone);
  for (let at = times[0]!; at < times.at(-1)!; at += 25 * MINUTE)
    expect(iso(nextAfter(at)), iso(at)).toBe(iso(times.find((time) => time > at)));
});
