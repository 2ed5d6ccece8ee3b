import { expect, test } from 'vitest';
import { application, deployment, IN_CLUSTER } from '../../../support/objects.ts';
import { MINUTE, START, timeline } from '../../../support/timeline.ts';

const NAMES = ['cart', 'till', 'ledger'];
const ROLLUP = 'HealthDegraded same error in Applications';

function overQuota(name: string) {
  const message = `pods "${name}-5d9f7c-x2x9z" is forbidden: exceeded quota: main`;
  const conditions = [{ type: 'ReplicaFailure', status: 'True', reason: 'FailedCreate', message }];
  const workload = { ...deployment(name), status: { conditions } };
  const destination = { server: IN_CLUSTER, namespace: 'shop' };
  return [workload, application(name, { reconciledAt: START, health: 'Degraded', destination, manages: [workload] })];
}

test("a rollup of workloads' errors stays whole while their watch is down", () => {
  const t = timeline({}, NAMES.flatMap(overQuota));
  t.wait(30 * MINUTE);
  t.feed('Deployment', 'blind');
  t.wait(20 * MINUTE);
  t.feed('Deployment', 'live');
  t.wait(20 * MINUTE);
  expect(t.heard()).toEqual([`10m post ${ROLLUP}`]);
});

test('it still ends when its Applications recover meanwhile', () => {
  const t = timeline({ resolveAfter: '1m' }, NAMES.flatMap(overQuota));
  t.wait(30 * MINUTE);
  t.feed('Deployment', 'blind');
  for (const name of NAMES) t.status(name, { health: { status: 'Healthy' } });
  t.wait(5 * MINUTE);
  expect(t.heard()).toEqual([`10m post ${ROLLUP}`, `31m recovered ${ROLLUP}`]);
});
