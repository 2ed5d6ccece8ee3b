import { execFileSync } from 'node:child_process';

type Listed = { pid: number; parent: number; command: string };

function livingProcesses(): Listed[] {
  const table = execFileSync('ps', ['-A', '-ww', '-o', 'pid=,ppid=,stat=,command='], { encoding: 'utf8' });
  return [...table.matchAll(/^ *(\d+) +(\d+) +(\S+) +(.*)$/gm)]
    .filter(([, , , state]) => !state.startsWith('Z'))
    .map(([, pid, parent, , command]) => ({ pid: Number(pid), parent: Number(parent), command }));
}

export function descendantsOf(pid: number, all = livingProcesses()): Listed[] {
  return all.filter(({ parent }) => parent === pid).flatMap((child) => [child, ...descendantsOf(child.pid, all)]);
}

export function stillRunning(earlier: Listed[]): Listed[] {
  return livingProcesses().filter((now) => earlier.some(({ pid }) => pid === now.pid));
}
