import type { Issue, Subject } from './issue.ts';
import { DAY } from './time.ts';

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
  return `${new Date(at).toISOString().slice(0, 16).replace('T', ' ')} UTC`;
}

export function capitalised(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

export function count(amount: number, noun: string): string {
  return `${amount} ${noun}${amount === 1 ? '' : 's'}`;
}

/** "a, b, c and 4 more" */
export function someOf(items: readonly string[], most: number): string {
  const rest = items.length - most;
  return items.slice(0, most).join(', ') + (rest > 0 ? ` and ${rest} more` : '');
}

export function subjectName({ kind, namespace, name }: Omit<Subject, 'cluster'>): string {
  return `${kind} ${namespace ? `${namespace}/` : ''}${name}`;
}

/** The issue in one sentence. An ended issue is told in the past, up to when it cleared. */
export function summaryOf(issue: Issue, now: number): string {
  const age = (issue.resolvedAt === undefined ? now : (issue.clearSince ?? issue.resolvedAt)) - issue.firstSeen;
  const duration = issue.firstSeenExact
    ? ` for ${formatAge(age)}`
    : age < 1000
      ? ''
      : ` for at least ${formatAge(age)}`;
  const { what, why = '' } = issue.story;
  if (issue.state !== 'resolved') return `${what}${duration}${why}`;
  return `${what.replace(/ (has|have) /, ' had ')}${duration}`;
}
