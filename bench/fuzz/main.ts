// npm run fuzz: gives our parsers and matchers hostile input, and fails on a throw or on an input that is slow.
import { existsSync, readFileSync } from 'node:fs';
import { Command } from 'commander';
import { removeScratch, scratchFolder } from '../../scripts/rig/scratch.ts';
import { MOST_MS, type Case } from './case.ts';
import { allCases } from './cases.ts';

/** Cold code or a collection may fall into one run, so an input's time is the least of up to this many. */
const ATTEMPTS = 6;
const FAULTS_SHOWN = 12;
const THREAD_TIMES = '/proc/thread-self/schedstat';
const hasThreadTimes = existsSync(THREAD_TIMES);

const options = new Command('npm run fuzz --')
  .option('--seed <number>', 'chooses the random inputs', Number, 1)
  .option('--share <fraction>', 'tries only this part of the inputs', Number, 1)
  .option('--only <targets...>', 'such as "error text" or Application')
  .parse()
  .opts<{ seed: number; share: number; only?: string[] }>();

/** The CPU time of this thread. Outside Linux it is that of the process, with V8's compiler and collector threads. */
function cpuMs(): number {
  // This also makes the kernel bring the thread's time up to date.
  const { user, system } = process.cpuUsage();
  return hasThreadTimes ? Number.parseInt(readFileSync(THREAD_TIMES, 'ascii')) / 1e6 : (user + system) / 1000;
}

/** Stops trying once the input is no slower than `enough`. */
async function leastMs(each: Case, enough: number): Promise<number> {
  let least = Infinity;
  for (let attempt = 0; attempt < ATTEMPTS && least > enough; attempt++) {
    const run = each.prepare();
    const before = cpuMs();
    await run();
    least = Math.min(least, cpuMs() - before);
    // Warming up does not explain so much.
    if (attempt > 0 && least > 4 * each.mostMs) break;
  }
  return least;
}

type Total = { inputs: number; throws: number; slow: number; 'slowest, ms': number; 'allowed, ms': number };

const totals = new Map<string, Total>();
const slowest = new Map<string, string>();
const folder = scratchFolder('fuzz');
try {
  for (const each of allCases({ ...options, longest: Infinity, folder })) {
    const total = totals.get(each.target) ?? {
      inputs: 0,
      throws: 0,
      slow: 0,
      'slowest, ms': 0,
      'allowed, ms': each.mostMs,
    };
    if (!totals.has(each.target)) console.error(`Trying ${each.target}`);
    totals.set(each.target, total);
    total.inputs++;
    let fault: string | undefined;
    try {
      // A new slowest time is tried again too, so that the table shows warm code. Whole files take long enough to warm it.
      const enough =
        each.mostMs > 10 * MOST_MS ? each.mostMs : Math.min(each.mostMs, Math.max(10, total['slowest, ms']));
      const ms = Math.ceil(await leastMs(each, enough));
      if (ms > total['slowest, ms']) slowest.set(each.target, each.shape);
      total['slowest, ms'] = Math.max(total['slowest, ms'], ms);
      if (ms > each.mostMs) [fault, total.slow] = [`${ms} ms`, total.slow + 1];
    } catch (error) {
      [fault, total.throws] = [String(error).slice(0, 200), total.throws + 1];
    }
    if (fault && total.throws + total.slow <= FAULTS_SHOWN)
      console.log(`${each.target}, ${each.shape.slice(0, 200)}: ${fault}`);
  }
} finally {
  removeScratch(folder);
}
console.table(
  Object.fromEntries(
    [...totals].map(([name, total]) => [name, { ...total, 'slowest input': slowest.get(name)?.slice(0, 60) }]),
  ),
);
const sum = (column: keyof Total): number => [...totals.values()].reduce((all, total) => all + total[column], 0);
console.log(
  totals.size === 0
    ? 'No target has that name.'
    : `Seed ${options.seed}: of ${sum('inputs')} inputs, ${sum('throws')} threw and ${sum('slow')} took longer than allowed.`,
);
process.exitCode = sum('throws') + sum('slow') > 0 || totals.size === 0 ? 1 : 0;
