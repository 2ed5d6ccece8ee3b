import { startDriftbell } from '../../scripts/rig/driftbell.ts';
import { startSentinelGroup } from '../../scripts/rig/sentinel.ts';
import { startControlPlane, startMailpit, startProxy } from '../support/cluster.ts';
import { startFakeSlack } from '../support/fake-slack.ts';
import { waitFor } from '../support/wait.ts';
import { startSmtpFront } from './smtp-front.ts';

export type World = Awaited<ReturnType<typeof startWorld>>;

export const NAMESPACE = 'argocd';
/** Each team has a project, a Slack channel and a mailbox. */
export const TEAMS = ['ant', 'bee', 'cat', 'dog', 'eel', 'fox', 'gnu', 'hen'];

export const channelOf = (team: string) => `C0${team.toUpperCase()}`;
export const mailboxOf = (team: string) => `${team}@example.com`;

const RBAC = 'rbac.authorization.k8s.io';

/** Three replicas of the built program, and all that they talk to. `own` is given each thing that must be closed. */
export async function startWorld(own: (close: () => Promise<void>) => void) {
  async function owned<Thing extends { close(): Promise<void> }>(starting: Promise<Thing>) {
    const thing = await starting;
    own(() => thing.close());
    return thing;
  }

  const [cluster, redis, mailpit, slack] = await Promise.all([
    owned(startControlPlane()),
    owned(startSentinelGroup()),
    owned(startMailpit()),
    startFakeSlack(),
  ]);
  own(() => slack.stop());
  const apiProxy = await owned(startProxy(cluster.port));
  const smtp = await owned(startSmtpFront(mailpit.smtpPort));

  const metadata = { name: 'soak' };
  const allow = (verbs: string[]) =>
    cluster.api.apply({
      apiVersion: `${RBAC}/v1`,
      kind: 'ClusterRole',
      metadata,
      rules: [{ apiGroups: ['*'], resources: ['*'], verbs }],
    });
  const mayWatch = (isAllowed: boolean) => allow(isAllowed ? ['get', 'list', 'watch'] : ['get']);
  await mayWatch(true);
  await cluster.api.apply({
    apiVersion: `${RBAC}/v1`,
    kind: 'ClusterRoleBinding',
    metadata,
    roleRef: { apiGroup: RBAC, kind: 'ClusterRole', name: metadata.name },
    subjects: [{ apiGroup: RBAC, kind: 'User', name: 'alice' }],
  });

  const { token, appToken, signingSecret, apiUrl } = slack;
  const config = {
    redis: redis.config,
    slack: { token, appToken, signingSecret, apiUrl },
    email: { url: smtp.url, from: 'driftbell@example.com' },
    rules: { OutOfSyncManual: { for: '0s' }, HealthDegraded: { for: '0s' }, DeliveryFailing: { for: '1d' } },
    staleAfter: '1d',
    resolveAfter: '0s',
    storm: { after: 4, per: '5s' },
    receivers: Object.fromEntries(
      TEAMS.flatMap((team) => [
        [`${team}-chat`, { slack: { channel: channelOf(team) } }],
        [`${team}-mail`, { email: { to: mailboxOf(team) } }],
      ]),
    ),
    routes: TEAMS.map((team) => ({ match: { project: team }, to: [`${team}-chat`, `${team}-mail`] })),
  };
  const kubeconfig = cluster.writeKubeconfig({ user: 'alice', port: apiProxy.port });
  const replicas = await Promise.all([1, 2, 3].map(() => owned(startDriftbell({ kubeconfig, config }))));
  await waitFor('Socket Mode', () => slack.sockets().length > 0);
  return { cluster, redis, mailpit, slack, apiProxy, smtp, replicas, mayWatch };
}
