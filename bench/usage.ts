import { readFileSync } from 'node:fs';
import { figure } from './report.ts';

/** Process IDs, by the name to print. */
export type Processes = Record<string, number>;
export type Amounts = Record<string, number>;

/** Linux fixes this for /proc, whatever the kernel's own tick. */
const TICKS_PER_SECOND = 100;

/** Of every thread, and of children that have ended, such as Redis's rewrites of its log. */
function cpuSecondsOf(pid: number): number {
  const stat = readFileSync(`/proc/${pid}/stat`, 'utf8');
  const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
  return fields.slice(11, 15).reduce((sum, ticks) => sum + Number(ticks), 0) / TICKS_PER_SECOND;
}

function each(values: Amounts, read: (value: number, name: string) => number): Amounts {
  return Object.fromEntries(Object.entries(values).map(([name, value]) => [name, read(value, name)]));
}

export function cpuSeconds(processes: Processes, since: Amounts = {}): Amounts {
  return each(processes, (pid, name) => cpuSecondsOf(pid) - (since[name] ?? 0));
}

/** The function that it returns gives the percent of a core that each has used since this call. */
export function coreShare(processes: Processes): () => Amounts {
  const [from, before] = [performance.now(), cpuSeconds(processes)];
  return () => each(cpuSeconds(processes, before), (seconds) => (seconds * 100_000) / (performance.now() - from));
}

export function peakMegabytes(processes: Processes): Amounts {
  return each(processes, (pid) => {
    const [, kibibytes] = /VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))!;
    return (Number(kibibytes) * 1024) / 1e6;
  });
}

export function total(amounts: Amounts): number {
  return Object.values(amounts).reduce((sum, amount) => sum + amount, 0);
}

/** "150 MB (Driftbell 130, Redis 20)" */
export function itemised(amounts: Amounts, unit: string, scale = 1): string {
  const items = Object.entries(amounts).map(([name, amount]) => `${name} ${figure(amount * scale)}`);
  return `${figure(total(amounts) * scale)}${unit}${items.length > 1 ? ` (${items.join(', ')})` : ''}`;
}

export function cpuPerEvent(seconds: Amounts, events: number): string {
  return itemised(seconds, ' µs', 1e6 / events);
}
