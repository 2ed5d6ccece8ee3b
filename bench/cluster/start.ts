import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { startControlPlane, type User } from '../../scripts/rig/control-plane.ts';
import type { KubeClient } from '../../scripts/rig/kube-client.ts';
import { appProject, argocdConfigMap, argocdSecret } from '../../scripts/rig/manifests.ts';
import { flags } from '../../scripts/rig/process.ts';
import { scratchFolder } from '../../scripts/rig/scratch.ts';
import {
  CHURN_WRITERS,
  COMPARED_EVERY_MS,
  indicesBelow,
  mixedApplication,
  NAMESPACE,
  PROJECTS,
  WARM_UP_COMPARISONS,
} from '../fleet.ts';
import { CHANNELS } from '../slack.ts';
import { startTypeScript } from '../typescript-process.ts';
import { until } from '../until.ts';
import { waveOf } from './waves.ts';

const LOADERS = 4;
/** Warming up the whole fleet would take six minutes for each product. */
const SAMPLE_SHARE = 1 / 20;
const USERS = { driftbell: 'alice', others: 'bob' } satisfies Record<string, User>;

export type ApiRequest = { verb: string; code: number; at: number };

export type Churn = {
  /** Meanwhile the writes go, at the same rate, to a sample of the fleet that has had its warm-up. */
  whenWarm: <Result>(measure: () => Promise<Result>) => Promise<Result>;
  /** Gives the writes a second that it reached. */
  stop: () => Promise<number>;
};

export type Cluster = {
  api: KubeClient;
  /** Both may write, so that a write by Driftbell would be made and seen. */
  kubeconfigs: Record<keyof typeof USERS, string>;
  /** Every Application starts in sync, so that no product begins with a backlog of posts. */
  growTo: (apps: number) => Promise<void>;
  startChurn: () => Churn;
  /** From the API server's audit log. */
  requestsOfDriftbell: () => ApiRequest[];
};

function auditFlags(home: string): string[] {
  const rules = [{ level: 'Metadata', users: [USERS.driftbell], omitStages: ['RequestReceived'] }];
  writeFileSync(join(home, 'audit.json'), JSON.stringify({ apiVersion: 'audit.k8s.io/v1', kind: 'Policy', rules }));
  return flags({ 'audit-policy-file': join(home, 'audit.json'), 'audit-log-path': join(home, 'audit.log') });
}

function startChurn(kubeconfig: string, apps: number, home: string): Churn {
  const from = performance.now();
  const sample = Math.ceil(apps * SAMPLE_SHARE);
  const churn = startTypeScript(
    new URL('churn.ts', import.meta.url),
    [kubeconfig, apps, COMPARED_EVERY_MS, sample],
    home,
  );
  const writes = (): number => churn.stdout().length;
  const untilWrites = (count: number): Promise<void> =>
    until(
      `the churn has made ${count} writes`,
      [churn],
      () => writes() >= count,
      () => `it has made ${writes()}`,
    );
  return {
    async whenWarm(measure) {
      // Before it listens for the signal, that would end it.
      await untilWrites(1);
      churn.signal('SIGUSR2');
      await untilWrites(writes() + CHURN_WRITERS + WARM_UP_COMPARISONS * sample);
      return measure().finally(() => churn.signal('SIGUSR2'));
    },
    async stop() {
      if (!churn.running()) throw new Error(`The churn ended early:\n${churn.stderr()}`);
      await churn.close();
      return (writes() / (performance.now() - from)) * 1000;
    },
  };
}

/** A real API server and etcd, with what Argo CD's install would have put there. No controller runs. */
export async function startCluster(): Promise<Cluster> {
  const home = scratchFolder('load');
  const plane = await startControlPlane({ apiServerFlags: auditFlags(home) });
  const { api } = plane;
  await api.apply(argocdConfigMap({ 'timeout.reconciliation': '120s' }));
  await api.apply(argocdSecret('unused'));
  for (const team of indicesBelow(PROJECTS)) await api.create(appProject(`team-${team}`));
  const users = Object.values(USERS).map((user) => `--user=${user}`);
  await plane.kubectl('create', 'clusterrolebinding', 'bench', '--clusterrole=cluster-admin', ...users);

  function kubeconfigOf(user: User): string {
    const file = plane.writeKubeconfig({ user });
    const config = JSON.parse(readFileSync(file, 'utf8'));
    // argocd-notifications 3.1 takes its namespace from here alone.
    config.contexts[0].context.namespace = NAMESPACE;
    writeFileSync(file, JSON.stringify(config));
    return file;
  }

  let size = 0;
  async function load(apps: number): Promise<void> {
    while (size < apps) {
      const index = size++;
      const app = mixedApplication(index, Date.now(), 'Synced');
      Object.assign(app.metadata.labels, { channel: CHANNELS[index % CHANNELS.length], wave: waveOf(index) });
      await api.create(app);
    }
  }

  return {
    api,
    kubeconfigs: { driftbell: kubeconfigOf(USERS.driftbell), others: kubeconfigOf(USERS.others) },
    async growTo(apps) {
      await Promise.all(indicesBelow(LOADERS).map(() => load(apps)));
    },
    startChurn: () => startChurn(plane.kubeconfig, size, home),
    requestsOfDriftbell: () =>
      (readFileSync(join(home, 'audit.log'), 'utf8').match(/.+(?=\n)/g) ?? [])
        .map((line) => JSON.parse(line))
        // A watch is logged when it starts and when it ends.
        .filter(({ verb, stage }) => verb !== 'watch' || stage === 'ResponseStarted')
        .map(({ verb, responseStatus, requestReceivedTimestamp }) => ({
          verb,
          code: responseStatus.code,
          at: Date.parse(requestReceivedTimestamp),
        })),
  };
}
