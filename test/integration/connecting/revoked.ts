import { test, type TestContext } from 'vitest';
import type { User } from '../../../scripts/rig/control-plane.ts';
import { storedWatches } from '../../../src/store/facts.ts';
import { keys } from '../../../src/store/keys.ts';
import type { Driftbell } from '../../support/driftbell.ts';
import { configOf, get, reload } from '../../support/operator.ts';
import { sleep, waitFor } from '../../support/wait.ts';
import { setStage } from './stage.ts';

const RBAC = 'rbac.authorization.k8s.io';
const RESOURCES = ['applications', 'appprojects', 'configmaps', 'pods'];

/** Watches two namespaces as a user who may read only RESOURCES, and then loses one of them in the second. */
async function revoked(context: TestContext, user: User, resource: string, settings: (both: string[]) => object) {
  const stage = await setStage(context, { user });
  await stage.cluster.installArgoCrds();
  const both = [stage.namespace, `${stage.namespace}-b`];

  async function grant(namespace: string, resources: string[]) {
    const metadata = { name: 'reads', namespace };
    const rules = [{ apiGroups: ['*'], resources, verbs: ['get', 'list', 'watch'] }];
    await stage.api.apply({ apiVersion: `${RBAC}/v1`, kind: 'Role', metadata, rules });
    const roleRef = { apiGroup: RBAC, kind: 'Role', name: 'reads' };
    const subjects = [{ apiGroup: RBAC, kind: 'User', name: user }];
    await stage.api.apply({ apiVersion: `${RBAC}/v1`, kind: 'RoleBinding', metadata, roleRef, subjects });
    await waitFor('the role to count', async () => {
      const spec = { user, resourceAttributes: { namespace, resource, verb: 'list' } };
      const review = await stage.api.request('POST', '/apis/authorization.k8s.io/v1/subjectaccessreviews', { spec });
      return review.status.allowed === resources.includes(resource);
    });
  }

  for (const name of both) {
    await stage.api.apply({ apiVersion: 'v1', kind: 'Namespace', metadata: { name } });
    await grant(name, RESOURCES);
  }
  const config = { clusters: [settings(both)], rules: { WatchBlind: { for: '0s' } } };
  // On a busy machine a first connection can time out, which must not be announced.
  const driftbell = await stage.run({ ...config, rules: { WatchBlind: { for: '1h' } } });
  const refusals = (of: Driftbell) =>
    of.logs().filter(({ state, why }) => state === 'blind' && why?.includes(`403: ${resource}`)).length;

  /** Waits for a watcher to be refused, and for its other watches to settle. */
  async function expectBlind(of: Driftbell, refusalsBefore: number) {
    await waitFor('the refusal', () => refusals(of) > refusalsBefore);
    await waitFor('the other watches', async () => {
      const down = (await storedWatches(stage.store, 'default')).filter(({ state }) => /blind|listing/.test(state));
      return down.length === 1 && down[0].why?.includes('403');
    });
    context.expect(await get(`${of.url}/readyz`)).toMatch(new RegExp(`^503 .*403: ${resource}`));
    context.expect(stage.headlines()).toEqual(['Critical: WatchBlind · default']);
  }

  await grant(
    both[1],
    RESOURCES.filter((each) => each !== resource),
  );
  stage.apiProxy.cut();
  const firstRefusals = await waitFor('the first refusal', () => refusals(driftbell));
  await reload(driftbell, { ...configOf(driftbell), rules: config.rules });
  const message = await stage.untilMessage('default', 'WatchBlind');
  await expectBlind(driftbell, firstRefusals);
  const { id } = await stage.untilIssue('default', 'open');

  return {
    stage,
    driftbell,
    config,
    both,
    expectBlind,
    grantAgain: () => grant(both[1], RESOURCES),
    async expectBlindAfter(change: () => Promise<unknown>) {
      const before = refusals(driftbell);
      let isOver = false;
      const changed = change()
        .then(() => expectBlind(driftbell, before))
        .finally(() => (isOver = true));
      const wasEverReady = async () => {
        while (!isOver) if (await sleep(20).then(driftbell.isReady)) return true;
        return false;
      };
      context.expect((await Promise.all([wasEverReady(), changed]))[0]).toBe(false);
    },
    async expectOneEndAfter(change: () => Promise<unknown>, watcher = driftbell) {
      context.expect(await stage.stored()).toMatchObject([{ id, state: 'open' }]);
      context.expect(JSON.stringify(message.versions)).not.toContain('Resolved');
      await change();
      await stage.untilMessage('default', 'Resolved');
      await waitFor('it to be ready', watcher.isReady);
      context.expect(stage.headlines()).toEqual(['Resolved: WatchBlind · default']);
    },
  };
}

export function revokedTests() {
  test.concurrent(
    'a spoke that lost its Applications is blind through a reload and a takeover, until it may read',
    async (context) => {
      const blind = await revoked(context, 'bob', 'applications', ([, second]) => ({
        namespaces: [second],
        destinations: ['prod-eu'],
      }));
      const { driftbell } = blind;
      await blind.expectBlindAfter(() => reload(driftbell, configOf(driftbell)));
      const standby = await blind.stage.run(blind.config);
      await driftbell.stop();
      await blind.expectBlind(standby, 0);
      await blind.expectOneEndAfter(blind.grantAgain, standby);
    },
  );

  test.concurrent('one of two namespaces is blind through a reload, until the config drops it', async (context) => {
    const blind = await revoked(context, 'carol', 'applications', (namespaces) => ({ namespaces }));
    const { driftbell } = blind;
    await blind.expectBlindAfter(() => reload(driftbell, configOf(driftbell)));
    await blind.expectOneEndAfter(() =>
      reload(driftbell, { ...configOf(driftbell), clusters: [{ namespaces: [blind.both[0]] }] }),
    );
  });

  test.concurrent(
    'Pods are blind through a reload, and a restart that finds the watch states evicted, until the config calls them revoked',
    async (context) => {
      const blind = await revoked(context, 'dave', 'pods', ([, second]) => ({ namespaces: [second] }));
      const { driftbell } = blind;
      await blind.expectBlindAfter(() => reload(driftbell, configOf(driftbell)));
      await blind.expectBlindAfter(async () => {
        await driftbell.stop();
        await blind.stage.store.del(keys.watches);
        await driftbell.start({ wait: false });
      });
      const clusters = [{ namespaces: [blind.both[1]], revokedKinds: ['Pod'] }];
      await blind.expectOneEndAfter(() => reload(driftbell, { ...configOf(driftbell), clusters }));
    },
  );
}
