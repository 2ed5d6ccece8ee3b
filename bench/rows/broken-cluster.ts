import { sleep } from '../../scripts/rig/wait.ts';
import { allPosted, delayAt, delaysAt } from '../delays.ts';
import type { Options } from '../options.ts';
import { clusterName, soundApps } from '../realistic/fleet.ts';
import { timeCriticals } from '../realistic/probes.ts';
import { startFleet, watchFleet } from '../realistic/start.ts';
import type { Fault } from '../replay/api.ts';
import { figure, type Line } from '../report.ts';
import { coreShare, itemised, total } from '../usage.ts';
import { startRecipient } from '../webhooks.ts';

const CLUSTERS = { most: 40, leastAppsEach: 50 };
const BROKEN = 0;
/** A phase of `most` lasts 30 s, which is one round of every watch. A small fleet has fewer to spare. */
const CRITICALS = { most: 100, shareOfFleet: 0.1, everyMs: 300, warmUps: 40 };
const SETTLE_MS = 5000;
const TARGET = 1.2;
const FAULTS: [Fault, string][] = [
  ['watches', 'to watches'],
  ['everything', 'to everything'],
];
const SHARES = { median: 0.5, p95: 0.95, worst: 1 };

export async function* brokenCluster({ apps = CLUSTERS.most * 500, nodeFlags }: Options): AsyncGenerator<Line> {
  const clusters = Math.min(CLUSTERS.most, Math.floor(apps / CLUSTERS.leastAppsEach));
  const appsEach = Math.round(apps / clusters);
  const [fleet, recipient] = await Promise.all([startFleet({ clusters, appsEach }), startRecipient()]);
  const driftbell = await watchFleet(fleet, { label: 'broken-cluster', nodeFlags, recipient });
  const spare = soundApps(fleet.apps).filter(({ cluster }) => cluster !== BROKEN);
  const count = Math.min(CRITICALS.most, Math.round(fleet.apps.length * CRITICALS.shareOfFleet));
  await fleet.keepComparing();
  await timeCriticals(fleet, recipient, spare.splice(0, CRITICALS.warmUps), SETTLE_MS / CRITICALS.warmUps);

  async function phase() {
    const used = coreShare(driftbell.processes);
    const delays = await timeCriticals(fleet, recipient, spare.splice(0, count), CRITICALS.everyMs);
    return { delays, cpu: used() };
  }

  await sleep(SETTLE_MS);
  const calm = await phase();
  for (const [fault, words] of FAULTS) {
    const before = await fleet.counts();
    await fleet.breakCluster(BROKEN, fault);
    const { delays, cpu } = await phase();
    const refused = (await fleet.counts()).refused - before.refused;
    if (refused === 0 || !driftbell.log().match(new RegExp(`"${clusterName(BROKEN)}".*"blind"`))) {
      throw new Error('Driftbell did not notice the broken cluster');
    }
    const ratio = total(cpu) / total(calm.cpu);
    yield {
      measure: `One of ${clusters} clusters of ${figure(appsEach)} Applications answers 500 ${words}, share of a core`,
      ours: `${itemised(cpu, '%')}, with ${refused} requests refused`,
      beside: `calm ${itemised(calm.cpu, '%')}`,
      ratio,
      target: `at most ${TARGET}`,
      met: ratio <= TARGET,
    };
    const later = Math.max(
      ...[SHARES.median, SHARES.p95].map((share) => delayAt(delays, share).ms / delayAt(calm.delays, share).ms),
    );
    yield {
      measure: '… a critical in another cluster',
      ours: delaysAt(delays, SHARES),
      beside: `calm ${delaysAt(calm.delays, SHARES)}`,
      ratio: later,
      target: `median and p95 at most ${TARGET}`,
      met: allPosted(delays) && later <= TARGET,
    };
  }
  await driftbell.stop();
}
