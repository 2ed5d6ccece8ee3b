import { expect, onTestFinished, test, vi } from 'vitest';
import { evaluate, hasWork } from '../../../src/engine/evaluate.ts';
import { applicationRule } from '../../../src/rules/application/rule.ts';
import { ISSUE_STAGES } from '../../../src/service/pipeline.ts';
import { application, deployment } from '../../support/objects.ts';
import { HOUR, MINUTE, START, timeline } from '../../support/timeline.ts';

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
