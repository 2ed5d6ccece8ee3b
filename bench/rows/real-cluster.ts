// The rows that need a real API server. They share its fleet, and one run of each product at each size.
import { sleep } from '../../scripts/rig/wait.ts';
import type { FakeSlack } from '../../test/support/fake-slack.ts';
import { timeFlips, undoFlips } from '../cluster/flips.ts';
import { idleLines, latencyLines, memoryLines, startLine, type Idle, type Run } from '../cluster/lines.ts';
import { startCluster, type Cluster } from '../cluster/start.ts';
import { timeWave, waveLines, WAVES, waveToWebhooks, type Wave, type WaveRun } from '../cluster/waves.ts';
import { COMPARED_EVERY_MS } from '../fleet.ts';
import type { Options } from '../options.ts';
import { startNotifications } from '../products/argocd-notifications.ts';
import { startBare } from '../products/bare.ts';
import { startDriftbell } from '../products/driftbell.ts';
import { ARGOCD_VERSIONS } from '../products/peers.ts';
import type { Product } from '../products/product.ts';
import { startPrometheus } from '../products/prometheus.ts';
import { duration, figure, type Line } from '../report.ts';
import { eachDriftToSlack, startSlack } from '../slack.ts';
import { timed } from '../until.ts';
import { coreShare, peakMegabytes } from '../usage.ts';
import { startRecipient } from '../webhooks.ts';

const SIZES = [1000, 10_000];
const SETTLE_MS = 3000;
/** Three rounds of the Application watch, and one of every other. */
const IDLE_MS = 30_000;

async function watchIdle(cluster: Cluster, { processes }: Product, readyAt: number): Promise<Idle> {
  const used = coreShare(processes);
  await sleep(IDLE_MS);
  return { cpu: used(), requests: cluster.requestsOfDriftbell(), readyAt };
}

function settings(slack: FakeSlack, failures?: Wave): object {
  const drift = eachDriftToSlack(slack);
  if (!failures) return drift;
  const { rules, receivers, routes } = waveToWebhooks(failures);
  return {
    ...drift,
    rules: { ...drift.rules, ...rules },
    receivers: { ...drift.receivers, ...receivers },
    routes: [...drift.routes, ...routes],
  };
}

async function* atSize(cluster: Cluster, apps: number, isLargest: boolean, options: Options): AsyncGenerator<Line> {
  const { rows, nodeFlags, peers: hasPeers } = options;
  const { api, kubeconfigs } = cluster;
  const flips = rows.includes('latency') || rows.includes('memory');
  const idles = isLargest && rows.includes('idle');
  const fails = isLargest && rows.includes('mass-failure');
  const waves: WaveRun[] = [];
  const churn = cluster.startChurn();

  /** One product at a time, so that none takes the processor from another. */
  async function run(
    name: string,
    start: (slack: FakeSlack, failures?: Wave) => Promise<Product>,
    { wave, isIdleTimed }: { wave?: string; isIdleTimed?: boolean } = {},
  ): Promise<Run> {
    const from = performance.now();
    const slack = await startSlack();
    const recipient = await startRecipient();
    const failures = fails && wave ? { url: recipient.url, wave } : undefined;
    const product = await start(slack, failures);
    const readyAt = Date.now();
    const delays = flips ? await timeFlips(api, slack, apps) : [];
    const idle = idles && isIdleTimed ? await churn.whenWarm(() => watchIdle(cluster, product, readyAt)) : undefined;
    const memory = peakMegabytes(product.processes);
    if (failures) waves.push({ name, ...(await timeWave(api, recipient, apps, failures.wave)) });
    await product.stop();
    await slack.stop();
    if (flips) await undoFlips(api, apps);
    const limited = slack.calls.filter(({ outcome }) => outcome === 'ratelimited').length;
    const calls = `${slack.calls.length} calls to Slack, ${limited} over its limit`;
    console.error(`  Ran ${name} for ${duration(performance.now() - from)}: ${calls}`);
    return { name, readyMs: product.readyMs, delays, memory, idle };
  }

  await sleep(SETTLE_MS);
  const startsBare = ({ apiUrl, token }: FakeSlack) => startBare(kubeconfigs.others, { slack: apiUrl, token });
  const needsBare = rows.includes('latency') || (isLargest && rows.includes('start')) || idles;
  const bare = needsBare ? await run('bare watcher', startsBare, { isIdleTimed: true }) : undefined;
  const setup = { label: `real-${apps}`, kubeconfig: kubeconfigs.driftbell, nodeFlags };
  const ours = await run(
    'Driftbell',
    (slack, failures) => startDriftbell({ ...setup, config: settings(slack, failures) }),
    { wave: WAVES.driftbell, isIdleTimed: true },
  );
  const peers: Run[] = [];
  if (hasPeers && (flips || fails)) {
    const notifications = (version: string, wave?: string): Promise<Run> =>
      run(
        `argocd-notifications ${version}`,
        (slack, failures) => startNotifications(version, cluster, slack, failures),
        { wave },
      );
    const startsPrometheus = (slack: FakeSlack, failures?: Wave) =>
      startPrometheus(kubeconfigs.others, { slack, failures: failures && { ...failures, groupBy: 'channel' } });
    peers.push(await notifications(ARGOCD_VERSIONS.faster, WAVES.notifications));
    // Only the faster version counts, so the newer runs at the smaller size alone.
    if (flips && apps <= SIZES[0]!) peers.push(await notifications(ARGOCD_VERSIONS.newer));
    peers.push(await run('Prometheus with Alertmanager', startsPrometheus, { wave: WAVES.prometheus }));
  }
  const rate = await churn.stop();

  if (bare && rows.includes('latency')) yield* latencyLines(apps, ours, bare, peers);
  if (rows.includes('memory')) yield* memoryLines(apps, ours, peers);
  if (bare && rows.includes('start') && isLargest) yield startLine(apps, ours, bare);
  if (ours.idle && bare?.idle) yield* idleLines(apps, ours.idle, bare.idle);
  if (fails) yield* waveLines(waves);
  yield {
    measure: `Churn during the runs at ${figure(apps)}`,
    ours: `${figure(rate)} writes/s`,
    beside: `${figure((apps / COMPARED_EVERY_MS) * 1000)} asked for`,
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
