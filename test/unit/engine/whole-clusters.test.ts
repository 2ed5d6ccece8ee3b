import { expect, onTestFinished, test, vi } from 'vitest';
import { evaluate, hasWork } from '../../../src/engine/evaluate.ts';
import { applicationRule } from '../../../src/rules/application/rule.ts';
import { ISSUE_STAGES } from '../../../src/service/pipeline.ts';
import { application } from '../../support/objects.ts';
import { START, timeline } from '../../support/timeline.ts';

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

test('its rollups form in the first of them, before a member that is queued anyway', () => {
  const t = timeline({}, []);
  t.feed('Application', 'listing');
  const message = 'Failed to load target state: failed to list refs: dial tcp 10.0.0.7:443: i/o timeout';
  const failing = { sync: 'Unknown', status: { conditions: [{ type: 'ComparisonError', message }] } };
  t.put(...fleet(), ...['a', 'b', 'c', 'd'].map((name) => application(name, { reconciledAt: START, ...failing })));
  const engine = t.engine();
  const cluster = engine.cache.get('default')!;
  const watches = cluster.watchStatus.watches.map((watch) => ({ ...watch, state: 'live' as const }));
  cluster.watchStatus = { ...cluster.watchStatus, watches };
  const changes = evaluate(engine, START, ISSUE_STAGES, BUDGET);
  expect(changes.map(({ live }) => live?.reason)).toContain('SourceUnreachable');
  expect(engine.wholeClusters.current).toBeDefined();
});
