import { Counter, Gauge, Histogram, Registry } from 'prom-client';
import { channelsInUse } from '../config/channels.ts';
import { notCheckedBy, type Engine } from '../engine/engine.ts';
import { gapsAmong, SEVERITIES, type Severity } from '../model/issue.ts';
import { receiverNamed } from '../model/settings.ts';
import { declaredReason, reasonsOf } from '../rules/registry.ts';
import type { CounterName } from '../runtime/counters.ts';
import { EVALUATE } from '../store/queues.ts';
import type { Reply } from './http.ts';
import { STAGES, stuckAmong, stuckHere } from './stalls.ts';
import type { InstanceStatus } from './status.ts';

type Sample = [labels: string[], value: number];
type Description = { name: string; help: string; labelNames: string[] };

const DELAY_BUCKETS = [0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300, 1800];
const OUTCOMES = ['sent', 'throttled', 'transient', 'ambiguous', 'permanent'];

function described(name: string, help: string, ...labelNames: string[]): Description {
  return { name: `driftbell_${name}`, help, labelNames };
}

const COUNTERS: Record<CounterName, Description> = {
  updates: described('object_updates_total', 'Changes to cluster objects that the watcher stored.'),
  jobs: described('jobs_total', 'Jobs that this worker ran.', 'queue', 'outcome'),
  deliveries: described('deliveries_total', 'Attempts to post, edit or follow up.', 'channel', 'outcome'),
  heartbeats: described('heartbeats_total', 'Pings of the heartbeat URL.', 'outcome'),
  recoveries: described('recoveries_total', 'Times that this replica restarted its own watchers and workers.'),
  reloads: described('config_reloads_total', 'Reloads of the configuration.', 'outcome'),
};

function samplesOf(counts: Map<string, Record<Severity, number>>): Sample[] {
  return [...counts].flatMap(([name, bySeverity]) =>
    SEVERITIES.map((severity): Sample => [[name, severity], bySeverity[severity]]),
  );
}

/** One pass over the issues in memory. A worker with no recent evaluation reports no samples. */
function openIssues({ workers }: InstanceStatus): Sample[] {
  const engine = workers?.currentEngine();
  if (!engine) return [];
  const counts = new Map<string, Record<Severity, number>>();
  for (const reason of reasonsOf(engine.settings)) counts.set(reason, { info: 0, warning: 0, critical: 0 });
  for (const { state, reason, severity } of engine.issueIndex.byKey.values()) {
    // Text from a cluster must not make series.
    const bySeverity = counts.get(declaredReason(reason, engine.settings));
    if (state === 'open' && bySeverity) bySeverity[severity]++;
  }
  return samplesOf(counts);
}

/** A receiver that has left the configuration keeps its record for an hour, and is not counted. */
function failingReceivers(engine: Engine | undefined): number | undefined {
  if (!engine?.selfStatus) return undefined;
  return [...engine.selfStatus.receiverFailures.keys()].filter((name) => receiverNamed(engine.settings, name)).length;
}

/** Only configured teams make series. The issues of any other, or of none, count under a blank name. */
function openIssuesByTeam({ workers }: InstanceStatus): Sample[] {
  const engine = workers?.currentEngine();
  const teams = Object.keys(engine?.settings.teams ?? {});
  if (!engine || teams.length === 0) return [];
  const counts = new Map(['', ...teams].map((team) => [team, { info: 0, warning: 0, critical: 0 }]));
  for (const { state, severity, routingLabels } of engine.issueIndex.byKey.values()) {
    const bySeverity = counts.get(routingLabels.team ?? '') ?? counts.get('');
    if (state === 'open' && bySeverity) bySeverity[severity]++;
  }
  return samplesOf(counts);
}

/** A kind watched in several namespaces reports its oldest age. One that is absent or forbidden reports none. */
function watchAges({ watchers }: InstanceStatus): Sample[] {
  return watchers.flatMap((watcher) => {
    const ages = new Map<string, number>();
    for (const { kind, watch, lastEventAt = watch.since } of watcher.watches() ?? []) {
      if (watch.state === 'absent' || watch.state === 'forbidden') continue;
      // If lists succeed but watches keep failing, the age counts from the first failure and not from the last list.
      const provedAt = watch.state === 'live' ? lastEventAt : Math.min(lastEventAt, watch.since);
      ages.set(kind, Math.max(ages.get(kind) ?? 0, (Date.now() - provedAt) / 1000));
    }
    return [...ages].map(([kind, age]): Sample => [[watcher.cluster, kind], age]);
  });
}

const one = (value: number | boolean | undefined): Sample[] => (value === undefined ? [] : [[[], Number(value)]]);

