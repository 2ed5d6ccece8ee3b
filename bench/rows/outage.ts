import { sleep } from '../../scripts/rig/wait.ts';
import { issueKey, type Issue } from '../../src/model/issue.ts';
import { storedIssue } from '../../src/store/encoding.ts';
import { ISSUES_TABLE, keys } from '../../src/store/keys.ts';
import { allPosted, delayAt, delaysAt, type Delay } from '../delays.ts';
import { indicesBelow, NAMESPACE } from '../fleet.ts';
import type { Options } from '../options.ts';
import type { Driftbell } from '../products/driftbell.ts';
import { startPrometheus } from '../products/prometheus.ts';
import { clusterName, MONOLITH, monolithName, soundApps, type App, type Shape } from '../realistic/fleet.ts';
import { timeCriticals } from '../realistic/probes.ts';
import { startFleet, watchFleet, type Fleet } from '../realistic/start.ts';
import { POD_PROBLEM } from '../realistic/workloads.ts';
import { duration, figure, percentile, type Line } from '../report.ts';
import { CHANNELS, startSlack } from '../slack.ts';
import { timed } from '../until.ts';
import { cpuSeconds, itemised } from '../usage.ts';
import { startRecipient, type Recipient } from '../webhooks.ts';

/** One outage is over too soon for a p99, so this many namespaces fail in turn. */
const OUTAGES = 3;
const CRITICALS = { everyMs: 50, warmUps: 20, leastEach: 100 };
/** In each cluster, for each Application of an outage. At full size that leaves 20 s of criticals for each outage. */
const OTHER_APPS = 1.4;
const TARGET_MS = 500;
const LOOK_EVERY_MS = 500;
const SHARES = { median: 0.5, p99: 0.99, worst: 1 };
/** A message names three pods, and counts the rest. */
const CAUSE = new RegExp(`${POD_PROBLEM} in pods .* and ${MONOLITH.podsEach - 3} more`);

/** Until each has an open issue that counts every one of its pods. */
function untilExplained(driftbell: Driftbell, apps: App[]): Promise<void> {
  async function unexplained(some: App[]): Promise<(Issue | undefined)[]> {
    const subject = { cluster: clusterName(0), kind: 'Application', namespace: NAMESPACE } as const;
    const fields = some.map(({ name }) => issueKey('health', { ...subject, name }));
    const issues = (await driftbell.redis.hmget(keys.table(ISSUES_TABLE), ...fields)).map((json) =>
      storedIssue.decode(json),
    );
    return issues.filter((issue) => issue?.state !== 'open' || !CAUSE.test(issue.description.why ?? ''));
  }
  async function look(): Promise<boolean> {
    await sleep(LOOK_EVERY_MS);
    // Reading them all each time would add to the delays.
    return (await unexplained(apps.slice(-1))).length === 0 && (await unexplained(apps)).length === 0;
  }
  async function seen(): Promise<string> {
    const left = await unexplained(apps);
    const first = left[0] ? `is ${left[0].state} and says "${left[0].description.why}"` : 'has no issue';
    return `${left.length} are not, and the first ${first}`;
  }
  return driftbell.until('every failure is an issue that names its pods', look, seen);
}

/** The criticals are in the cluster that has the outage, so their events come down the same watches. */
async function timeOutages(fleet: Fleet, recipient: Recipient, untilOver: (apps: App[]) => Promise<unknown>) {
  const { everyMs, warmUps, leastEach } = CRITICALS;
  const spare = soundApps(fleet.apps).filter(({ cluster }) => cluster === 0);
  await fleet.keepComparing();
  await timeCriticals(fleet, recipient, spare.splice(0, warmUps), everyMs);
  const mostEach = Math.floor(spare.length / OUTAGES);
  const delays: Delay[] = [];
  const laterDelays: Delay[] = [];
  const lastedMs: number[] = [];
  for (const outage of indicesBelow(OUTAGES)) {
    const apps = fleet.apps.filter(({ namespace }) => namespace === monolithName(outage));
    let isOver = false;
    const lasted = timed(() => fleet.fail(apps).then(() => untilOver(apps)));
    const [during] = await Promise.all([
      timeCriticals(fleet, recipient, spare.splice(0, mostEach), everyMs, () => !isOver),
      Promise.all([lasted, sleep(leastEach * everyMs)]).finally(() => (isOver = true)),
    ]);
    delays.push(...during);
    // The first stands right behind the outage's Applications in their watch, so its alert shows that they have been read.
    laterDelays.push(...during.slice(Math.min(during.length - 1, Math.ceil(during[0]!.ms / everyMs))));
    lastedMs.push(await lasted);
  }
  return { delays, laterDelays, lastedMs };
}

