import { afterAll, beforeAll, describe, expect, test, type TestContext } from 'vitest';
import { createTracker } from '../../src/kinds/tracker.ts';
import { connect } from '../../src/kube/connect.ts';
import { requestJson } from '../../src/kube/request.ts';
import { allowReading, startControlPlane, startProxy, type ControlPlane } from '../support/cluster.ts';
import { startFollower } from '../support/follower.ts';
import { application, timestamp } from '../support/objects.ts';
import { eventually, sleep, waitFor } from '../support/wait.ts';

let cluster: ControlPlane;
beforeAll(async () => {
  cluster = await startControlPlane({ argoCrds: false });
});
afterAll(() => cluster?.close());

const configMaps = (namespace: string) => ({ path: `/api/v1/namespaces/${namespace}/configmaps` });
const configMap = (namespace: string, name: string, data = {}) => ({
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: { namespace, name },
  data,
});

async function proxied({ onTestFinished }: TestContext) {
  const proxy = await startProxy(cluster.port);
  onTestFinished(() => proxy.close());
  return { proxy, kubeconfig: cluster.writeKubeconfig({ port: proxy.port }) };
}

describe.concurrent('while the API server runs', () => {
  test('a long list comes in pages, and rounds go on over one connection with no relist', async (context) => {
    await cluster.api.create(configMap('paged', 'first'));
    await Promise.all(Array.from({ length: 510 }, (_, n) => cluster.api.create(configMap('paged', `n${n}`))));
    const { proxy, kubeconfig } = await proxied(context);
    const seen = await startFollower(context, kubeconfig, configMaps('paged'));
    await waitFor('quiet rounds', () => seen.provedAlive.at(-1)! - seen.provedAlive[0]! >= 2000);
    await cluster.api.delete(configMap('paged', 'first'));
    await waitFor('the deletion', () => seen.objects.size === 510);
    expect(seen).toMatchObject({ lists: 1, pages: 2, failures: [] });
    expect(proxy.connections().total).toBe(1);
    seen.stop();
    await expect(seen.done).resolves.toBeUndefined();
  });

  test('an object that leaves the selector is a deletion', async (context) => {
    const object = configMap('selected', 'a');
    await cluster.api.create(configMap('selected', 'other'));
    await cluster.api.create({ ...object, metadata: { ...object.metadata, labels: { team: 'x' } } });
    const source = { ...configMaps('selected'), labelSelector: 'team in (x, y)' };
    const seen = await startFollower(context, cluster.kubeconfig, source);
    await eventually(() => expect(seen.names()).toEqual(['a']));
    await cluster.api.patch(object, { metadata: { labels: null } });
    await eventually(() => expect(seen.names()).toEqual([]));
  });

  test('a mute socket is noticed, and what changed behind it is picked up', async (context) => {
    for (const name of ['drifts', 'goes']) await cluster.api.create(configMap('mute', name));
    const { proxy, kubeconfig } = await proxied(context);
    const seen = await startFollower(context, kubeconfig, configMaps('mute'));
    await waitFor('a watch', () => seen.provedAlive.length > 0);
    proxy.blackhole();
    await cluster.api.patch(configMap('mute', 'drifts'), { data: { drift: 'yes' } });
    await cluster.api.delete(configMap('mute', 'goes'));
    const changedAt = Date.now();
    await waitFor('the watch and then the relist to time out', () => seen.failures.length === 2);
    expect(seen.failures).toEqual([
      { kind: 'unreachable', why: 'no answer for 6s' },
      { kind: 'unreachable', why: 'no connection after 5s' },
    ]);
    expect(seen.provedAlive.at(-1)).toBeLessThan(changedAt + 1000);
    proxy.restore();
    await eventually(() => expect(seen.names()).toEqual(['drifts']));
    expect(seen.objects.get('drifts').data).toEqual({ drift: 'yes' });
  });

  test('dropped connections cause no flood, and leave one watch', async (context) => {
    const { proxy, kubeconfig } = await proxied(context);
    const seen = await startFollower(context, kubeconfig, configMaps('dropped'));
    await waitFor('a watch', () => seen.provedAlive.length > 0);
    const before = proxy.connections().total;
    proxy.refuse();
    await sleep(8000);
    expect(proxy.connections().total - before).toBeLessThanOrEqual(4);
    expect(seen.lists).toBe(1);
    proxy.restore();
    await cluster.api.create(configMap('dropped', 'a'));
    await eventually(() => expect(seen.names()).toEqual(['a']));
    expect(proxy.connections().open).toBe(1);
  });

  test('a forbidden kind is picked up once granted', async (context) => {
    const seen = await startFollower(context, cluster.writeKubeconfig({ user: 'alice' }), configMaps('granted'));
    await waitFor('a refusal', () => seen.failures.length > 0);
    expect(seen.failures[0]).toEqual({ kind: 'forbidden', why: expect.stringContaining('"alice" cannot list') });
    expect(seen.lists).toBe(0);
    await allowReading(cluster, 'alice', ['configmaps']);
    await waitFor('a list', () => seen.lists === 1);
  });

  test('a kind is picked up once its CRD is installed, and its comparisons are read from their bytes', async (context) => {
    const source = { path: '/apis/argoproj.io/v1alpha1/applications' };
    const seen = await startFollower(context, cluster.kubeconfig, source);
    await waitFor('a refusal', () => seen.failures.length > 0);
    expect(seen).toMatchObject({ lists: 0, failures: [{ kind: 'absent' }] });
    await cluster.installArgoCrds();
    await waitFor('a list', () => seen.lists === 1);

    const tracker = createTracker('default', 'Application');
    const read: string[] = [];
    const shop = application('shop', { namespace: 'default' });
    await cluster.api.create(shop);
    const skimming = await startFollower(context, cluster.kubeconfig, source, {
      listedPage: ([object]) => void tracker.saw(object, { now: Date.now(), watched: false }),
      changed(batch) {
        for (const event of batch.changes<{ ref: string }>((line) => tracker.skim(line, Date.now()))) {
          if ('line' in event) tracker.saw(event.object, { now: Date.now(), watched: true }, event.line);
          read.push('line' in event ? 'parsed' : event.ref);
        }
      },
    });
    await waitFor('a list', () => skimming.lists === 1);
    const from = Date.parse(shop.status.reconciledAt);
    for (const [index, health] of ['Healthy', 'Healthy', 'Healthy', 'Unknown'].entries()) {
      const status = { reconciledAt: timestamp(from + (index + 1) * 1000), health: { status: health } };
      await cluster.api.patch(shop, { status });
    }
    await eventually(() => expect(read).toEqual(['parsed', 'default/shop', 'default/shop', 'parsed']));
  });

  test('a slow handler is not taken for silence, and its backlog comes as one batch', async (context) => {
    const batches: number[] = [];
    const burst = () => Promise.all([1, 2, 3].map((n) => cluster.api.create(configMap('slow', `n${n}`))));
    const seen = await startFollower(context, cluster.kubeconfig, configMaps('slow'), {
      async changed(batch) {
        const { length } = [...batch.changes()];
        if (length > 0 && batches.push(length) === 1) await Promise.all([burst(), sleep(7000)]);
      },
    });
    await waitFor('a list', () => seen.lists === 1);
    await cluster.api.create(configMap('slow', 'first'));
    await eventually(() => expect(batches.reduce((sum, size) => sum + size, 0)).toBe(4));
    // The end of a round may split the burst.
    expect(batches.length).toBeLessThanOrEqual(3);
    expect(seen).toMatchObject({ lists: 1, failures: [] });
  });

  test("a handler's error ends the watch, and is not blamed on the server", async (context) => {
    const { proxy, kubeconfig } = await proxied(context);
    const seen = await startFollower(context, kubeconfig, configMaps('rejects'), {
      changed: () => Promise.reject(new Error('store is down')),
    });
    await waitFor('a list', () => seen.lists === 1);
    await cluster.api.create(configMap('rejects', 'a'));
    await expect(seen.done).rejects.toThrow('store is down');
    expect(seen.failures).toEqual([]);
    await waitFor('the connection to close', () => proxy.connections().open === 0);
  });

  test('a request gives the status and every warning, and throws for neither', async () => {
    const api = await connect({ kubeconfig: cluster.kubeconfig });
    const body = { ...configMap('default', 'dry'), 'ü, x': 1, other: 2 };
    const answer = await requestJson(api, { method: 'POST', ...configMaps('default'), query: { dryRun: 'All' }, body });
    expect(answer.status).toBe(201);
    expect(answer.warnings).toEqual(['unknown field "ü, x"', 'unknown field "other"']);
    expect(await requestJson(api, { path: `${configMaps('default').path}/dry` })).toMatchObject({
      status: 404,
      body: { reason: 'NotFound' },
    });
  });
});

test('a restart is survived, both by a watch that it cuts and by one that comes back to 410 Gone', async (context) => {
  await cluster.api.create(configMap('restart', 'goes'));
  const cut = await startFollower(context, cluster.kubeconfig, configMaps('restart'));
  let resume = () => {};
  const restarted = new Promise<void>((resolve) => (resume = resolve));
  const listed: any[] = [];
  const late = await startFollower(context, cluster.kubeconfig, configMaps('restart'), {
    // Holds this follower between its list and its watch.
    listedPage: (items) => (listed.push(items), restarted),
  });
  await waitFor('both lists', () => cut.lists === 1 && listed.length === 1);

  await cluster.api.delete(configMap('restart', 'goes'));
  await cluster.apiServer.stop();
  await cluster.apiServer.start();
  await cluster.api.create(configMap('restart', 'new'));
  resume();

  await eventually(() => expect(listed.at(-1)).toMatchObject([{ metadata: { name: 'new' } }]));
  expect(late.failures).toContainEqual({ kind: 'unreachable', why: expect.stringContaining('HTTP 410') });
  await eventually(() => expect(cut.names()).toEqual(['new']));
  expect(cut.failures[0]?.kind).toBe('unreachable');
});
