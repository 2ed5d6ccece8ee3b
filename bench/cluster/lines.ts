import { delayAt, type Delay } from '../delays.ts';
import { duration, figure, type Line } from '../report.ts';
import { itemised, total, type Amounts } from '../usage.ts';
import type { ApiRequest } from './start.ts';

export type Idle = { cpu: Amounts; requests: ApiRequest[]; readyAt: number };
export type Run = { name: string; readyMs: number; delays: Delay[]; memory: Amounts; idle?: Idle };

const READS = ['get', 'list', 'watch'];
const MOST_MEGABYTES: Record<number, number> = { 1000: 230, 10_000: 300 };

function leastBy(runs: Run[], amount: (run: Run) => number): Run | undefined {
  return runs.toSorted((a, b) => amount(a) - amount(b))[0];
}

export function* latencyLines(apps: number, ours: Run, bare: Run, peers: Run[]): Generator<Line> {
  const median = ({ delays }: Run) => delayAt(delays, 0.5);
  const p99 = ({ delays }: Run) => delayAt(delays, 0.99);
  const unposted = ({ delays }: Run): number => delays.filter(({ posted }) => !posted).length;
  const remark = (run: Run): string => (unposted(run) ? ` (${unposted(run)} of ${run.delays.length} not posted)` : '');
  const isWhole = unposted(ours) === 0;

  yield {
    measure: `Patch to Slack post, ${figure(apps)} Applications, median`,
    ours: median(ours).text + remark(ours),
    beside: `${bare.name} ${median(bare).text}${remark(bare)}`,
    ratio: median(ours).ms / median(bare).ms,
    target: 'within 10 ms',
    met: isWhole && median(ours).ms - median(bare).ms <= 10,
  };
  const best = leastBy(peers, (peer) => median(peer).ms);
  for (const peer of peers) {
    const ratio = median(ours).ms / median(peer).ms;
    yield {
      measure: peer === best ? '… beside the best peer' : '… beside another peer',
      ours: median(ours).text,
      beside: `${peer.name} ${median(peer).text}, p99 ${p99(peer).text}${remark(peer)}`,
      ...(unposted(peer) === 0 && { ratio }),
      ...(peer === best && { target: 'at most 1.25', met: isWhole && ratio <= 1.25 }),
    };
  }
  yield {
    measure: '… p99',
    ours: p99(ours).text,
    beside: `${bare.name} ${p99(bare).text}`,
    ratio: p99(ours).ms / p99(bare).ms,
    target: 'under 250 ms',
    met: isWhole && p99(ours).ms < 250,
  };
}

export function* memoryLines(apps: number, ours: Run, peers: Run[]): Generator<Line> {
  const [used, most] = [total(ours.memory), MOST_MEGABYTES[apps]];
  yield {
    measure: `Peak memory, ${figure(apps)} Applications`,
    ours: itemised(ours.memory, ' MB'),
    ...(most && { ratio: used / most, target: `at most ${most} MB`, met: used <= most }),
  };
  for (const { name, memory } of peers) {
    const beside = `${name} ${itemised(memory, ' MB')}`;
    yield { measure: '… beside a peer', ours: `${figure(used)} MB`, beside, ratio: used / total(memory) };
  }
}

export function startLine(apps: number, ours: Run, bare: Run): Line {
  const ratio = ours.readyMs / bare.readyMs;
  return {
    measure: `Start to ready, ${figure(apps)} Applications`,
    ours: duration(ours.readyMs),
    beside: `bare paged list ${duration(bare.readyMs)}`,
    ratio,
    target: 'at most 1.5',
    met: ratio <= 1.5,
  };
}

export function* idleLines(apps: number, { cpu, requests, readyAt }: Idle, bare: Idle): Generator<Line> {
  const ratio = total(cpu) / total(bare.cpu);
  yield {
    measure: `Idle, ${figure(apps)} Applications, share of a core`,
    ours: itemised(cpu, '%'),
    beside: `bare watcher ${itemised(bare.cpu, '%')}`,
    ratio,
    target: 'at most 1',
    met: ratio <= 1,
  };

  const isList = ({ verb, code }: ApiRequest): boolean => verb === 'list' && code === 200;
  if (!requests.some(isList)) throw new Error("The audit log does not hold Driftbell's first lists");
  const later = requests.filter(({ at }) => at > readyAt);
  const writes = requests.filter(({ verb }) => !READS.includes(verb)).length;
  const relists = later.filter(isList).length;
  const watches = later.filter(({ verb }) => verb === 'watch').length;
  const absent = later.filter(({ code }) => code === 404).length;
  yield {
    measure: '… requests since ready, from the audit log',
    ours: `${writes} writes, ${relists} lists, ${watches} watch rounds, ${absent} checks for kinds that are not installed`,
    target: 'no write, no list',
    met: writes === 0 && relists === 0,
  };
}
