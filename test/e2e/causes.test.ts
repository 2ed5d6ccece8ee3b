import { afterAll, beforeAll, expect, test } from 'vitest';
import { stringify } from 'yaml';
import { type ArgoCd, startArgoCd } from '../../scripts/rig/argocd.ts';
import { type ControlPlane, startControlPlane, startRedis } from '../support/cluster.ts';
import { startDriftbell } from '../support/driftbell.ts';
import { startFakeSlack, textOf } from '../support/fake-slack.ts';
import { deployment, IN_CLUSTER } from '../support/objects.ts';
import { eventually, waitFor } from '../support/wait.ts';

let cluster: ControlPlane;
let argocd: ArgoCd;
let slack: Awaited<ReturnType<typeof startFakeSlack>>;
const closers: (() => Promise<void>)[] = [];

beforeAll(async () => {
  cluster = await startControlPlane();
  argocd = await startArgoCd(cluster);
  await argocd.startApplicationSetController();
  const redis = await startRedis();
  slack = await startFakeSlack();
  closers.push(redis.close, () => slack.stop());
  const driftbell = await startDriftbell({
    kubeconfig: cluster.kubeconfig,
    config: {
      redis: { url: redis.url },
      slack: { token: slack.token, apiUrl: slack.apiUrl },
      rules: {
        ApplicationSetFailed: { for: '0s' },
        HealthMissing: { for: '2s' },
        SelfHealOff: { for: '4s' },
        ComparisonError: { for: '15s' },
      },
      // A Deployment is back a moment before Argo CD says Synced, and the drift must stay covered until then.
      resolveAfter: '5s',
      storm: { after: 100 },
      receivers: { chat: { slack: { channel: 'C0ALERTS' } } },
      routes: [{ to: ['chat'] }],
    },
  });
  closers.push(driftbell.close);
});
afterAll(async () => {
  for (const close of closers.toReversed()) await close();
  await argocd?.close();
  await cluster?.close();
});

const messagesWith = (words: string) => slack.messages.map(textOf).filter((text) => text.includes(words));

/** Waits until exactly one message has the words, and it matches. */
const untilOneMessage = (words: string, pattern: RegExp) =>
  eventually(() => expect(messagesWith(words)).toEqual([expect.stringMatching(pattern)]), { timeout: 90_000 });

const configMap = (name: string, namespace: string) => ({
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: { name, namespace },
  data: { colour: 'blue' },
});

test('a generator that breaks is one message while its Applications stay green, and mending it resolves that', async () => {
  const ref = {
    apiVersion: 'argoproj.io/v1alpha1',
    kind: 'ApplicationSet',
    metadata: { name: 'tenants', namespace: 'argocd' },
  };
  const repoURL = argocd.git.url;
  /** The repo server remembers where a branch points, so each step names its commit. */
  async function generateFrom(files: Record<string, string>) {
    const revision = await argocd.git.commit(files);
    const template = {
      metadata: { name: 'tenant-{{.name}}' },
      spec: {
        project: 'default',
        source: { repoURL, path: 'empty', targetRevision: revision },
        destination: { server: IN_CLUSTER, namespace: 'default' },
      },
    };
    const generators = [{ git: { repoURL, revision, files: [{ path: 'tenants/*/config.json' }] } }];
    await cluster.api.apply({ ...ref, spec: { goTemplate: true, generators, template } });
  }
  const untilGreen = (name: string) =>
    eventually(
      async () => {
        const { status } = await argocd.application(name);
        expect(status).toMatchObject({ sync: { status: 'Synced' }, health: { status: 'Healthy' } });
      },
      { timeout: 90_000 },
    );

  await generateFrom({ 'empty/.keep': '', 'tenants/north/config.json': '{"name": "north"}' });
  await untilGreen('tenant-north');

  await generateFrom({ 'tenants/south/config.json': '{"name": "south"' });
  await untilOneMessage('tenants', /ApplicationSetFailed[^]*has generated nothing[^]*tenants\/south\/config\.json/);
  await untilGreen('tenant-north');

  await generateFrom({ 'tenants/south/config.json': '{"name": "south"}' });
  await untilGreen('tenant-south');
  await untilOneMessage('tenants', /Resolved: ApplicationSetFailed/);
});

test.each([
  ['a Deployment, which is watched', 'cart', 'Deployment'],
  ['a ConfigMap, which is not', 'stock', 'ConfigMap'],
])('deleting %s, is one critical HealthMissing', async (_, name, kind) => {
  // No controller starts its pods here, so it would be Progressing for ever.
  const annotations = { 'argocd.argoproj.io/ignore-healthcheck': 'true' };
  const objects = [
    deployment('web', { namespace: name, annotations }),
    configMap('web', name),
    configMap('other', name),
  ];
  await argocd.addApplication(name, objects, { syncPolicy: { automated: {} } });
  await waitFor('the first sync', async () => (await argocd.application(name)).status?.history?.length);
  await argocd.untilSyncStatus(name, 'Synced');

  await cluster.kubectl('delete', kind, 'web', '-n', name);
  await untilOneMessage(`· ${name}`, new RegExp(`HealthMissing[^]*${kind} ${name}/web`));
  expect((await argocd.application(name)).status.health.status).not.toBe('Missing');

  await argocd.sync(name);
  await untilOneMessage(`· ${name}`, /Resolved: HealthMissing/);
});

test('a shared chart that breaks is one message for all its Applications, with the value that it lacks', async () => {
  const names = ['ledger', 'search', 'billing'];
  await argocd.git.commit({
    'chart/Chart.yaml': 'apiVersion: v2\nname: service\nversion: 1.0.0\n',
    'chart/templates/a.yaml': stringify(configMap('a', 'default')).replace('blue', '"{{ .Values.metrics.port }}"'),
  });
  const source = { repoURL: argocd.git.url, path: 'chart', targetRevision: await argocd.git.head() };
  for (const name of names) await argocd.addApplication(name, [], { source });
  await untilOneMessage('ComparisonError', /3 Applications[^\n]*\.Values\.metrics\.port/);

  await argocd.git.commit({ 'chart/values.yaml': 'metrics: { port: 9090 }' });
  const spec = { source: { targetRevision: await argocd.git.head() } };
  for (const name of names) await cluster.api.patch(await argocd.application(name), { spec });
  await untilOneMessage('ComparisonError', /Resolved: ComparisonError/);
});
