import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { test } from 'vitest';
import { KINDS } from '../../src/kinds/index.ts';
import { allowReading, installFluxCrds } from '../support/cluster.ts';
import type { Driftbell } from '../support/driftbell.ts';
import { failed, kustomization, READY, source } from '../support/flux.ts';
import { shareControlPlane } from '../support/stage.ts';
import { eventually, waitFor } from '../support/wait.ts';

const setStage = shareControlPlane();

/** As release 0.1.0's chart grants them. */
const OLD_RIGHTS = [
  'pods',
  'configmaps',
  'namespaces',
  'cronjobs.batch',
  ...['deployments', 'statefulsets', 'daemonsets'].map((plural) => `${plural}.apps`),
  ...['applications', 'appprojects', 'rollouts'].map((plural) => `${plural}.argoproj.io`),
  'kustomizations.kustomize.toolkit.fluxcd.io',
  'helmreleases.helm.toolkit.fluxcd.io',
];
const NEW_RIGHTS = Object.values(KINDS)
  .filter(({ optional }) => optional)
  .map(({ plural, apiVersion }) => `${plural}.${apiVersion.split('/')[0]}`);

async function notChecked(driftbell: Driftbell): Promise<string[]> {
  const { stdout } = await driftbell.cli('issues', '-o', 'json');
  return JSON.parse(stdout).notChecked.map(({ what }) => what.split(' ')[0]);
}

test('new kinds are not checked under the old rights, are watched once granted, and resolve nothing when lost', async (context) => {
  const { expect } = context;
  const stage = await setStage(context, { user: 'alice' });
  const { cluster, api, namespace } = stage;
  let pings = 0;
  const deadMan = createServer((_request, response) => response.end(String(++pings)));
  await once(deadMan.listen(0, '127.0.0.1'), 'listening');
  stage.own({ close: async () => deadMan.close().closeAllConnections() });
  await allowReading(cluster, 'alice', OLD_RIGHTS);
  const driftbell = await stage.run({
    heartbeat: { url: `http://127.0.0.1:${(deadMan.address() as AddressInfo).port}`, every: '1s' },
    rules: { OutOfSyncManual: { for: '0s' }, FluxSourceFailed: { for: '0s' }, WatchBlind: { for: '2s' } },
  });
  const sourceKinds = ['GitRepositories', 'OCIRepositories', 'HelmRepositories', 'Buckets', 'HelmCharts'];

  // Flux is not installed yet, so nothing is said of its sources.
  const withoutFlux = await notChecked(driftbell);
  expect(withoutFlux).toContain('ApplicationSets');
  expect(withoutFlux.filter((kind) => sourceKinds.includes(kind))).toEqual([]);

  await installFluxCrds(api, { OCIRepository: 'v1beta2' });
  // With no status subresource, each change of the status raises the generation.
  const bundle = (ready = READY) => ({
    ...source('OCIRepository', `${namespace}/bundle`, { ...ready, observedGeneration: undefined }),
    apiVersion: 'source.toolkit.fluxcd.io/v1beta2',
  });
  await api.create(bundle(failed('VerificationError', 'no matching signatures were found')));
  await api.create(
    kustomization(`${namespace}/apps`, undefined, { sourceRef: { kind: 'OCIRepository', name: 'bundle' } }),
  );
  await eventually(async () => expect(await notChecked(driftbell)).toEqual(expect.arrayContaining(sourceKinds)), {
    timeout: 60_000,
  });
  const pingsBefore = pings;
  const [doctor, scan] = await Promise.all([driftbell.cli('doctor'), driftbell.cli('scan', '--fail-on', 'info')]);
  expect([doctor.code, scan.code], doctor.stdout + scan.stdout + scan.stderr).toEqual([0, 0]);
  for (const right of NEW_RIGHTS)
    expect(doctor.stdout.replace(/\s+/g, ' ')).toContain(`Grant get, list and watch on ${right}`);
  await stage.addApp('shop', { sync: 'OutOfSync' });
  await Promise.all([stage.untilMessage('shop'), waitFor('a ping', () => pings > pingsBefore)]);
  expect(await driftbell.isReady()).toBe(true);
  expect(stage.headlines()).toEqual(['Warning: OutOfSyncManual · shop']);
  const warnings = driftbell.logs().filter(({ state, kind }) => state === 'forbidden' && kind === 'ApplicationSet');
  expect(warnings).toHaveLength(1);

  await allowReading(cluster, 'alice', [...OLD_RIGHTS, ...NEW_RIGHTS]);
  await stage.untilMessage('bundle', 'Ready is stale');

  // A watch that is open outlives its right, so the process is restarted.
  await allowReading(cluster, 'alice', OLD_RIGHTS);
  await driftbell.stop();
  await api.patch(bundle(), { status: bundle().status });
  await driftbell.start({ wait: false });
  await waitFor('WatchBlind', () => stage.headlines().includes('Critical: WatchBlind · default'));
  expect(await driftbell.isReady()).toBe(false);
  expect(await notChecked(driftbell)).toContain('OCIRepositories');
  expect(stage.headlines()).toContain('Critical: FluxSourceFailed · bundle');

  await allowReading(cluster, 'alice', [...OLD_RIGHTS, ...NEW_RIGHTS]);
  await stage.untilMessage('bundle', 'Resolved');
  // This change can only come through the watch of the older version.
  await api.patch(bundle(), { status: bundle(failed('OCIArtifactPullFailed', 'MANIFEST_UNKNOWN')).status });
  await stage.untilMessage('bundle', 'MANIFEST_UNKNOWN');
}, 240_000);
