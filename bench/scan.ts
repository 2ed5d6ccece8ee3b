// Times the built `scan -f` against a bare JSON.parse of the same file. Run: npm run bench:scan
import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { cpus, tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import yaml from 'js-yaml';
import { fleetApplication } from './fleet.ts';

const MAIN = fileURLToPath(new URL('../dist/cli/main.js', import.meta.url));
const AT = '2026-03-02T09:00:00Z';
const RUNS = 5;
const MOST_TIMES_PARSE = 5;
/** How much dearer an Application may be in the second half of the range than in the first. */
const MOST_GROWTH = 1.5;

/** Milliseconds. CPU time counts every thread, and moves less than wall time on a busy machine. */
type Cost = { wall: number; cpu: number };

const REPORT_CPU = `data:text/javascript,process.on('exit', () => {
  const { user, system } = process.cpuUsage();
  console.error((user + system) / 1000);
})`;

/** The call alone: scan is also charged for starting Node and reading the file, and this is not. */
const PARSE = `const text = require('fs').readFileSync(process.argv[1], 'utf8');
  const [from, used] = [performance.now(), process.cpuUsage()];
  JSON.parse(text);
  const { user, system } = process.cpuUsage(used);
  console.log(JSON.stringify({ wall: performance.now() - from, cpu: (user + system) / 1000 }));`;

function node(...args: string[]): { stdout: string; stderr: string } {
  const outcome = spawnSync(process.execPath, args, { encoding: 'utf8', maxBuffer: Infinity, env: {} });
  if (outcome.status !== 0) throw new Error(outcome.stderr);
  return outcome;
}

function scan(file: string, size: number): Cost {
  const from = performance.now();
  const { stdout, stderr } = node('--import', REPORT_CPU, MAIN, 'scan', '-f', file, '--at', AT);
  const wall = performance.now() - from;
  if (!stdout.includes(`Scanned ${size} Applications`)) throw new Error(`The scan missed some of ${file}`);
  return { wall, cpu: Number(stderr.trim().split('\n').at(-1)) };
}

function median(costs: Cost[]): Cost {
  const of = (clock: keyof Cost): number =>
    Math.round(costs.map((cost) => cost[clock]).sort((a, b) => a - b)[Math.floor(costs.length / 2)]!);
  return { wall: of('wall'), cpu: of('cpu') };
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
  const runs = Array.from({ length: RUNS }, () => ({
    parse: JSON.parse(node('-e', PARSE, file).stdout) as Cost,
    scan: scan(file, size),
  }));
  const [scanned, parsed] = [median(runs.map((run) => run.scan)), median(runs.map((run) => run.parse))];
  const times = (clock: keyof Cost): number => Number((scanned[clock] / parsed[clock]).toFixed(1));
  return {
    size,
    MB: megabytes(file),
    scanWall: scanned.wall,
    parseWall: parsed.wall,
    timesWall: times('wall'),
    scanCpu: scanned.cpu,
    parseCpu: parsed.cpu,
    timesCpu: times('cpu'),
  };
}

const folder = mkdtempSync(join(tmpdir(), 'driftbell-bench-'));
try {
  console.log(`Node ${process.version}, ${cpus().length} x ${cpus()[0]?.model}, ms, median of ${RUNS} runs`);
  const json = join(folder, 'fleet.json');
  const [small, middle, large] = [measure(json, 1000), measure(json, 5000), measure(json, 10_000)];
  console.table([small, middle, large]);
  const cost = (from: typeof small, to: typeof small): number => (to.scanCpu - from.scanCpu) / (to.size - from.size);
  const [early, late] = [cost(small, middle), cost(middle, large)];
  console.log(`CPU for each further Application: ${early.toFixed(2)} ms up to 5,000, then ${late.toFixed(2)} ms`);

  const file = join(folder, 'fleet.yaml');
  writeFileSync(file, yaml.dump(fleetList(10_000), { noRefs: true, noArrayIndent: true, lineWidth: -1 }));
  const { wall, cpu } = median([scan(file, 10_000)]);
  console.log(`10,000 as YAML (${megabytes(file)} MB), one run: ${wall} ms, CPU ${cpu} ms`);
  const isFast = Math.max(large.timesWall, large.timesCpu) < MOST_TIMES_PARSE && late <= early * MOST_GROWTH;
  if (!isFast) process.exitCode = 1;
} finally {
  rmSync(folder, { recursive: true });
}
