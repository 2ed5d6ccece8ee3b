import { expect, test } from 'vitest';
import { hasQueued, turnsWithin } from '../../../src/engine/schedule.ts';
import { createWorkQueue, enqueue } from '../../../src/engine/work-queue.ts';
import { evaluate, hasWork } from '../../../src/engine/evaluate.ts';
import { RULES } from '../../../src/rules/registry.ts';
import { ISSUE_STAGES } from '../../../src/service/pipeline.ts';
import { application } from '../../support/objects.ts';
import { HOUR, SECOND, START, timeline } from '../../support/timeline.ts';

/** The time is up whenever it is looked at. */
const NO_TIME = { scopes: 1000, time: { ms: 0, clock: () => 0 } };

const app = (name, options = {}) => application(name, { reconciledAt: START, ...options });
const apps = (count, options = {}) => Array.from({ length: count }, (_, index) => app(`app-${index}`, options));
const isRollupRule = ({ order }) => order === 'first' || order === 'rollup';

function queueOf(rules, count) {
  const queue = createWorkQueue();
  for (const { name } of rules) for (let index = 0; index < count; index++) enqueue(queue, `${name}|prod|${index}`);
  return queue;
}

test('a fresh event goes before a backlog', () => {
  const t = timeline({}, apps(200));
  t.engine().sharedInputs = undefined;
  evaluate(t.engine(), START, ISSUE_STAGES, NO_TIME);
  t.setWorking(false);
  t.status('app-199', { health: { status: 'Degraded' } });
  const changes = evaluate(t.engine(), START, ISSUE_STAGES, NO_TIME);
  expect(changes.map(({ live }) => live?.subject.name)).toEqual(['app-199']);
  expect(t.engine().workQueue.queued.get('application')).toContain('application|default|argocd/app-198');
  expect(hasWork(t.engine())).toBe(true);
});

test('no rule starves behind one that always has more to do', () => {
  const members = RULES.filter((rule) => !isRollupRule(rule as any));
  const queue = queueOf(members, 1);
  const seen = new Set();
  for (let second = 0; second <= 10; second++) {
    queue.queued.set(members[0]!.name, queueOf([members[0]], 100).queued.get(members[0]!.name)!);
    for (const [rule] of turnsWithin(queue, START + second * SECOND, NO_TIME)) seen.add(rule);
    expect(seen.size).toBe(second < 10 ? 1 : members.length);
  }
});

test.each([
  ['time', NO_TIME],
  ['count', { scopes: 70 }],
])('when the %s runs out, each scope still gets one turn, and no member before a queued rollup', (_, budget) => {
  const queue = queueOf(RULES, 30);
  const turns: any[] = [];
  let evaluations = 0;
  for (; hasQueued(queue) && evaluations < 100; evaluations++) turns.push(...turnsWithin(queue, START, budget));
  expect(evaluations).toBeGreaterThan(2);
  expect(turns.map(([rule]) => rule.name)).toEqual(RULES.flatMap(({ name }) => Array(30).fill(name)));
});

test('a rollup whose members take many evaluations is one message, and so is its end', () => {
  const message = 'Failed to load target state: failed to list refs: dial tcp 10.0.0.7:443: i/o timeout';
  const t = timeline({}, apps(120), { budget: NO_TIME, step: HOUR });
  t.setWorking(false);
  t.put(...apps(120, { sync: 'Unknown', status: { conditions: [{ type: 'ComparisonError', message }] } }));
  t.wait(HOUR);
  t.setWorking(true);
  const rollup = t.issue('SourceUnreachable')!;
  expect([rollup.affected, t.issues().filter(({ coveredBy }) => coveredBy === rollup.key).length]).toEqual([120, 120]);
  t.put(...apps(120));
  t.wait(HOUR);
  expect(t.told.filter(({ did }) => did !== 'update').map(({ issue }) => [issue.key, issue.state])).toEqual([
    [rollup.key, 'open'],
    [rollup.key, 'resolved'],
  ]);
  expect(t.issues()).toEqual([]);
});

test('neither the time nor the count runs out between an issue and the one that causes it', () => {
  const child = app('child', { health: 'Degraded' });
  const heard = (budget?) => {
    const t = timeline({}, [], { budget, step: HOUR });
    t.setWorking(false);
    t.put(app('parent', { health: 'Degraded', manages: [child] }), ...apps(120), child);
    t.wait(HOUR);
    t.restartWorker();
    t.setWorking(true);
    return t.heard();
  };
  expect(heard()).toEqual(['60m post HealthDegraded child']);
  expect(heard(NO_TIME)).toEqual(heard());
  expect(heard({ scopes: 60 })).toEqual(heard());
});

test('a chain of causes that is spread over a backlog is one message', () => {
  const child = app('child', { health: 'Degraded' });
  const parent = app('parent', { health: 'Degraded', manages: [child] });
  const t = timeline({}, [], { budget: { scopes: 20 }, step: HOUR });
  t.setWorking(false);
  t.put(app('root', { health: 'Degraded', manages: [parent] }), ...apps(120).slice(60), parent, ...apps(60), child);
  t.wait(HOUR);
  t.restartWorker();
  t.setWorking(true);
  expect(t.heard()).toEqual(['60m post HealthDegraded child']);
});

test('a parent that comes first in the queue waits for a child whose timer has only begun', () => {
  const child = (health) => app('child', { health });
  const t = timeline({}, [app('parent', { health: 'Degraded', manages: [child('Healthy')] }), child('Healthy')], {
    step: HOUR,
  });
  t.setWorking(false);
  t.wait(HOUR);
  t.status('child', { health: { status: 'Degraded' } });
  t.restartWorker();
  t.setWorking(true);
  t.wait(HOUR);
  expect(t.heard()).toEqual(['120m post HealthDegraded child']);
});
