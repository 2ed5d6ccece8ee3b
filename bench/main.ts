import { cpus, loadavg, totalmem } from 'node:os';
import { closeEveryProcess } from '../scripts/rig/process.ts';
import { readOptions, REAL_CLUSTER_ROWS, type Options, type RowName } from './options.ts';
import { figure, markdown, type Line } from './report.ts';
import { brokenCluster } from './rows/broken-cluster.ts';
import { quietClusters } from './rows/clusters.ts';
import { issueEvents } from './rows/issues.ts';
import { failureInOneInstant } from './rows/mass-failure.ts';
import { outage } from './rows/outage.ts';
import { realCluster } from './rows/real-cluster.ts';
import { reconciledEvents } from './rows/reconciled.ts';
import { scaling, scalingWithPods } from './rows/scaling.ts';
import { teamsAndRules } from './rows/teams.ts';
import { timerLateness } from './rows/timers.ts';
import { webRequests } from './rows/web.ts';

const options = readOptions();
const PARTS: [rows: readonly RowName[], measure: (options: Options) => AsyncIterable<Line>][] = [
  [REAL_CLUSTER_ROWS, realCluster],
  [['mass-failure'], failureInOneInstant],
  [['reconciled'], reconciledEvents],
  [['issues'], issueEvents],
  [['timers'], timerLateness],
  [['outage'], outage],
  [['broken-cluster'], brokenCluster],
  [['clusters'], quietClusters],
  [['scaling'], scaling],
  [['scaling-pods'], scalingWithPods],
  [['teams'], teamsAndRules],
  [['web'], webRequests],
];

let isInterrupted = false;
for (const signal of ['SIGINT', 'SIGTERM']) {
  process.on(signal, () => {
    isInterrupted = true;
    void closeEveryProcess().then(() => process.exit(130));
  });
}

const loadBefore = loadavg()[0]!;
const lines: Line[] = [];
const took: string[] = [];
for (const [rows, measure] of PARTS) {
  const name = rows.filter((row) => options.rows.includes(row)).join(' + ');
  if (name === '') continue;
  const from = performance.now();
  console.error(`Measuring ${name}`);
  try {
    for await (const line of measure(options)) {
      lines.push(line);
      console.error(`  ${line.measure}: ${line.ours}${line.beside ? `; ${line.beside}` : ''}`);
    }
  } catch (error) {
    if (isInterrupted) break;
    console.error(error);
    lines.push({ measure: name, ours: 'the run failed', met: false });
  }
  await closeEveryProcess();
  took.push(`${name} ${Math.round((performance.now() - from) / 1000)} s`);
}

if (!isInterrupted) {
  const machine = `${cpus().length} x ${cpus()[0]?.model}, ${Math.round(totalmem() / 2 ** 30)} GB`;
  console.log(`\n${markdown(lines)}\n`);
  console.log(`Node ${process.version}, ${machine}, load ${figure(loadBefore)} beforehand. Took: ${took.join(', ')}.`);
  process.exit(lines.some(({ met }) => met === false) ? 1 : 0);
}
