import { sleep } from '../../scripts/rig/wait.ts';
import { indicesBelow, isDegraded, syncOf, WARM_UP_COMPARISONS } from '../fleet.ts';
import type { Options } from '../options.ts';
import { startBare } from '../products/bare.ts';
import { startDriftbell } from '../products/driftbell.ts';
import { startReplay } from '../replay/start.ts';
import { figure, type Line } from '../report.ts';
import { timed } from '../until.ts';
import { cpuPerEvent, cpuSeconds, total } from '../usage.ts';

const PASSES = 4;
/** A worker reads quiet changes at its next sweep, and that is part of their cost. */
export const SWEEP_MS = 2500;

export function issuesInFleet(apps: number): number {
  return indicesBelow(apps).reduce((sum, app) => sum + Number(isDegraded(app)) + Number(syncOf(app) !== 'Synced'), 0);
}

export async function* reconciledEvents({ apps = 10_000, nodeFlags }: Options): AsyncGenerator<Line> {
  const events = apps * PASSES;
  const replay = await startReplay(apps);
  const server = { 'replay server': replay.pid };

  const bare = await startBare(replay.kubeconfig);
  await replay.publish({ passes: WARM_UP_COMPARISONS });
  await bare.untilPass(WARM_UP_COMPARISONS);
  const before = cpuSeconds({ ...bare.processes, ...server });
  const bareMs = await timed(() =>
    replay.publish({ passes: PASSES }).then(() => bare.untilPass(WARM_UP_COMPARISONS + PASSES)),
  );
  const [bareCpu, serverCpu] = [cpuSeconds(bare.processes, before), cpuSeconds(server, before)];
  await bare.stop();

  const driftbell = await startDriftbell({ label: 'reconciled', kubeconfig: replay.kubeconfig, nodeFlags });
  await driftbell.untilIssues(issuesInFleet(apps));
  await driftbell.untilStored(await replay.publish({ passes: WARM_UP_COMPARISONS }));
  await sleep(SWEEP_MS);
  const warm = cpuSeconds(driftbell.processes);
  const ms = await timed(() => replay.publish({ passes: PASSES }).then(driftbell.untilStored));
  await sleep(SWEEP_MS);
  const cpu = cpuSeconds(driftbell.processes, warm);
  await driftbell.stop();
  await replay.expectLists(2);

  yield {
    measure: `Events that only move \`reconciledAt\`, ${figure(apps)} Applications`,
    ours: `${figure((events / ms) * 1000)}/s`,
    beside: `bare watcher ${figure((events / bareMs) * 1000)}/s`,
    ratio: bareMs / ms,
    target: 'at least 1',
    met: bareMs / ms >= 1,
  };
  yield {
    measure: '… CPU for each',
    ours: cpuPerEvent(cpu, events),
    beside: `bare watcher ${cpuPerEvent(bareCpu, events)}; replay server ${cpuPerEvent(serverCpu, events)}`,
    ratio: total(cpu) / total(bareCpu),
  };
}
