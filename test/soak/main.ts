import { appendFileSync, mkdtempSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Command, InvalidArgumentError, Option } from 'commander';
import { FAULT_NAMES } from './faults.ts';
import { CHECKS } from './model.ts';
import { soak, type Plan } from './soak.ts';
import { tableOf } from './table.ts';

function amount(text: string) {
  if (!/^\d+$/.test(text)) throw new InvalidArgumentError('Give a whole number.');
  return Number(text);
}

const flags = new Command('npm run soak --')
  .option('--seed <text>', 'picks the troubles and the faults', '1')
  .option('--issues <n>', 'Applications that get into trouble', amount, 1000)
  .option('--faults <n>', 'the least number of faults', amount, 250)
  .option('--seconds <n>', 'how long the outages are spread over', amount, 480)
  .option(
    '--quiet <n>',
    'seconds without outages that follow, to time criticals in (default: a quarter of --seconds)',
    amount,
  )
  .option('--patience <n>', 'seconds that Driftbell then gets to catch up', amount, 240)
  .option('--linger <n>', 'seconds for which all must then stay well', amount, 30)
  .addOption(new Option('--without <fault...>', 'faults to leave out').choices(FAULT_NAMES).default([]))
  .addOption(new Option('--only <fault...>', 'the only faults to cause').choices(FAULT_NAMES))
  .parse()
  .opts<Omit<Plan, 'quiet'> & { quiet?: number }>();
const plan = { quiet: Math.ceil(flags.seconds / 4), ...flags };

const folder = mkdtempSync(join(tmpdir(), 'driftbell-soak-'));
const where = `The replicas' logs, and all that was done and seen, are in ${folder}`;

function say(line: string) {
  const stamped = `${new Date().toISOString().slice(11, 23)} ${line}`;
  console.error(stamped);
  appendFileSync(join(folder, 'soak.log'), `${stamped}\n`);
}

say(where);
const outcome = await soak({ ...plan, folder }, say);
const { violations, figures, criticals, history } = outcome;
writeFileSync(join(folder, 'outcome.json'), JSON.stringify({ plan, figures, criticals, violations }, null, 2));

const timesStruck = (name: string) => history.faults.filter((fault) => fault.name === name).length;
console.table(Object.fromEntries(FAULT_NAMES.filter(timesStruck).map((name) => [name, timesStruck(name)])));
console.log(tableOf(plan.seed, outcome));
for (const check of CHECKS) {
  const found = violations.filter((violation) => violation.check === check);
  console.log(`${check}: ${found.length}`);
  for (const { what } of found.slice(0, 10)) console.log(`  ${what}`);
}
console.log(where);
process.exit(violations.length > 0 ? 1 : 0);