const GAUGES: [Description, (instance: InstanceStatus) => Sample[]][] = [
  [
    described('open_issues', 'Open issues, covered ones too. Take the max over replicas.', 'reason', 'severity'),
    openIssues,
  ],
  [
    described('team_open_issues', 'Open issues by team. Take the max over replicas.', 'team', 'severity'),
    openIssuesByTeam,
  ],
  [
    described('failing_receivers', 'Receivers with a delivery that fails. Take the max over replicas.'),
    ({ workers }) => one(failingReceivers(workers?.currentEngine())),
  ],
  [
    described('not_checked', 'Objects and kinds that are not checked. Take the max over replicas.'),
    ({ workers }) => {
      const engine = workers?.currentEngine();
      return one(engine && gapsAmong(notCheckedBy(engine)).length);
    },
  ],
  [
    described('watcher_active', '1 on the replica that watches the cluster.', 'cluster'),
    ({ runtime, watchers }) =>
      runtime.config.clusters.map(({ name }) => [
        [name],
        Number(watchers.some((watcher) => watcher.cluster === name && watcher.watches())),
      ]),
  ],
  [described('watch_age_seconds', 'Time since the watch last proved itself alive.', 'cluster', 'kind'), watchAges],
  [
    described('queue_lag_seconds', 'How long the first job has waited. Take the max over replicas.', 'queue'),
    ({ health }) => [...health.lagMs].map(([queue, ms]) => [[queue], ms / 1000]),
  ],
  [described('redis_up', '1 if Redis takes writes from this replica.'), ({ health }) => one(health.isRedisUp)],
  [
    described('wedged_parts', 'Watches, workers and jobs that stand still. Above 0, /healthz fails.'),
    ({ health }) => one(stuckHere(health.stalls).length),
  ],
  [
    described('stage_wedged', '1 if the stage stands still, in this replica or another.', 'stage'),
    ({ health }) =>
      STAGES.map((name) => [[name], Number(stuckAmong(health.stalls).some(({ stage }) => stage === name))]),
  ],
  [
    described('clock_skew_seconds', "How far this machine's clock is ahead of the replicas' common time."),
    ({ health }) => one((health.clockSkewMs ?? 0) / 1000),
  ],
  [
    described('config_last_reload_successful', '0 while this replica runs an older configuration than its file holds.'),
    ({ health }) => one(!health.isReloadRefused),
  ],
  // prom-client's own process metrics sample the event loop a hundred times a second.
  [
    { name: 'process_resident_memory_bytes', help: 'Resident memory.', labelNames: [] },
    () => one(process.memoryUsage.rss()),
  ],
];

/** Returns the answer to a scrape. Nothing in it asks Redis or a cluster. */
export function createScraper(): (instance: InstanceStatus) => Promise<Reply> {
  const registry = new Registry();
  const registers = [registry];
  const gauges = GAUGES.map(([description, read]) => ({ gauge: new Gauge({ ...description, registers }), read }));
  const byName = new Map(Object.entries(COUNTERS).map(([key, each]) => [key, new Counter({ ...each, registers })]));
  const cpu = new Counter({ name: 'process_cpu_seconds_total', help: 'User and system CPU time.', registers });
  const delay = new Histogram({
    ...described('delivery_delay_seconds', 'From when an issue was due to its first message.', 'channel'),
    buckets: DELAY_BUCKETS,
    registers,
  });
  const zeroed = new Set<string>();

  function add(series: string, by: number): void {
    const [name = '', ...labels] = series.split(' ');
    byName
      .get(name)
      ?.labels(...labels)
      .inc(by);
  }

  /** `increase()` misses the first step of a series that did not start at zero. */
  function startAtZero({ runtime: { config }, workers }: InstanceStatus): void {
    for (const outcome of ['applied', 'refused']) add(`reloads ${outcome}`, 0);
    if (!workers) return;
    for (const outcome of ['sent', 'failed']) add(`heartbeats ${outcome}`, 0);
    for (const channel of channelsInUse(config)) {
      for (const outcome of OUTCOMES) add(`deliveries ${channel} ${outcome}`, 0);
      if (!zeroed.has(channel)) delay.zero({ channel });
      zeroed.add(channel);
    }
    for (const queue of [EVALUATE.queue, ...channelsInUse(config)]) {
      for (const outcome of ['done', 'failed']) add(`jobs ${queue} ${outcome}`, 0);
    }
  }

  return async (instance) => {
    const { health } = instance;
    const { counters } = instance.runtime;
    startAtZero(instance);
    for (const [series, by] of counters.counts) add(series, by);
    counters.counts.clear();
    for (const { channel, dueAt, deliveredAt } of counters.delays.splice(0)) {
      // A problem that is older than the store counts from the store's creation, as it could not be sent before.
      delay.observe({ channel }, Math.max(0, deliveredAt - Math.max(dueAt, health.epoch?.createdAt ?? 0)) / 1000);
    }
    for (const { gauge, read } of gauges) {
      gauge.reset();
      // Resetting a gauge with no labels sets it to zero, which is not the same as unknown.
      gauge.remove({});
      for (const [labels, value] of read(instance)) gauge.labels(...labels).set(value);
    }
    const { user, system } = process.cpuUsage();
    cpu.reset();
    cpu.inc((user + system) / 1e6);
    return { status: 200, type: registry.contentType, body: await registry.metrics() };
  };
}
