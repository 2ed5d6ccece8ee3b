import { sleep } from '../../scripts/rig/wait.ts';
import { delaysAt } from '../delays.ts';
import { COMPARED_EVERY_MS } from '../fleet.ts';
import type { Options } from '../options.ts';
import { soundApps } from '../realistic/fleet.ts';
import { timeCriticals } from '../realistic/probes.ts';
import { startFleet, watchFleet } from '../realistic/start.ts';
import { duration, figure, type Line } from '../report.ts';
import { coreShare, itemised, peakMegabytes, total } from '../usage.ts';
import { startRecipient } from '../webhooks.ts';

const APPS_EACH = 20;
const SETTLE_MS = 10_000;
/** One round of every watch. */
const QUIET_MS = 30_000;
const CRITICALS = { count: 20, everyMs: 100 };
const MOST = { percent: 20, megabytes: 1000 };

export async function* quietClusters({ apps = 500 * APPS_EACH, nodeFlags }: Options): AsyncGenerator<Line> {
  const clusters = Math.round(apps / APPS_EACH);
  const [fleet, recipient] = await Promise.all([startFleet({ clusters, appsEach: APPS_EACH }), startRecipient()]);
  const driftbell = await watchFleet(fleet, { label: 'clusters', nodeFlags, recipient });
  await fleet.keepComparing();
  await sleep(SETTLE_MS);
  const listed = await fleet.counts();
  const used = coreShare(driftbell.processes);
  await sleep(QUIET_MS);
  const [cpu, memory] = [used(), peakMegabytes(driftbell.processes)];
  const relists = (await fleet.counts()).lists - listed.lists;
  const delays = await timeCriticals(
    fleet,
    recipient,
    soundApps(fleet.apps).slice(0, CRITICALS.count),
    CRITICALS.everyMs,
  );
  await driftbell.stop();

  const rate = (fleet.apps.length / COMPARED_EVERY_MS) * 1000;
  yield {
    measure: `${figure(clusters)} quiet clusters of ${APPS_EACH} Applications, with ${figure(rate)} comparisons/s, share of a core`,
    ours: itemised(cpu, '%') + (relists > 0 ? `, with ${relists} lists` : ''),
    ratio: total(cpu) / MOST.percent,
    target: `under ${MOST.percent}%`,
    met: total(cpu) < MOST.percent && relists === 0,
  };
  yield {
    measure: '… peak memory',
    ours: itemised(memory, ' MB'),
    ratio: total(memory) / MOST.megabytes,
    target: `under ${figure(MOST.megabytes)} MB`,
    met: total(memory) < MOST.megabytes,
  };
  yield {
    measure: '… the start, and a critical afterwards',
    ours: `${duration(driftbell.readyMs)}, ${listed.lists - clusters} listed again; ${delaysAt(delays, { median: 0.5, worst: 1 })}`,
  };
}
