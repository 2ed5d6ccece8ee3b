import { test } from 'vitest';
import { WATCHED_KINDS } from '../../src/kinds/index.ts';
import { allowReading } from '../support/cluster.ts';
import type { Driftbell } from '../support/driftbell.ts';
import { argocdConfigMap, deployment, timestamp } from '../support/objects.ts';
import { eventually, sleep, waitFor } from '../support/wait.ts';
import { asKubectlTests } from './connecting/as-kubectl.ts';
import { revokedTests } from './connecting/revoked.ts';
import { setStage } from './connecting/stage.ts';

const ALL_BUT_DEPLOYMENTS = [
  'pods',
  'configmaps',
  'namespaces',
  'statefulsets.apps',
  'daemonsets.apps',
  'cronjobs.batch',
  ...['applications', 'appprojects', 'rollouts'].map((plural) => `${plural}.argoproj.io`),
];

async function notChecked(driftbell: Driftbell) {
  const { stdout } = await driftbell.cli('issues', '-o', 'json');
  return JSON.parse(stdout)
    .notChecked.map(({ what, why }) => `${what}: ${why}`)
    .join('\n');
}

// This runs first and alone: it installs the kinds that the others need, and restarts their API server.
test('a late CRD, a late grant and a restarted API server are each picked up', async (context) => {
  const { expect } = context;
  const stage = await setStage(context, { user: 'alice' });
  const { cluster, namespace } = stage;
  await allowReading(cluster, 'alice', ALL_BUT_DEPLOYMENTS);
  await stage.api.create(deployment('handmade', { namespace }));
  const driftbell = await stage.run({ rules: { OutOfSyncManual: { for: '0s' }, UnmanagedWorkload: { for: '0s' } } });
  const before = await notChecked(driftbell);
  expect(before).toMatch(/^Applications in .*: not installed$/m);
  expect(before).toMatch(/^Deployments in .*forbidden/im);

  await cluster.installArgoCrds();
  await allowReading(cluster, 'alice', [...ALL_BUT_DEPLOYMENTS, 'deployments.apps']);
  await stage.addApp('shop', { sync: 'OutOfSync' });
  await Promise.all([stage.untilMessage('shop'), stage.untilMessage('handmade')]);
  expect(await notChecked(driftbell)).not.toMatch(/^(Applications|Deployments)/m);

  await cluster.apiServer.restart();
  await stage.sync('shop');
  await stage.untilMessage('shop', 'Resolved');
  await waitFor('every watch to be back', driftbell.isReady);
  expect(stage.headlines()).toEqual(['Resolved: OutOfSyncManual · shop', 'Warning: UnmanagedWorkload · handmade']);
});

test.concurrent('a mute watch misses no change, and Argo CD is not blamed for it', async (context) => {
  const { expect } = context;
  const stage = await setStage(context);
  await stage.cluster.installArgoCrds();
  // Verdicts are stale after 10s, which is sooner than a mute socket is given up.
  const timers = { 'timeout.reconciliation': '1s', 'timeout.reconciliation.jitter': '0s' };
  await stage.api.create(argocdConfigMap(timers, stage.namespace));
  const compared = new Set(['shop', 'cart', 'search', 'doomed']);
  for (const name of compared) await stage.addApp(name, { sync: name === 'doomed' ? 'OutOfSync' : 'Synced' });
  await stage.addApp('forgotten', { reconciledAt: Date.now() - 11_000 });
  const controller = setInterval(() => {
    for (const name of compared) stage.setStatus(name, { reconciledAt: timestamp() }).catch(() => {});
  }, 1000);
  context.onTestFinished(() => clearInterval(controller));
  await stage.run({ staleAfter: '10s' });
  await Promise.all([stage.untilMessage('doomed'), stage.untilMessage('forgotten')]);

  stage.apiProxy.blackhole();
  stage.apiProxy.restore();
  compared.delete('doomed');
  await Promise.all([stage.drift('shop'), stage.deleteApp('doomed')]);
  await Promise.all([stage.untilMessage('shop'), stage.untilMessage('doomed', 'deleted')]);
  expect(stage.headlines()).toEqual([
    'Closed (deleted): OutOfSyncManual · doomed',
    'Warning: ComparisonStale · forgotten',
    'Warning: OutOfSyncManual · shop',
  ]);
});

test.concurrent(
  'while every connection is dropped, nothing opens or resolves, and one watch returns',
  async (context) => {
    const { expect } = context;
    const stage = await setStage(context);
    await stage.cluster.installArgoCrds();
    await stage.addApp('relapses', { sync: 'OutOfSync' });
    for (const name of ['heals', 'stays']) await stage.addApp(name, { driftFor: '6s' });
    const driftbell = await stage.run({ resolveAfter: '6s' });
    const message = await stage.untilMessage('relapses');

    await Promise.all([stage.sync('relapses'), stage.drift('heals'), stage.drift('stays')]);
    const issues = await waitFor('three running timers', async () => {
      const all = await stage.stored();
      return all.filter(({ state, clearSince }) => state === 'pending' || clearSince).length === 3 ? all : undefined;
    });
    const attemptsBefore = stage.apiProxy.connections().total;
    stage.apiProxy.refuse();
    await waitFor('the outage to be seen', async () => !(await driftbell.isReady()));
    await Promise.all([stage.drift('relapses'), stage.sync('heals')]);
    expect(await notChecked(driftbell)).toMatch(/^Applications in /m);
    await sleep(Math.max(0, ...issues.map(({ dueAt }) => dueAt + 2500 - Date.now())));
    expect(stage.headlines()).toEqual(['Warning: OutOfSyncManual · relapses']);
    expect(stage.apiProxy.connections().total - attemptsBefore).toBeLessThan(15 * WATCHED_KINDS.length);

    stage.apiProxy.restore();
    await stage.untilMessage('stays');
    await waitFor('every watch to be back', driftbell.isReady);
    expect(stage.headlines()).toEqual(['Warning: OutOfSyncManual · relapses', 'Warning: OutOfSyncManual · stays']);
    expect(message.versions).toHaveLength(1);
    await eventually(() => expect(stage.apiProxy.connections().open).toBeLessThanOrEqual(WATCHED_KINDS.length));
  },
);

// Declared last, as the first test needs a control plane that lacks Argo CD's kinds.
revokedTests();
asKubectlTests();
