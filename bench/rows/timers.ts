import { sleep } from '../../scripts/rig/wait.ts';
import { indicesBelow, isDegraded } from '../fleet.ts';
import type { Options } from '../options.ts';
import { startDriftbell } from '../products/driftbell.ts';
import { startReplay } from '../replay/start.ts';
import { duration, figure, percentile, type Line } from '../report.ts';
import { driftToSlack, startSlack } from '../slack.ts';

const SPREAD_MS = 10_000;
/** Longer than the spread, so that every event is in before the first timer is due. */
const TIMER_SECONDS = 13;
const MOST_LATE_MS = 250;

/** The log line follows the write to Redis, so it is later than the issue's own `openedAt`. */
function openings(log: string): Map<string, number> {
  const lines = log.match(/^\{.*"issue opened".*\}$/gm) ?? [];
  return new Map(lines.map((line) => JSON.parse(line)).map(({ key, time }) => [key, new Date(time).getTime()]));
}

export async function* timerLateness({ apps = 10_000, nodeFlags }: Options): AsyncGenerator<Line> {
  const degraded = indicesBelow(apps).filter(isDegraded).length;
  const replay = await startReplay(apps);
  await replay.publish({ sync: 'Synced' });
  const slack = await startSlack();
  const config = { rules: { OutOfSync: { for: `${TIMER_SECONDS}s` } }, ...driftToSlack(slack) };
  const driftbell = await startDriftbell({ label: 'timers', kubeconfig: replay.kubeconfig, nodeFlags, config });
  await driftbell.untilIssues(degraded);

  await driftbell.untilStored(await replay.publish({ sync: 'OutOfSync', overMs: SPREAD_MS }));
  // Looking while the timers fire would make them late.
  await sleep(TIMER_SECONDS * 1000 + 1000);
  let opened = new Map<string, number>();
  await driftbell.until('every issue is open', async () => {
    await sleep(1000);
    opened = openings(driftbell.log());
    return [...opened.keys()].filter((key) => key.includes('/drift/')).length === apps;
  });
  const issues = (await driftbell.issues()).filter(({ category }) => category === 'drift');
  await driftbell.stop();
  await slack.stop();
  await replay.expectLists(1);

  const dueTimes = issues.map(({ dueAt }) => dueAt);
  const spread = percentile(dueTimes, 1) - dueTimes.reduce((a, b) => Math.min(a, b));
  const late = issues.map(({ key, dueAt }) => opened.get(key)! - dueAt);
  const [median, p99, most] = [0.5, 0.99, 1].map((share) => percentile(late, share)) as [number, number, number];
  yield {
    measure: `Timer lateness, ${figure(apps)} due over ${duration(spread)}`,
    ours: `median ${duration(median)}, p99 ${duration(p99)}, worst ${duration(most)}`,
    ratio: p99 / MOST_LATE_MS,
    target: `p99 under ${MOST_LATE_MS} ms`,
    met: p99 < MOST_LATE_MS,
  };
}