async function withDriftbell(shape: Shape, nodeFlags: string[]) {
  const [fleet, recipient, slack] = await Promise.all([startFleet(shape), startRecipient(), startSlack()]);
  const config = {
    slack: { token: slack.token, apiUrl: slack.apiUrl },
    teams: { [MONOLITH.team]: { chat: { slack: { channel: CHANNELS[0] } } } },
  };
  const driftbell = await watchFleet(fleet, { label: 'outage', nodeFlags, recipient, config });
  // A lease names another holder each time that it is taken.
  const holders = () =>
    Promise.all(indicesBelow(shape.clusters).map((n) => driftbell.redis.hget(keys.lease(clusterName(n)), 'holder')));
  const [first, listed, before] = [await holders(), await fleet.counts(), cpuSeconds(driftbell.processes)];
  if (first.includes(null)) throw new Error('A cluster has no lease before the outage');
  const times = await timeOutages(fleet, recipient, (apps) => untilExplained(driftbell, apps));
  const cpu = cpuSeconds(driftbell.processes, before);
  const lost = (await holders()).filter((holder, cluster) => holder !== first[cluster]).length;
  const relists = (await fleet.counts()).lists - listed.lists;
  if (slack.callsTo('chat.postMessage').length === 0) throw new Error('The outage was not posted to Slack');
  await driftbell.stop();
  await Promise.all([slack.stop(), fleet.close()]);
  return { ...times, cpu, lost, relists };
}

async function withPrometheus(shape: Shape): Promise<Delay[]> {
  const [fleet, recipient] = await Promise.all([startFleet(shape), startRecipient()]);
  const prometheus = await startPrometheus(fleet.kubeconfig, { failures: { url: recipient.url, groupBy: 'team' } });
  const { delays } = await timeOutages(fleet, recipient, (apps) => recipient.untilTold(apps));
  await Promise.all([prometheus.stop(), fleet.close()]);
  return delays;
}

export async function* outage({ apps = 1000, nodeFlags, peers }: Options): AsyncGenerator<Line> {
  const shape = {
    clusters: 3,
    appsEach: Math.round(apps * OTHER_APPS),
    monoliths: indicesBelow(OUTAGES).map(() => apps),
  };
  const { delays, laterDelays, lastedMs, cpu, lost, relists } = await withDriftbell(shape, nodeFlags);
  const p99 = delayAt(delays, 0.99).ms;
  yield {
    measure: `An unrelated critical, while ${figure(apps)} Applications and ${figure(apps * MONOLITH.podsEach)} pods fail in one namespace`,
    ours: `${delaysAt(delays, SHARES)}, of ${delays.length}`,
    ratio: p99 / TARGET_MS,
    target: `p99 under ${TARGET_MS} ms`,
    met: allPosted(delays) && p99 < TARGET_MS,
  };
  yield {
    measure: '… one that comes after the first of them has been told, while the pods are still being read',
    ours: `${delaysAt(laterDelays, SHARES)}, of ${laterDelays.length}`,
  };
  yield {
    measure: '… leases',
    ours: `${lost} lost, ${relists} lists since ready`,
    target: 'never lost',
    met: lost === 0 && relists === 0,
  };
  yield {
    measure: '… until every failure is an issue that names its pods',
    ours: `median ${duration(percentile(lastedMs, 0.5))}; CPU for each outage ${itemised(cpu, ' s', 1 / OUTAGES)}`,
  };
  if (!peers) return;
  const theirs = await withPrometheus(shape);
  yield {
    measure: '… beside a peer that reads no pods',
    ours: `p99 ${delayAt(delays, 0.99).text}`,
    beside: `Prometheus with Alertmanager ${delaysAt(theirs, SHARES)}`,
    ratio: p99 / delayAt(theirs, 0.99).ms,
  };
}
