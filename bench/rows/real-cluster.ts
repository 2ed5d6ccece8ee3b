// The rows that need a real API server. They share its fleet, and one run of each product at each size.
import { sleep } from '../../scripts/rig/wait.ts';
import type { FakeSlack } from '../../test/support/fake-slack.ts';
import { timeFlips, undoFlips } from '../cluster/flips.ts';
import { idleLines, latencyLines, memoryLines, startLine, type Idle, type Run } from '../cluster/lines.ts';
import { CHURN_PERIOD_MS, startCluster, type Cluster } from '../cluster/start.ts';
import { needsPeers, type Options } from '../options.ts';
import { startNotifications } from '../products/argocd-notifications.ts';
import { startBare } from '../products/bare.ts';
import { startDriftbell } from '../products/driftbell.ts';
import { ARGOCD_VERSIONS } from '../products/peers.ts';
import type { Product } from '../products/product.ts';
import { startPrometheus } from '../products/prometheus.ts';
import { duration, figure, type Line } from '../report.ts';
import { eachDriftToSlack, startSlack } from '../slack.ts';
import { timed } from '../until.ts';
import { cpuSeconds, peakMegabytes } from '../usage.ts';

const SIZES = [1000, 10_000];
const SETTLE_MS = 3000;
/** Three rounds of the Application watch, and one of every other. */
const IDLE_MS = 30_000;

async function watchIdle(cluster: Cluster, { processes }: Product, readyAt: number): Promise<Idle> {
  await sleep(SETTLE_MS);
  const before = cpuSeconds(processes);
  const ms = await timed(() => sleep(IDLE_MS));
  return { ms, cpu: cpuSeconds(processes, before), requests: cluster.requestsOfDriftbell(), readyAt };
}

async function* atSize(cluster: Cluster, apps: number, isLargest: boolean, options: Options): AsyncGenerator<Line> {
  const { rows, nodeFlags } = options;
  const { api, kubeconfigs } = cluster;
  const flips = rows.includes('latency') || rows.includes('memory');

  /** One product at a time, so that none takes the processor from another. */
  async function run(name: string, start: (slack: FakeSlack) => Promise<Product>, idles = false): Promise<Run> {
    const from = performance.now();
    const slack = await startSlack();
    const product = await start(slack);
    const readyAt = Date.now();
    const delays = flips ? await timeFlips(api, slack, apps) : [];
    const idle = idles ? await watchIdle(cluster, product, readyAt) : undefined;
    const memory = peakMegabytes(product.processes);
    await product.stop();
    await slack.stop();
    if (flips) await undoFlips(api, apps);
    const limited = slack.calls.filter(({ outcome }) => outcome === 'ratelimited').length;
    const calls = `${slack.calls.length} calls to Slack, ${limited} over its limit`;
    console.error(`  Ran ${name} for ${duration(performance.now() - from)}: ${calls}`);
    return { name, readyMs: product.readyMs, delays, memory, idle };
  }

  const stopChurn = cluster.startChurn();
  await sleep(SETTLE_MS);
  const idles = isLargest && rows.includes('idle');
  const startsBare = ({ apiUrl, token }: FakeSlack) => startBare(kubeconfigs.others, { slack: apiUrl, token });
  const bare = await run('bare watcher', startsBare, idles);
  const setup = { label: `real-${apps}`, kubeconfig: kubeconfigs.driftbell, nodeFlags };
  const ours = await run('Driftbell', (slack) => startDriftbell({ ...setup, config: eachDriftToSlack(slack) }), idles);
  const notifiers: Run[] = [];
  const others: Run[] = [];
  if (needsPeers(options)) {
    for (const version of ARGOCD_VERSIONS) {
      notifiers.push(
        await run(`argocd-notifications ${version}`, (slack) => startNotifications(version, cluster, slack)),
      );
    }
    others.push(await run('Prometheus with Alertmanager', (slack) => startPrometheus(kubeconfigs.others, slack)));
  }
  const churn = await stopChurn();

  if (rows.includes('latency')) yield* latencyLines(apps, ours, bare, [...notifiers, ...others]);
  if (rows.includes('memory')) yield* memoryLines(apps, ours, notifiers, others);
  if (rows.includes('start') && isLargest) yield startLine(apps, ours, bare);
  if (ours.idle && bare.idle) yield* idleLines(apps, ours.idle, bare.idle);
  yield {
    measure: `Churn during the runs at ${figure(apps)}`,
    ours: `${figure(churn)} writes/s`,
    beside: `${figure((apps / CHURN_PERIOD_MS) * 1000)} asked for`,
  };
}

export async function* realCluster(options: Options): AsyncGenerator<Line> {
  const hasBothSizes = options.rows.includes('latency') || options.rows.includes('memory');
  const sizes = options.apps ? [options.apps] : SIZES.slice(hasBothSizes ? 0 : -1);
  const cluster = await startCluster();
  for (const apps of sizes) {
    console.error(`  Grew the fleet to ${figure(apps)} in ${duration(await timed(() => cluster.growTo(apps)))}`);
    yield* atSize(cluster, apps, apps === sizes.at(-1), options);
  }
}
