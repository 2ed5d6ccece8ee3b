import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { startControlPlane, type User } from '../../scripts/rig/control-plane.ts';
import type { KubeClient } from '../../scripts/rig/kube-client.ts';
import { appProject, argocdConfigMap, argocdSecret } from '../../scripts/rig/manifests.ts';
import { flags } from '../../scripts/rig/process.ts';
import { scratchFolder } from '../../scripts/rig/scratch.ts';
import { COMPARED_EVERY_MS, indicesBelow, mixedApplication, NAMESPACE, PROJECTS } from '../fleet.ts';
import { CHANNELS } from '../slack.ts';
import { startTypeScript } from '../typescript-process.ts';
import { waveOf } from './waves.ts';

const LOADERS = 4;
const USERS = { driftbell: 'alice', others: 'bob' } satisfies Record<string, User>;

export type ApiRequest = { verb: string; code: number; at: number };

export type Cluster = {
  api: KubeClient;
  /** Both may write, so that a write by Driftbell would be made and seen. */
  kubeconfigs: Record<keyof typeof USERS, string>;
  /** Every Application starts in sync, so that no product begins with a backlog of posts. */
  growTo: (apps: number) => Promise<void>;
  /** The function that it returns stops the churn, and gives the writes a second that it reached. */
  startChurn: () => () => Promise<number>;
  /** From the API server's audit log. */
  requestsOfDriftbell: () => ApiRequest[];
};

function auditFlags(home: string): string[] {
  const rules = [{ level: 'Metadata', users: [USERS.driftbell], omitStages: ['RequestReceived'] }];
  writeFileSync(join(home, 'audit.json'), JSON.stringify({ apiVersion: 'audit.k8s.io/v1', kind: 'Policy', rules }));
  return flags({ 'audit-policy-file': join(home, 'audit.json'), 'audit-log-path': join(home, 'audit.log') });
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
    startChurn() {
      const from = performance.now();
      const args = [plane.kubeconfig, size, COMPARED_EVERY_MS];
      const churn = startTypeScript(new URL('churn.ts', import.meta.url), args, home);
      return async () => {
        if (!churn.running()) throw new Error(`The churn ended early:\n${churn.stderr()}`);
        await churn.close();
        return (churn.stdout().length / (performance.now() - from)) * 1000;
      };
    },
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
