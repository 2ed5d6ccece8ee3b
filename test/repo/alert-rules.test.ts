import { readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { parse } from 'yaml';
import { runToEnd } from '../../scripts/rig/process.ts';
import { removeScratch, scratchFolder } from '../../scripts/rig/scratch.ts';

const RULES = resolve('deploy/monitoring/alerts.yaml');
const home = scratchFolder('promtool');
afterAll(() => removeScratch(home));

async function promtool(...args: string[]) {
  const { code, stdout, stderr } = await runToEnd('promtool', args, { home });
  expect(code, stdout + stderr).toBe(0);
}

/** Twenty minutes of two replicas, of which `a` watches. */
const HEALTHY = {
  'up{instance="a"}': '1x20',
  'up{instance="b"}': '1x20',
  'driftbell_redis_up{instance="a"}': '1x20',
  'driftbell_redis_up{instance="b"}': '1x20',
  'driftbell_watcher_active{instance="a",cluster="prod"}': '1x20',
  'driftbell_watcher_active{instance="b",cluster="prod"}': '0x20',
  'driftbell_watch_age_seconds{instance="a",cluster="prod",kind="Pod"}': '29x20',
  'driftbell_queue_lag_seconds{instance="a",queue="evaluate"}': '0x20',
  'driftbell_jobs_total{instance="a",queue="evaluate",outcome="done"}': '0+30x20',
  'driftbell_jobs_total{instance="a",queue="evaluate",outcome="failed"}': '0+1x20',
  'driftbell_failing_receivers{instance="a"}': '0x20',
  'driftbell_deliveries_total{instance="a",channel="slack",outcome="permanent"}': '0x20',
  'driftbell_wedged_parts{instance="a"}': '0x20',
  'driftbell_stage_wedged{instance="a",stage="evaluate"}': '0x20',
  'driftbell_recoveries_total{instance="a"}': '0x20',
  'driftbell_clock_skew_seconds{instance="a"}': '0x20',
  'driftbell_config_last_reload_successful{instance="a"}': '1x20',
};

/** What differs from a healthy pair, and the only alert that may then fire. */
const CASES: [name: string, changes: Partial<typeof HEALTHY>, fires?: string][] = [
  ['all is well', {}],
  ['one replica is down', { 'up{instance="b"}': '0x20' }],
  ['one replica has no Redis', { 'driftbell_redis_up{instance="b"}': '0x20' }],
  ['a takeover', { 'driftbell_watcher_active{instance="a",cluster="prod"}': '1x9 0 0 1x9' }],
  ['a receiver failed once, and has nothing pending', { 'driftbell_failing_receivers{instance="a"}': '1x20' }],
  ['both are down', { 'up{instance="a"}': '0x20', 'up{instance="b"}': '0x20' }, 'DriftbellDown'],
  ['both are gone', { 'up{instance="a"}': '1 stale', 'up{instance="b"}': '1 stale' }, 'DriftbellDown'],
  [
    'Redis is down',
    {
      'driftbell_redis_up{instance="a"}': '0x20',
      'driftbell_redis_up{instance="b"}': '0x20',
      'driftbell_watcher_active{instance="a",cluster="prod"}': '0x20',
    },
    'DriftbellRedisDown',
  ],
  ['no one watches', { 'driftbell_watcher_active{instance="a",cluster="prod"}': '0x20' }, 'DriftbellNoWatcher'],
  [
    'a watch is blind',
    { 'driftbell_watch_age_seconds{instance="a",cluster="prod",kind="Pod"}': '0+60x20' },
    'DriftbellWatchStale',
  ],
  [
    'no worker runs',
    {
      'driftbell_queue_lag_seconds{instance="a",queue="evaluate"}': '0+60x20',
      'driftbell_stage_wedged{instance="a",stage="evaluate"}': '0 1x19',
    },
    'DriftbellQueueStuck',
  ],
  [
    'jobs fail',
    { 'driftbell_jobs_total{instance="a",queue="evaluate",outcome="done"}': '0x20' },
    'DriftbellJobsFailing',
  ],
  [
    'a receiver refuses',
    {
      'driftbell_failing_receivers{instance="a"}': '1x20',
      'driftbell_deliveries_total{instance="a",channel="slack",outcome="permanent"}': '0+1x20',
    },
    'DriftbellDeliveryFailing',
  ],
  [
    'a stage recovers once',
    {
      'driftbell_stage_wedged{instance="a",stage="evaluate"}': '0x5 1 0x13',
      'driftbell_recoveries_total{instance="a"}': '0x5 1x14',
    },
  ],
  [
    'a stage does not recover',
    {
      'driftbell_stage_wedged{instance="a",stage="evaluate"}': '1x20',
      'driftbell_recoveries_total{instance="a"}': '0+1x20',
    },
    'DriftbellStageWedged',
  ],
  ['it recovers again and again', { 'driftbell_recoveries_total{instance="a"}': '0+1x20' }, 'DriftbellKeepsRecovering'],
  ['a clock is an hour slow', { 'driftbell_clock_skew_seconds{instance="a"}': '-3600x20' }, 'DriftbellClockSkew'],
  ['a part is stuck', { 'driftbell_wedged_parts{instance="a"}': '1x20' }, 'DriftbellWedged'],
  [
    'a reload is refused',
    { 'driftbell_config_last_reload_successful{instance="a"}': '0x20' },
    'DriftbellReloadRefused',
  ],
];

test('promtool accepts the alert rules', () => promtool('check', 'rules', '--lint-fatal', RULES));

test('each fault fires its own alert and no other, and every alert has a fault', async () => {
  const tests = CASES.map(([name, changes, fires]) => ({
    name,
    interval: '1m',
    input_series: Object.entries({ ...HEALTHY, ...changes }).map(([series, values]) => ({
      series: series.replace('{', '{job="driftbell",'),
      values,
    })),
    promql_expr_test: [
      {
        expr: 'count by (alertname) (count_over_time(ALERTS{alertstate="firing"}[20m]))',
        eval_time: '20m',
        exp_samples: fires ? [{ labels: `{alertname="${fires}"}`, value: 1 }] : [],
      },
    ],
  }));
  writeFileSync(join(home, 'tests.yaml'), JSON.stringify({ rule_files: [RULES], tests }));
  await promtool('test', 'rules', 'tests.yaml');
  const alerts = parse(readFileSync(RULES, 'utf8')).groups[0].rules.map(({ alert }) => alert);
  expect(new Set(CASES.flatMap(([, , fires]) => fires ?? []))).toEqual(new Set(alerts));
});

test("the dashboard's queries are valid PromQL", async () => {
  const { panels } = JSON.parse(readFileSync('deploy/monitoring/dashboard.json', 'utf8'));
  const rules = panels
    .flatMap(({ targets }) => targets)
    .map(({ expr }, index) => ({ record: `query_${index}`, expr: expr.replaceAll('$__rate_interval', '5m') }));
  expect(rules).not.toEqual([]);
  writeFileSync(join(home, 'queries.yaml'), JSON.stringify({ groups: [{ name: 'dashboard', rules }] }));
  await promtool('check', 'rules', 'queries.yaml');
});
