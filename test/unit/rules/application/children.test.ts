import { expect, test } from 'vitest';
import { application, timestamp } from '../../../support/objects.ts';
import { MINUTE, SECOND, START, timeline } from '../../../support/timeline.ts';

const CLUSTERS = [{ name: 'hub' }, { name: 'spoke', destinations: ['spoke'] }];
const AT_ONCE = { rules: { HealthDegraded: { for: '0s' } } };

/** A parent on the hub, and its child in a spoke. */
function family(health: string, parentOptions = {}) {
  const child = { ...application('child', { reconciledAt: START, health }), cluster: 'spoke' };
  const destination = { name: 'spoke', namespace: 'argocd' };
  const options = { reconciledAt: START, health, destination, manages: [child], ...parentOptions };
  return [application('parent', options), child];
}

test.each(['blind', 'listing'])('a child still covers its parent while its spoke is %s', (state) => {
  const t = timeline({ clusters: CLUSTERS }, family('Degraded'));
  t.wait(30 * MINUTE);
  t.feed('Application', state, 'spoke');
  t.restartWorker();
  t.wait(2 * MINUTE);
  t.feed('Application', 'live', 'spoke');
  expect(t.heard()).toEqual(['10m post HealthDegraded child']);
});

test('it also still covers a sync wave that waits for it', () => {
  const message = 'waiting for healthy state of argoproj.io/Application/child';
  const operationState = { phase: 'Running', startedAt: timestamp(START), message };
  const t = timeline({ clusters: CLUSTERS }, family('Degraded', { status: { operationState } }));
  t.wait(90 * MINUTE);
  expect(t.issue('OperationStuck')).toMatchObject({ state: 'open' });
  t.feed('Application', 'blind', 'spoke');
  expect(t.heard()).toEqual(['10m post HealthDegraded child']);
});

test.each([
  [12, ['12m post HealthDegraded child']],
  [30, ['25m post HealthDegraded parent', '30m post HealthDegraded child']],
])('a pending child holds its parent for a limited time, in a spoke that is blind until minute %i', (back, heard) => {
  const t = timeline({ clusters: CLUSTERS }, family('Degraded'));
  t.feed('Application', 'blind', 'spoke');
  t.wait(back * MINUTE);
  t.feed('Application', 'live', 'spoke');
  expect(t.heard()).toEqual(heard);
});

test.each([
  [20, ['0m post HealthDegraded child']],
  [120, ['1m post HealthDegraded parent', '2m post HealthDegraded child']],
])("a parent waits up to a minute for its spoke's first list, which takes %i s", (seconds, heard) => {
  const t = timeline({ clusters: CLUSTERS, ...AT_ONCE }, family('Healthy'));
  t.feed('Application', 'listing', 'spoke');
  t.put(...family('Degraded'));
  t.wait(seconds * SECOND);
  t.feed('Application', 'live', 'spoke');
  expect(t.heard()).toEqual(heard);
});
