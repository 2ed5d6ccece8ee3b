import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { programFor } from '../../scripts/rig/alertmanager.ts';
import { freePort } from '../../scripts/rig/ports.ts';
import { flags, startProcess } from '../../scripts/rig/process.ts';
import { scratchFolder } from '../../scripts/rig/scratch.ts';
import { answersOk } from '../../scripts/rig/server.ts';
import type { FakeSlack } from '../../test/support/fake-slack.ts';
import { timed, until } from '../until.ts';
import { startBare } from './bare.ts';
import { peerPrefix } from './peers.ts';
import type { Product } from './product.ts';

/** Drift goes to `slack`, and Degraded Applications to a webhook: those of one `wave`, or else all. */
type Alerts = { slack?: FakeSlack; failures?: { url: string; wave?: string; groupBy: 'channel' | 'team' } };

function rules({ slack, failures }: Alerts): object {
  const drift = slack && { alert: 'OutOfSync', expr: 'argocd_app_info{sync_status="OutOfSync"} == 1' };
  const degraded = failures && {
    alert: 'Degraded',
    expr: `argocd_app_info{health_status="Degraded",wave="${failures.wave ?? ''}"} == 1`,
  };
  return { groups: [{ name: 'argocd', rules: [drift, degraded].filter(Boolean) }] };
}

function prometheusConfig(exporter: string, alertmanager: string): object {
  return {
    global: { scrape_interval: '1s', evaluation_interval: '1s' },
    rule_files: ['rules.yaml'],
    scrape_configs: [{ job_name: 'argocd', static_configs: [{ targets: [exporter] }] }],
    alerting: { alertmanagers: [{ static_configs: [{ targets: [alertmanager] }] }] },
  };
}

function slackConfig({ token, apiUrl }: FakeSlack): object {
  return {
    api_url: `${apiUrl}chat.postMessage`,
    http_config: { authorization: { credentials: token } },
    channel: '{{ .CommonLabels.channel }}',
    text: '{{ .CommonLabels.name }} is out of sync',
  };
}

function alertmanagerConfig({ slack, failures }: Alerts): object {
  const grouped = failures && {
    matchers: ['alertname=Degraded'],
    receiver: 'webhook',
    group_by: [failures.groupBy],
    group_interval: '1s',
  };
  return {
    route: { receiver: 'slack', group_by: ['name'], group_wait: '0s', routes: grouped ? [grouped] : [] },
    receivers: [
      { name: 'slack', slack_configs: slack ? [slackConfig(slack)] : [] },
      { name: 'webhook', webhook_configs: failures ? [{ url: failures.url }] : [] },
    ],
  };
}

/** The exporter stands for Argo CD's controller, which runs anyway, so it is not among the processes. */
export async function startPrometheus(kubeconfig: string, alerts: Alerts): Promise<Product> {
  const home = scratchFolder('prometheus');
  const exporterPort = await freePort();
  const exporter = await startBare(kubeconfig, { 'metrics-port': exporterPort });
  const [prometheusAt, alertmanagerAt] = [`127.0.0.1:${await freePort()}`, `127.0.0.1:${await freePort()}`];
  const files = {
    'rules.yaml': rules(alerts),
    'prometheus.yaml': prometheusConfig(`127.0.0.1:${exporterPort}`, alertmanagerAt),
    'alertmanager.yaml': alertmanagerConfig(alerts),
  };
  for (const [name, content] of Object.entries(files)) writeFileSync(join(home, name), stringify(content));

  const alertmanager = startProcess(
    programFor(home),
    flags({
      'config.file': 'alertmanager.yaml',
      'storage.path': 'alerts',
      'web.listen-address': alertmanagerAt,
      'cluster.listen-address': '',
    }),
    { home },
  );
  const prometheus = startProcess(
    join(peerPrefix('prometheus'), 'usr/bin/prometheus'),
    flags({ 'config.file': 'prometheus.yaml', 'storage.tsdb.path': 'series', 'web.listen-address': prometheusAt }),
    { home },
  );
  const readyMs = await timed(async () => {
    for (const address of [alertmanagerAt, prometheusAt]) {
      const isReady = (): Promise<boolean> => answersOk(`http://${address}/-/ready`).catch(() => false);
      await until(`${address} is ready`, [alertmanager, prometheus], isReady);
    }
  });
  return {
    readyMs,
    processes: { Prometheus: prometheus.pid, Alertmanager: alertmanager.pid },
    async stop() {
      await Promise.all([prometheus.close(), alertmanager.close(), exporter.stop()]);
    },
  };
}
