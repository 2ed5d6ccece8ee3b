// The half of this row that runs on the replay server. real-cluster.ts has the other.
import { sleep } from '../../scripts/rig/wait.ts';
import { allPosted, delayAt, type Delay } from '../delays.ts';
import type { Options } from '../options.ts';
import type { Product } from '../products/product.ts';
import { startPrometheus } from '../products/prometheus.ts';
import { soundApps } from '../realistic/fleet.ts';
import { startFleet, watchFleet, type Fleet } from '../realistic/start.ts';
import { figure, type Line } from '../report.ts';
import { startRecipient, type Recipient } from '../webhooks.ts';

/** As on the real API server, where a wave is a fifth of the fleet. */
const FAILING_SHARE = 0.2;
const PATIENCE_MS = 30_000;
const SETTLE_MS = 2000;

async function timeFailure(
  count: number,
  start: (fleet: Fleet, recipient: Recipient) => Promise<Product>,
): Promise<Delay[]> {
  const [fleet, recipient] = await Promise.all([startFleet({ clusters: 1, appsEach: 2 * count }), startRecipient()]);
  const product = await start(fleet, recipient);
  await fleet.keepComparing();
  await recipient.untilTold(fleet.apps.filter(({ isDegraded }) => isDegraded));
  await sleep(SETTLE_MS);
  const apps = soundApps(fleet.apps).slice(0, count);
  const at = performance.now();
  await fleet.fail(apps);
  const delays = await recipient.delays(new Map(apps.map(({ name }) => [name, at])), PATIENCE_MS);
  await product.stop();
  await fleet.expectLists(1);
  await fleet.close();
  return delays;
}

export async function* failureInOneInstant({ apps = 10_000, nodeFlags, peers }: Options): AsyncGenerator<Line> {
  const count = Math.round(apps * FAILING_SHARE);
  const ours = await timeFailure(count, (fleet, recipient) =>
    watchFleet(fleet, { label: 'mass-failure', nodeFlags, recipient }),
  );
  const line = {
    measure: `${figure(count)} Applications and their pods fail in one instant, until all are told`,
    ours: delayAt(ours, 1).text,
  };
  if (!peers) return yield line;
  const theirs = await timeFailure(count, ({ kubeconfig }, { url }) =>
    startPrometheus(kubeconfig, { failures: { url, groupBy: 'team' } }),
  );
  const ratio = delayAt(ours, 1).ms / delayAt(theirs, 1).ms;
  const beside = `Prometheus with Alertmanager ${delayAt(theirs, 1).text}`;
  yield { ...line, beside, ratio, target: 'under 1', met: allPosted(ours) && ratio < 1 };
}
