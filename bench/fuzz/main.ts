// npm run fuzz: gives our parsers and matchers hostile input, and fails on a throw or on an input that is slow.
import { Command } from 'commander';
import { removeScratch, scratchFolder } from '../../scripts/rig/scratch.ts';
import { allCases, type Case } from './cases.ts';

const MOST_MS = 50;
/** A collection or a compilation may fall into one run, so an input is slow only if all of these are. */
const ATTEMPTS = 6;
const FAULTS_SHOWN = 12;

const options = new Command('npm run fuzz --')
  .option('--seed <number>', 'chooses the random inputs', Number, 1)
  .option('--share <fraction>', 'tries only this part of the inputs', Number, 1)
  .option('--only <targets...>', 'such as "error text" or Application')
  .parse()
  .opts<{ seed: number; share: number; only?: string[] }>();

function cpuMs(each: Case): number {
  const before = process.cpuUsage();
  each.run();
  const { user, system } = process.cpuUsage(before);
  return (user + system) / 1000;
}

function leastMs(each: Case): number {
  let least = Infinity;
  for (let attempt = 0; attempt < ATTEMPTS && least > MOST_MS; attempt++) least = Math.min(least, cpuMs(each));
  return least;
}

const totals = new Map<string, { inputs: number; faults: number; 'slowest, ms': number }>();
const folder = scratchFolder('fuzz');
try {
  for (const each of allCases({ ...options, longest: Infinity, folder })) {
    if (options.only && !options.only.includes(each.target)) continue;
    const total = totals.get(each.target) ?? { inputs: 0, faults: 0, 'slowest, ms': 0 };
    totals.set(each.target, total);
    total.inputs++;
    let fault: string | undefined;
    try {
      const ms = Math.ceil(leastMs(each));
      total['slowest, ms'] = Math.max(total['slowest, ms'], ms);
      if (ms > MOST_MS) fault = `${ms} ms`;
    } catch (error) {
      fault = String(error).slice(0, 200);
    }
    if (fault && ++total.faults <= FAULTS_SHOWN) console.log(`${each.target}, ${each.shape.slice(0, 200)}: ${fault}`);
  }
} finally {
  removeScratch(folder);
}
console.table(Object.fromEntries(totals));
const faults = [...totals.values()].reduce((sum, total) => sum + total.faults, 0);
console.log(
  totals.size === 0
    ? 'No target has that name.'
    : `Seed ${options.seed}: ${faults} inputs threw or took over ${MOST_MS} ms.`,
);
process.exitCode = faults > 0 || totals.size === 0 ? 1 : 0;
