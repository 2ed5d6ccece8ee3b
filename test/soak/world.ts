import { startDriftbell } from '../../scripts/rig/driftbell.ts';
import { startSentinelGroup } from '../../scripts/rig/sentinel.ts';
import { startControlPlane, startMailpit, startProxy } from '../support/cluster.ts';
import { startFakeSlack } from '../support/fake-slack.ts';
import { waitFor } from '../support/wait.ts';
import { createClock } from './clock.ts';
import { createHistory } from './history.ts';
import { startHooks } from './hook-server.ts';
import { ODD, refusedBy } from './poison.ts';
import { startSmtpFront } from './smtp-front.ts';

export type World = Awaited<ReturnType<typeof startWorld>>;

export const NAMESPACE = 'argocd';
/** Each team has a project, a Slack channel, a mailbox and a webhook. */
export const TEAMS = ['ant', 'bee', 'cat', 'dog', 'eel', 'fox', 'gnu', 'hen'];

export const channelOf = (team: string) => `C0${team.toUpperCase()}`;
export const mailboxOf = (team: string) => `${team}@example.com`;

/** The webhook that hears of Driftbell's own faults. */
export const OPERATORS = 'operators';

/** Only a message about one issue has the key. */
const ALONE_AND_POISONED = new RegExp(`/Application/${NAMESPACE}/${refusedBy('slack').source}`);

const RBAC = 'rbac.authorization.k8s.io';
const READ = ['get', 'list', 'watch'];
const rule = (apiGroups: string[], resources: string[], verbs = READ) => ({ apiGroups, resources, verbs });
const FLUX = ['kustomize', 'helm', 'source'].map((name) => `${name}.toolkit.fluxcd.io`);
const OTHER_GROUPS = rule(['apps', 'batch', ...FLUX], ['*']);

/** What Driftbell may read, by what it is denied. */
const ROLES = {
  nothing: [rule(['*'], ['*'])],
  everything: [rule(['*'], ['*'], ['get'])],
  pods: [OTHER_GROUPS, rule(['argoproj.io'], ['*']), rule([''], ['namespaces', 'configmaps'])],
  applications: [
    OTHER_GROUPS,
    rule(['argoproj.io'], ['appprojects', 'applicationsets', 'rollouts']),
    rule([''], ['*']),
  ],
};

export type Denied = keyof typeof ROLES;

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
  const hooks = await owned(startHooks());
  const clocks = await Promise.all([1, 2, 3].map(() => owned(createClock())));
  slack.fail({ method: 'chat.postMessage', about: ALONE_AND_POISONED, error: 'invalid_blocks' });

  const metadata = { name: 'soak' };
  const deny = (denied: Denied) =>
    cluster.api.apply({ apiVersion: `${RBAC}/v1`, kind: 'ClusterRole', metadata, rules: ROLES[denied] });
  await deny('nothing');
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
    rules: {
      OutOfSyncManual: { for: '0s' },
      HealthDegraded: { for: '0s' },
      WatchBlind: { for: '0s' },
      DeliveryFailing: { for: '1d' },
    },
    staleAfter: '1d',
    resolveAfter: '0s',
    storm: { after: 4, per: '5s' },
    receivers: Object.fromEntries([
      ...TEAMS.flatMap((team) => [
        [`${team}-chat`, { slack: { channel: channelOf(team) } }],
        [`${team}-mail`, { email: { to: mailboxOf(team) } }],
      ]),
      ...[...TEAMS, ODD, OPERATORS].map((name) => [`${name}-hook`, { webhook: { url: `${hooks.url}/${name}` } }]),
    ]),
    routes: [
      ...TEAMS.map((team) => ({ match: { project: team }, to: [`${team}-chat`, `${team}-mail`, `${team}-hook`] })),
      { match: { project: ODD }, to: [`${ODD}-hook`] },
      { to: [`${OPERATORS}-hook`] },
    ],
  };
  const kubeconfig = cluster.writeKubeconfig({ user: 'alice', port: apiProxy.port });
  const replicas = await Promise.all(clocks.map(({ env }) => owned(startDriftbell({ kubeconfig, config, env }))));
  await waitFor('Socket Mode', () => slack.sockets().length > 0);
  return { cluster, redis, mailpit, slack, apiProxy, smtp, hooks, clocks, replicas, deny, history: createHistory() };
}
