import { indicesBelow, isDegraded } from '../fleet.ts';
import type { Options } from '../options.ts';
import { startDriftbell, type Driftbell, type Setup } from '../products/driftbell.ts';
import { startReplay } from '../replay/start.ts';
import { figure, type Line } from '../report.ts';
import { driftToSlack, startSlack } from '../slack.ts';
import { timed } from '../until.ts';
import { cpuPerEvent, cpuSeconds } from '../usage.ts';
import { startWebhooks } from '../webhooks.ts';

const TARGET_RATE = 3000;
const AT_ONCE = { rules: { OutOfSync: { for: '0s' } }, resolveAfter: '0s' };

type Layout = { name: string; roles?: Setup['roles'] };
const ONE_PROCESS: Layout = { name: 'one process' };
const ONE_WORKER: Layout = { name: 'a watcher and one worker', roles: { watcher: 'watcher', worker: 'worker' } };
const TWO_WORKERS: Layout = {
  name: 'a watcher and two workers',
  roles: { watcher: 'watcher', 'worker A': 'worker', 'worker B': 'worker' },
};

/** Ten receivers, because each is sent one event at a time. */
function tenWebhooks(url: string): object {
  const digits = indicesBelow(10);
  return {
    receivers: Object.fromEntries(digits.map((n) => [`hook${n}`, { webhook: { url } }])),
    routes: digits.map((n) => ({ match: { category: 'drift', name: `*${n}` }, to: `hook${n}` })),
  };
}

export async function* issueEvents({ apps = 10_000, nodeFlags }: Options): AsyncGenerator<Line> {
  const degraded = indicesBelow(apps).filter(isDegraded).length;
  const replay = await startReplay(apps);
  let starts = 0;

  async function measure(
    label: string,
    { name, roles }: Layout,
    config: object,
    events: number,
    work: (driftbell: Driftbell) => Promise<void>,
  ) {
    await replay.publish({ sync: 'Synced' });
    const driftbell = await startDriftbell({
      label: `${label}-${name.replaceAll(' ', '-')}`,
      kubeconfig: replay.kubeconfig,
      nodeFlags,
      roles,
      config: { ...AT_ONCE, ...config },
    });
    await driftbell.untilIssues(degraded);
    const before = cpuSeconds(driftbell.processes);
    const rate = (events / (await timed(() => work(driftbell)))) * 1000;
    const cpu = cpuSeconds(driftbell.processes, before);
    await driftbell.stop();
    await replay.expectLists(++starts);
    return { rate, ours: `${figure(rate)}/s; CPU for each ${cpuPerEvent(cpu, events)}` };
  }

  for (const layout of [ONE_PROCESS, ONE_WORKER, TWO_WORKERS]) {
    const slack = await startSlack();
    // Each pass ends before the next, so that no two events are evaluated as one.
    const { rate, ours } = await measure('issues', layout, driftToSlack(slack), 2 * apps, async (driftbell) => {
      await replay.publish({ sync: 'OutOfSync' });
      await driftbell.untilIssues(degraded + apps);
      await replay.publish({ sync: 'Synced' });
      await driftbell.untilIssues(degraded);
    });
    await slack.stop();
    yield {
      measure: `Events that change an issue, ${figure(apps)} Applications, ${layout.name}`,
      ours,
      ratio: rate / TARGET_RATE,
      target: `${figure(TARGET_RATE)}/s`,
      met: rate >= TARGET_RATE,
    };
  }

  const { heard, url } = await startWebhooks();
  for (const layout of [ONE_WORKER, TWO_WORKERS]) {
    heard.clear();
    const { ours } = await measure('webhooks', layout, tenWebhooks(url), apps, async (driftbell) => {
      await replay.publish({ sync: 'OutOfSync' });
      await driftbell.until('every webhook has come', () => heard.size === apps);
    });
    yield { measure: `… each also delivered to a webhook, ${layout.name}`, ours };
  }
}
