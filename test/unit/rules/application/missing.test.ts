import { expect, test } from 'vitest';
import { summaryOf } from '../../../../src/views/issue.ts';
import { application, deployment, timestamp } from '../../../support/objects.ts';
import { HOUR, START, timeline } from '../../../support/timeline.ts';

const web = deployment('web', { namespace: 'shop' });
const REVISION = application('shop').status.sync.revision;
const history = [{ id: 0, revision: REVISION, deployedAt: timestamp(START - HOUR) }];
const operationState = { phase: 'Succeeded', finishedAt: timestamp(START - HOUR), syncResult: { revision: REVISION } };

const shop = ({ status = {}, ...options }: any = {}) =>
  application('shop', {
    reconciledAt: START,
    automated: {},
    manages: [web],
    status: { history, operationState, ...status },
    ...options,
  });

function afterDeletion(options) {
  const t = timeline({}, [shop(), web]);
  t.remove(web);
  t.put(shop({ sync: 'OutOfSync', ...options }));
  t.wait(2 * HOUR);
  return t;
}

test.each([
  ['3.4, which stays Healthy', 'Healthy'],
  ['3.1, which says Missing', 'Missing'],
])('a deleted Deployment under auto-sync is one critical HealthMissing on Argo CD %s', (_, health) => {
  const t = afterDeletion({ health });
  expect(t.heard()).toEqual(['15m post HealthMissing shop']);
  expect(t.issue('HealthMissing')?.severity).toBe('critical');
  expect(summaryOf(t.issue('HealthMissing'), t.now())).toContain('Deployment shop/web');

  t.put(web, shop({ reconciledAt: t.now() }));
  t.wait(HOUR);
  expect(t.told.at(-1)).toMatchObject({ did: 'recovered', issue: { reason: 'HealthMissing' } });
  expect(t.heard()).toHaveLength(2);
});

test('a resource that a new revision has yet to create was not deleted', () => {
  const t = timeline({}, [
    shop({ sync: 'OutOfSync', status: { sync: { status: 'OutOfSync', revision: 'a'.repeat(40) } } }),
  ]);
  t.wait(2 * HOUR);
  expect(t.heard()).toEqual(['15m post OutOfSync shop']);
});

test('without auto-sync, a deleted resource is drift', () => {
  expect(
    afterDeletion({ automated: undefined })
      .issues()
      .map(({ reason }) => reason),
  ).toEqual(['OutOfSyncManual']);
});

test('losing the right to read Deployments neither raises it nor ends it', () => {
  const unseen = timeline({}, [shop()]);
  unseen.feed('Deployment', 'forbidden');
  unseen.put(shop({ sync: 'OutOfSync' }));
  unseen.wait(2 * HOUR);
  expect(unseen.issue('HealthMissing')).toBeUndefined();

  const open = afterDeletion({});
  open.feed('Deployment', 'forbidden');
  open.wait(HOUR);
  expect(open.issue('HealthMissing')?.state).toBe('open');
});

test.each(['Healthy', 'Progressing', 'Missing'])('turning auto-sync off while it is %s is no recovery', (health) => {
  const t = afterDeletion({});
  t.put(shop({ sync: 'OutOfSync', health, automated: undefined, reconciledAt: t.now() }));
  t.wait(HOUR / 2);
  const told = t.told.filter(({ issue }) => issue.category === 'health');
  expect(told.map(({ did }) => did)).toEqual(['post', 'excluded']);
});

test('a resource that is put back as auto-sync is turned off has recovered', () => {
  const t = afterDeletion({});
  t.put(web, shop({ automated: undefined, reconciledAt: t.now() }));
  t.wait(HOUR);
  expect(t.heard()).toEqual(['15m post HealthMissing shop', '125m recovered HealthMissing shop']);
});

test('a commit that changes many other resources does not end it', () => {
  const t = afterDeletion({});
  const changed = (kind, name) => ({ group: 'apps', kind, namespace: 'shop', name, status: 'OutOfSync' });
  const others = Array.from({ length: 30 }, (_, index) => changed('DaemonSet', `agent-${index}`));
  t.status('shop', {
    sync: { status: 'OutOfSync', revision: 'b'.repeat(40) },
    resources: [...others, changed('Deployment', 'web')],
  });
  t.wait(HOUR);
  expect(t.issue('HealthMissing')?.state).toBe('open');
});

test('a Deployment that is back a moment before Argo CD says Synced is no news of drift', () => {
  const t = afterDeletion({});
  t.put(web);
  t.wait(2000);
  t.put(shop({ reconciledAt: t.now() }));
  t.wait(HOUR);
  expect(t.told.map(({ did, issue }) => `${did} ${issue.reason}`)).toEqual([
    'post HealthMissing',
    'recovered HealthMissing',
  ]);
});

test('drift that outlasts the return of a Deployment is told once HealthMissing has ended', () => {
  const t = afterDeletion({});
  t.put(web);
  t.wait(HOUR);
  expect(t.told.map(({ did, issue }) => `${did} ${issue.reason}`)).toEqual([
    'post HealthMissing',
    'recovered HealthMissing',
    'post SelfHealOff',
  ]);
});
