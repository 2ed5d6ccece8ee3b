import { sleep } from '../../scripts/rig/wait.ts';
import type { Options } from '../options.ts';
import { startDriftbell, type Driftbell } from '../products/driftbell.ts';
import { startFleet, watchFleet } from '../realistic/start.ts';
import { startReplay, type ReplayServer } from '../replay/start.ts';
import { duration, figure, type Line } from '../report.ts';
import { timed } from '../until.ts';
import { cpuSeconds, itemised, peakMegabytes, total, type Amounts } from '../usage.ts';
import { startRecipient } from '../webhooks.ts';
import { issuesInFleet, SWEEP_MS } from './reconciled.ts';

const FULL_SIZE = 50_000;
const MOST_MEGABYTES = 600;

type Run = { size: string; startMs: number; passMs: number; cpu: Amounts; memory: Amounts };

async function finish(driftbell: Driftbell, server: ReplayServer): Promise<Pick<Run, 'cpu' | 'memory'>> {
  await sleep(SWEEP_MS);
  const used = { cpu: cpuSeconds(driftbell.processes), memory: peakMegabytes(driftbell.processes) };
  await driftbell.stop();
  await server.expectLists(1);
  await server.close();
  return used;
}

async function plain(apps: number, nodeFlags: string[]): Promise<Run> {
  const replay = await startReplay(apps);
  const driftbell = await startDriftbell({ label: `scaling-${apps}`, kubeconfig: replay.kubeconfig, nodeFlags });
  const startMs = driftbell.readyMs + (await timed(() => driftbell.untilIssues(issuesInFleet(apps))));
  const passMs = await timed(() => replay.publish({}).then(driftbell.untilStored));
  return { size: `${figure(apps)} Applications`, startMs, passMs, ...(await finish(driftbell, replay)) };
}

/** In one cluster, so that its namespaces grow with the fleet. */
async function withPods(apps: number, nodeFlags: string[]): Promise<Run> {
  const [fleet, recipient] = await Promise.all([startFleet({ clusters: 1, appsEach: apps }), startRecipient()]);
  const driftbell = await watchFleet(fleet, { label: `scaling-pods-${apps}`, nodeFlags, recipient });
  const passMs = await timed(() => fleet.compareAll().then(([last]) => driftbell.untilStored(last!)));
  const pods = fleet.apps.reduce((sum, app) => sum + app.pods, 0);
  const size = `${figure(apps)} Applications and ${figure(pods)} pods`;
  return { size, startMs: driftbell.readyMs, passMs, ...(await finish(driftbell, fleet)) };
}

function* growthLines(small: Run, large: Run): Generator<Line> {
  function growth(what: string, amount: (run: Run) => number, show: (run: Run) => string): Line {
    const ratio = amount(large) / amount(small);
    const [ours, beside] = [show(large), `${show(small)} at ${small.size}`];
    return { measure: `${what}, ${large.size}`, ours, beside, ratio, target: 'at most 10', met: ratio <= 10 };
  }
  yield growth(
    'Time to list and evaluate, then take an event for each',
    (run) => run.startMs + run.passMs,
    (run) => `${duration(run.startMs)} + ${duration(run.passMs)}`,
  );
  yield growth(
    '… CPU for that',
    (run) => total(run.cpu),
    (run) => itemised(run.cpu, ' s'),
  );
  yield growth(
    '… growth of peak memory',
    (run) => total(run.memory),
    (run) => itemised(run.memory, ' MB'),
  );
}

export async function* scalingWithPods({ apps = FULL_SIZE, nodeFlags }: Options): AsyncGenerator<Line> {
  yield* growthLines(await withPods(Math.round(apps / 10), nodeFlags), await withPods(apps, nodeFlags));
}

export async function* scaling({ apps = FULL_SIZE, nodeFlags }: Options): AsyncGenerator<Line> {
  const [small, large] = [await plain(Math.round(apps / 10), nodeFlags), await plain(apps, nodeFlags)];
  yield* growthLines(small, large);
  if (apps !== FULL_SIZE) return;
  yield {
    measure: `Peak memory, ${figure(apps)} Applications`,
    ours: itemised(large.memory, ' MB'),
    ratio: total(large.memory) / MOST_MEGABYTES,
    target: `under ${MOST_MEGABYTES} MB`,
    met: total(large.memory) < MOST_MEGABYTES,
  };
}
