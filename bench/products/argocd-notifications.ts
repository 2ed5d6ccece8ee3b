import { once } from 'node:events';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { freePort } from '../../scripts/rig/ports.ts';
import { flags, startProcess } from '../../scripts/rig/process.ts';
import { scratchFolder } from '../../scripts/rig/scratch.ts';
import type { FakeSlack } from '../../test/support/fake-slack.ts';
import type { Cluster } from '../cluster/start.ts';
import { NAMESPACE } from '../fleet.ts';
import { CHANNELS } from '../slack.ts';
import { timed, until } from '../until.ts';
import { peerPrefix } from './peers.ts';
import type { Product } from './product.ts';

function settings({ token, apiUrl }: FakeSlack): Record<string, string> {
  return {
    'service.slack': stringify({ token, apiURL: apiUrl }),
    'template.drift': stringify({ message: '{{.app.metadata.name}} is out of sync' }),
    'trigger.on-drift': stringify([{ when: "app.status.sync.status == 'OutOfSync'", send: ['drift'] }]),
    subscriptions: stringify(
      CHANNELS.map((id) => ({ recipients: [`slack:${id}`], triggers: ['on-drift'], selector: `channel=${id}` })),
    ),
  };
}

export async function startNotifications(version: string, cluster: Cluster, slack: FakeSlack): Promise<Product> {
  const named = (name: string) => ({ apiVersion: 'v1', metadata: { name, namespace: NAMESPACE } });
  await cluster.api.apply({ ...named('argocd-notifications-cm'), kind: 'ConfigMap', data: settings(slack) });
  await cluster.api.apply({ ...named('argocd-notifications-secret'), kind: 'Secret' });
  // The template never asks the repo server for anything, but its address must be one of ours.
  const repoPort = await freePort();
  const repoServer = createServer((socket) => socket.destroy());
  await once(repoServer.listen(repoPort, '127.0.0.1'), 'listening');

  const kubeconfig = cluster.kubeconfigs.others;
  const args = flags({
    kubeconfig,
    namespace: NAMESPACE,
    'argocd-repo-server': `127.0.0.1:${repoPort}`,
    'argocd-repo-server-plaintext': true,
    'metrics-port': await freePort(),
    'processors-count': 4,
    loglevel: 'warn',
  });
  const child = startProcess(join(peerPrefix(`argocd-${version}`), 'bin/argocd'), args, {
    home: scratchFolder('notifications'),
    env: { KUBECONFIG: kubeconfig, ARGOCD_BINARY_NAME: 'argocd-notifications' },
  });
  return {
    readyMs: await timed(() => until('it has listed', [child], () => child.stderr().includes('Controller is running'))),
    processes: { 'argocd-notifications': child.pid },
    async stop() {
      await child.close();
      repoServer.close();
    },
  };
}
