import { mkdtempSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Command, InvalidArgumentError, Option } from 'commander';
import { FAULT_NAMES } from './faults.ts';
import { CHECKS } from './model.ts';
import { soak, type Plan } from './soak.ts';

function amount(text: string) {
  if (!/^\d+$/.test(text)) throw new InvalidArgumentError('Give a whole number.');
  return Number(text);
}

const plan = new Command('npm run soak --')
  .option('--seed <text>', 'picks the troubles and the faults', '1')
  .option('--issues <n>', 'Applications that get into trouble', amount, 1000)
  .option('--faults <n>', 'the least number of faults', amount, 200)
  .option('--seconds <n>', 'how long the faults are spread over', amount, 480)
  .option('--patience <n>', 'seconds that Driftbell then gets to catch up', amount, 240)
  .option('--linger <n>', 'seconds for which all must then stay well', amount, 30)
  .addOption(new Option('--without <fault...>', 'faults to leave out').choices(FAULT_NAMES).default([]))
  .parse()
  .opts<Plan>();

const say = (line: string) => console.error(`${new Date().toISOString().slice(11, 23)} ${line}`);
const { violations, figures, faults, details } = await soak(plan, say);

console.table(faults);
console.table(figures);
for (const check of CHECKS) {
  const found = violations.filter((violation) => violation.check === check);
  console.log(`${check}: ${found.length}`);
  for (const { what } of found.slice(0, 10)) console.log(`  ${what}`);
}
if (violations.length > 0) {
  const folder = mkdtempSync(join(tmpdir(), 'driftbell-soak-'));
  const { logs, ...seen } = details;
  writeFileSync(join(folder, 'evidence.json'), JSON.stringify({ violations, ...seen }));
  for (const [index, log] of logs.entries()) writeFileSync(join(folder, `replica-${index}.log`), log);
  console.log(`The evidence and the replicas' logs are in ${folder}`);
}
process.exit(violations.length > 0 ? 1 : 0);
