import { expect, test } from 'vitest';
import { application, deployment } from '../support/objects.ts';
import { HOUR, MINUTE, START, timeline } from '../support/timeline.ts';

const workload = (name, metadata = {}) => deployment(name, { namespace: 'shop', ...metadata });
const shop = (options = {}) => application('shop', { reconciledAt: START, ...options });
const reasons = (t) => t.issues().map(({ reason, subject }) => `${reason} ${subject.name}`);

test('only hand-made and Helm-only workloads are raised, and only the first is announced', () => {
  const web = workload('web');
  const t = timeline({}, [
    shop({ manages: [web] }),
    web,
    workload('by-hand'),
    workload('copy', { annotations: { 'argocd.argoproj.io/tracking-id': 'shop:apps/Deployment:shop/web' } }),
    workload('chart', { annotations: { 'meta.helm.sh/release-name': 'chart' } }),
    workload('operated', { ownerReferences: [{ kind: 'Database', name: 'db', controller: true }] }),
    workload('coredns', { namespace: 'kube-system' }),
    workload('excused', { annotations: { 'driftbell.io/ignore': 'true' } }),
  ]);
  t.wait(2 * HOUR);
  expect(reasons(t)).toEqual(['UnmanagedWorkload by-hand', 'UnmanagedWorkload copy', 'HelmOnlyWorkload chart']);
  expect(t.heard()).toEqual(['60m post UnmanagedWorkload by-hand', '60m post UnmanagedWorkload copy']);
});

test('the gate opens only with an Application that deploys here, and a remote one covers no namesake', () => {
  const web = workload('web');
  const t = timeline({}, [web, shop({ destination: { server: 'https://far.example.com' }, manages: [web] })]);
  expect(reasons(t)).toEqual([]);
  t.put(application('local', { reconciledAt: START }));
  expect(reasons(t)).toEqual(['UnmanagedWorkload web']);
});

test('adopting a workload resolves it, and losing sight of its kind does not', () => {
  const web = workload('web');
  const t = timeline({}, [web, shop()]);
  t.wait(HOUR);
  t.feed('Deployment', 'forbidden');
  t.put(shop({ manages: [web], reconciledAt: t.now() }));
  t.wait(HOUR);
  t.feed('Deployment', 'live');
  t.wait(10 * MINUTE);
  expect(t.heard()).toEqual(['60m post UnmanagedWorkload web', '125m recovered UnmanagedWorkload web']);
});

test('an Application whose list is unreadable raises nothing in its namespace', () => {
  const t = timeline({}, [workload('web'), shop({ sync: 'Unknown' })]);
  expect(reasons(t)).toEqual([]);
});
