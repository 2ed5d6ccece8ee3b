// Times the built `scan -f` against a bare JSON.parse of the same file. Run: npm run build && npx tsx bench/scan.ts
import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { cpus, tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import yaml from 'js-yaml';
import { fleetApplication } from './fleet.ts';

const MAIN = process.argv[2] ?? fileURLToPath(new URL('../dist/cli/main.js', import.meta.url));
const AT = '2026-03-02T09:00:00Z';
const RUNS = 3;
const MOST_TIMES_BARE = 5;
/** How much dearer an Application may be in the second half of the range than in the first. */
const MOST_GROWTH = 1.5;

const BARE = `const text = require('fs').readFileSync(process.argv[1], 'utf8');
  const from = performance.now();
  JSON.parse(text);
  console.log(performance.now() - from);`;

function node(...args: string[]): { ms: number; stdout: string } {
  const from = performance.now();
  const stdout = execFileSync(process.execPath, args, { encoding: 'utf8', maxBuffer: Infinity, env: {} });
  return { ms: performance.now() - from, stdout };
}

function scan(file: string, size: number): number {
  const { ms, stdout } = node(MAIN, 'scan', '-f', file, '--at', AT);
  if (!stdout.includes(`Scanned ${size} Applications`)) throw new Error(`The scan missed some of ${file}`);
  return ms;
}

function median(values: number[]): number {
  return Math.round(values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)]!);
}

function fleetList(size: number): object {
  const items = Array.from({ length: size }, (_, index) => fleetApplication(index, Date.parse(AT)));
  return { apiVersion: 'v1', kind: 'List', items };
}

function megabytes(file: string): number {
  return Math.round(statSync(file).size / 1e6);
}

function measure(file: string, size: number) {
  writeFileSync(file, JSON.stringify(fleetList(size)));
  // In turns, so that a busy spell on the machine slows both.
  const runs = Array.from({ length: RUNS }, () => ({ bare: node('-e', BARE, file), scan: scan(file, size) }));
  const scanMs = median(runs.map((run) => run.scan));
  const bareMs = median(runs.map((run) => run.bare.ms));
  const parseMs = median(runs.map((run) => Number(run.bare.stdout)));
  const times = (ms: number): number => Number((scanMs / ms).toFixed(1));
  return { size, MB: megabytes(file), scanMs, bareMs, parseMs, timesBare: times(bareMs), timesParse: times(parseMs) };
}

const folder = mkdtempSync(join(tmpdir(), 'driftbell-bench-'));
try {
  console.log(`Node ${process.version}, ${cpus().length} x ${cpus()[0]?.model}, median of ${RUNS} runs`);
  const json = join(folder, 'fleet.json');
  const [small, middle, large] = [measure(json, 1000), measure(json, 5000), measure(json, 10_000)];
  console.table([small, middle, large]);
  const cost = (from: typeof small, to: typeof small): number => (to.scanMs - from.scanMs) / (to.size - from.size);
  const [early, late] = [cost(small, middle), cost(middle, large)];
  console.log(`Each further Application: ${early.toFixed(2)} ms up to 5,000, then ${late.toFixed(2)} ms`);

  const file = join(folder, 'fleet.yaml');
  writeFileSync(file, yaml.dump(fleetList(10_000), { noRefs: true, noArrayIndent: true, lineWidth: -1 }));
  console.log(`10,000 as YAML (${megabytes(file)} MB): ${Math.round(scan(file, 10_000))} ms`);
  if (large.timesBare >= MOST_TIMES_BARE || late > early * MOST_GROWTH) process.exitCode = 1;
} finally {
  rmSync(folder, { recursive: true });
}
