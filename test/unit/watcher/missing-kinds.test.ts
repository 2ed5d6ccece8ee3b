import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { expect, onTestFinished, test, vi } from 'vitest';
import { createMissingKinds } from '../../../src/watcher/missing-kinds.ts';

const missing = (kind: string, state = 'absent'): any => ({ kind, watch: { state }, steps: 0 });

/** A cluster that has Rollouts and no other custom kind. */
async function startCluster(clusterCount: number) {
  const paths: unknown[] = [];
  const server = createServer(({ url }, response) => {
    paths.push(url);
    const groups = [{ name: 'argoproj.io', versions: [{ version: 'v1alpha1' }] }];
    response.end(JSON.stringify(url === '/apis' ? { groups } : { resources: [{ name: 'rollouts', kind: 'Rollout' }] }));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const stopping = new AbortController();
  // The shortest pauses.
  const random = vi.spyOn(Math, 'random').mockReturnValue(0);
  onTestFinished(() => {
    random.mockRestore();
    stopping.abort();
    server.close().closeAllConnections();
  });
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const api = { server: url, namespace: 'default', requestOptions: async () => ({}) };
  return { paths, stopping, untilWorthListing: createMissingKinds(api, clusterCount, stopping.signal) };
}

test.each([
  [10, 'absent'],
  [10, 'forbidden'],
  [98, 'forbidden'],
])('with %i clusters, a kind that is %s waits for no check', async (clusterCount, state) => {
  const { untilWorthListing } = await startCluster(clusterCount);
  const watch = missing('Rollout', state);
  await untilWorthListing(watch);
  expect(watch.steps).toBe(0);
});

test('with many clusters, one reading of discovery tells which missing kinds to list', async () => {
  const { untilWorthListing, paths, stopping } = await startCluster(500);
  const listed: string[] = [];
  const [absent, ...others] = [missing('Bucket'), missing('Rollout'), missing('Pod', 'forbidden')].map((watch) =>
    untilWorthListing(watch).then(() => listed.push(watch.kind)),
  );
  await Promise.all(others);
  expect([listed.toSorted(), paths]).toEqual([
    ['Pod', 'Rollout'],
    ['/apis', '/apis/argoproj.io/v1alpha1'],
  ]);
  stopping.abort();
  await absent;
});
