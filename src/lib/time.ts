// Every duration is in milliseconds.

export const MINUTE = 60_000;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

/** No timer is longer, so that a time plus a timer is still a date. */
export const LONGEST_DURATION = 3650 * DAY;

/** More than the clocks of replicas differ by. A record from further ahead was made under a clock that ran fast. */
export const CLOCK_TOLERANCE = 5000;

export function isInFuture(at: number, now: number): boolean {
  return at > now + CLOCK_TOLERANCE;
}

const UNITS: [suffix: string, ms: number, upTo: number][] = [
  ['s', 1000, 120],
  ['m', 60_000, 120],
  ['h', 3_600_000, 72],
];

/** One coarse unit, as people say it: 45s, 15m, 26h, 4d. */
export function formatAge(ms: number): string {
  for (const [suffix, size, upTo] of UNITS) {
    if (ms < size * upTo) return `${Math.max(0, Math.floor(ms / size))}${suffix}`;
  }
  return `${Math.floor(ms / DAY)}d`;
}

export function utcTime(at: number): string {
  const date = new Date(at);
  return Number.isNaN(date.getTime()) ? 'an unknown time' : `${date.toISOString().slice(0, -8).replace('T', ' ')} UTC`;
}
