import { duration } from './report.ts';

/** Without a post, `ms` is how long we waited for one. */
export type Delay = { ms: number; posted: boolean };

/** By nearest rank. It is only a lower bound if a flip at or below that rank had no post. */
export function delayAt(delays: Delay[], share: number): { ms: number; text: string } {
  const upTo = delays.toSorted((a, b) => a.ms - b.ms).slice(0, Math.ceil(delays.length * share));
  const { ms } = upTo.at(-1)!;
  return { ms, text: `${upTo.every(({ posted }) => posted) ? '' : '>'}${duration(ms)}` };
}

/** "median 12 ms, p99 >30 s" */
export function delaysAt(delays: Delay[], shares: Record<string, number>): string {
  return Object.entries(shares)
    .map(([name, share]) => `${name} ${delayAt(delays, share).text}`)
    .join(', ');
}

export function allPosted(delays: Delay[]): boolean {
  return delays.every(({ posted }) => posted);
}
