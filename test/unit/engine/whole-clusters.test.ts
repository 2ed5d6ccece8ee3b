import { expect, onTestFinished, test, vi } from 'vitest';
import { evaluate, hasWork } from '../../../src/engine/evaluate.ts';
import { applicationRule } from '../../../src/rules/application/rule.ts';
import { ISSUE_STAGES } from '../../../src/service/pipeline.ts';
import { application, deployment } from '../../support/objects.ts';
import { HOUR, MINUTE, SECOND, START, timeline } from '../../support/timeline.ts';

const BUDGET = { scopes: 50 };
const fleet = (options = {}) =>
  Array.from({ length: 200 }, (_, index) => application(`app-${index}`, { reconciledAt: START, ...options }));

test('a large cluster is queued over many evaluations, so that none outlasts the lease, and all of it is evaluated', () => {
  const engine = timeline({}, fleet()).engine();
  const [targets, evaluated] = [vi.spyOn(applicationRule, 'targets'), vi.spyOn(applicationRule, 'evaluate')];
  onTestFinished(() => void vi.restoreAllMocks());
  engine.sharedInputs = undefined;
  do {
    targets.mockClear();
    evaluate(engine, START, ISSUE_STAGES, BUDGET);
    expect(targets.mock.calls.length).toBeLessThanOrEqual(BUDGET.scopes);
  } while (hasWork(engine));
  expect(new Set(evaluated.mock.calls.map(([ref]) => ref)).size).toBe(200);
});

test('a parent whose timer ended out of sight is not sent before the child that explains it has been found', () => {
  const child = (health) => application('child', { reconciledAt: START, health });
  const parent = application('parent', { reconciledAt: START, health: 'Degraded', manages: [child('Healthy')] });
  const others = Array.from({ length: 200 }, (_, index) => deployment(`web-${index}`, { namespace: 'kube-system' }));
  const t = timeline({}, [...others, child('Healthy'), parent], { budget: BUDGET, step: HOUR });
  t.feed('Application', 'blind');
  t.put(child('Degraded'));
  t.wait(HOUR);
  t.feed('Application', 'live');
  expect(t.heard()).toEqual(['60m post HealthDegraded child']);
});

test('another cluster alerts meanwhile, and one that keeps changing still does', () => {
  const failing = (cluster) => ({ ...application('shop', { reconciledAt: START, health: 'Degraded' }), cluster });
  const t = timeline({ clusters: [{ name: 'large' }, { name: 'small' }] }, [
    ...fleet(),
    { ...fleet()[0], cluster: 'small' },
  ]);
  const engine = t.engine();
  t.setWorking(false);
  t.put(failing('large'), failing('small'));
  const changed = Array.from({ length: 5 }, () => {
    engine.wholeClusters.waiting.add(engine.cache.get('large')!);
    return evaluate(engine, START + MINUTE, ISSUE_STAGES, BUDGET).map(({ live }) => live?.subject.cluster);
  });
  expect(changed).toEqual([['small'], [], [], [], ['large']]);
});

/** A hub whose Applications are Degraded because of a child in a large spoke. None has been evaluated. */
function hubAndSpoke(childName: string, parentOptions = {}, hasGrandparent = false) {
  const degraded = { reconciledAt: START, health: 'Degraded' };
  const child = { ...application(childName, degraded), cluster: 'spoke' };
  const destination = { name: 'spoke', namespace: 'argocd' };
  const parent = application('parent', { ...degraded, destination, manages: [child], ...parentOptions });
  const others = fleet({ destination }).map((app, index) => ({ ...app, cluster: index % 2 ? 'hub' : 'spoke' }));
  const clusters = [{ name: 'hub' }, { name: 'spoke', destinations: ['spoke'] }];
  const t = timeline({ clusters }, others, { budget: BUDGET, step: HOUR });
  t.setWorking(false);
  t.put(parent, child);
  if (hasGrandparent) t.put(application('root', { ...degraded, manages: [parent] }));
  const changeSpoke = () => t.engine().wholeClusters.waiting.add(t.engine().cache.get('spoke')!);
  return { t, changeSpoke };
}

test.each([
  ['a child', 'child', false],
  ['a child of the same name', 'parent', false],
  ['a grandchild', 'child', true],
])("a hub's Application waits for %s in a spoke that is being queued", (_, name, hasGrandparent) => {
  const { t, changeSpoke } = hubAndSpoke(name, {}, hasGrandparent);
  t.wait(HOUR);
  changeSpoke();
  t.setWorking(true);
  expect(t.told.filter(({ did }) => did === 'post').map(({ issue }) => issue.key)).toEqual([
    `spoke/health/Application/argocd/${name}`,
  ]);
});

test('its other issues do not wait, and a spoke that keeps changing holds it only once', () => {
  const { t, changeSpoke } = hubAndSpoke('child', { sync: 'OutOfSync', automated: {} });
  const opened = Array.from({ length: 5 }, () => {
    changeSpoke();
    return evaluate(t.engine(), START + HOUR, ISSUE_STAGES, BUDGET)
      .filter(
        ({ before, live }) => live?.subject.name === 'parent' && live.state === 'open' && before?.state !== 'open',
      )
      .map(({ live }) => live?.category);
  });
  expect(opened).toEqual([['drift'], [], [], [], ['health']]);
});

test.each([
  ['the first rule', application('shop', { reconciledAt: START, sync: 'OutOfSync' }), 'OutOfSyncManual'],
  ['a later rule', deployment('shop'), 'UnmanagedWorkload'],
])('a cluster that keeps changing still gets to the end of its backlog, for %s', (_, last, reason) => {
  const others = Array.from({ length: 100 }, (_, index) => deployment(`web-${index}`, { namespace: 'kube-system' }));
  const t = timeline({}, [...fleet(), ...others]);
  const engine = t.engine();
  // What a list finds is not urgent.
  t.feed('Application', 'blind');
  t.put(last);
  t.setWorking(false);
  const cluster = engine.cache.get('default')!;
  const watches = cluster.watchStatus.watches.map((watch) => ({ ...watch, state: 'live' as const }));
  cluster.watchStatus = { ...cluster.watchStatus, watches };
  for (let second = 0; second < 100; second++) {
    engine.wholeClusters.waiting.add(cluster);
    evaluate(engine, START + second * SECOND, ISSUE_STAGES, BUDGET);
  }
  expect(t.issues().filter(({ subject }) => subject.name === 'shop')).toMatchObject([{ reason }]);
});
