import { join } from 'node:path';
import { stringify } from 'yaml';
import { launchNotifications } from '../../scripts/rig/notifications.ts';
import type { FakeSlack } from '../../test/support/fake-slack.ts';
import type { Cluster } from '../cluster/start.ts';
import type { Wave } from '../cluster/waves.ts';
import { NAMESPACE } from '../fleet.ts';
import { CHANNELS } from '../slack.ts';
import { timed, until } from '../until.ts';
import { peerPrefix } from './peers.ts';
import type { Product } from './product.ts';

function settings({ token, apiUrl }: FakeSlack, failures?: Wave): Record<string, string> {
  const drift = CHANNELS.map((id) => ({
    recipients: [`slack:${id}`],
    triggers: ['on-drift'],
    selector: `channel=${id}`,
  }));
  const degraded = failures
    ? [{ recipients: ['hook'], triggers: ['on-degraded'], selector: `wave=${failures.wave}` }]
    : [];
  return {
    'service.slack': stringify({ token, apiURL: apiUrl }),
    'template.drift': stringify({ message: '{{.app.metadata.name}} is out of sync' }),
    'trigger.on-drift': stringify([{ when: "app.status.sync.status == 'OutOfSync'", send: ['drift'] }]),
    ...(failures && {
      'service.webhook.hook': stringify({ url: failures.url }),
      'template.degraded': stringify({
        webhook: { hook: { method: 'POST', body: '{{.app.metadata.name}} is degraded' } },
      }),
      'trigger.on-degraded': stringify([{ when: "app.status.health.status == 'Degraded'", send: ['degraded'] }]),
    }),
    subscriptions: stringify([...drift, ...degraded]),
  };
}

export async function startNotifications(
  version: string,
  cluster: Cluster,
  slack: FakeSlack,
  failures?: Wave,
): Promise<Product> {
  const named = (name: string) => ({ apiVersion: 'v1', metadata: { name, namespace: NAMESPACE } });
  await cluster.api.apply({ ...named('argocd-notifications-cm'), kind: 'ConfigMap', data: settings(slack, failures) });
  await cluster.api.apply({ ...named('argocd-notifications-secret'), kind: 'Secret' });
  const binary = join(peerPrefix(`argocd-${version}`), 'bin/argocd');
  const { child, hasListed, close } = await launchNotifications(cluster.kubeconfigs.others, binary);
  return {
    readyMs: await timed(() => until('it has listed', [child], hasListed)),
    processes: { 'argocd-notifications': child.pid },
    stop: close,
  };
}
