import { expect, test } from 'vitest';
import { applySilence } from '../../../src/engine/engine.ts';
import { issueLines, issueView, summaryOf } from '../../../src/views/issue.ts';
import { HOUR, MINUTE, SECOND, START, timeline } from '../../support/timeline.ts';

const TWO_RECEIVERS = { receivers: { ops: { console: {} }, edge: { console: {} } } };

const clustersNamed = (names: string[]) => names.map((name) => ({ name, context: name }));

function fleet(size: number, config = {}, options = {}) {
  const names = Array.from({ length: size }, (_, index) => `c${index}`);
  const t = timeline({ clusters: clustersNamed(names), ...config }, [], options);
  const startSelfRule = () => {
    t.engine().selfStatus = { since: START, receiverFailures: new Map() };
    t.engine().sharedInputs = undefined;
  };
  startSelfRule();
  const reload = (changed: object) => {
    t.setWorking(false);
    t.restartWorker({ clusters: clustersNamed(names), ...config, ...changed });
    startSelfRule();
    t.setWorking(true);
  };
  const set = (state: string, ...numbers: number[]) => {
    for (const number of numbers) t.feed('Application', state, names[number]);
  };
  const news = () =>
    t.told.filter(({ did }) => did !== 'update').map(({ to, did, issue }) => `${to} ${did} ${issue.key}`);
  return { ...t, set, news, reload };
}

test('one dead watcher of 500 clusters is told once, and so is its end', () => {
  const t = fleet(500, {}, { budget: { scopes: 100 }, step: MINUTE });
  t.stopWatching();
  t.wait(5 * MINUTE);
  expect(t.news()).toEqual(['console post self/Clusters/clusters']);
  expect(summaryOf(t.told[0].issue, t.now())).toMatch(/unable to watch 500 clusters .*: no watcher is running$/);
  expect(t.issues().find(({ key }) => key === 'c7/self/Cluster/c7')?.coveredBy).toBe('self/Clusters/clusters');
  t.relist();
  t.wait(10 * MINUTE);
  expect(t.news()).toEqual(['console post self/Clusters/clusters', 'console recovered self/Clusters/clusters']);
  expect(t.told.at(-1)?.issue.affected).toBe(500);
});

test('with no timer, it is still told once', () => {
  const t = fleet(20, { rules: { WatchBlind: { for: '0s' } } }, { step: SECOND });
  t.set('blind', 3, 4, 5, 6);
  t.wait(MINUTE);
  expect(t.heard()).toEqual(['0m post WatchBlind clusters']);
  expect(issueLines(issueView(t.told[0].issue, t.now()))).toContain('- Affected: c3, c4, c5, c6');
});

test('one or two blind clusters are told by themselves, under their own keys', () => {
  const t = fleet(5);
  t.set('blind', 1, 2);
  t.wait(5 * MINUTE);
  t.set('blind', 3);
  t.wait(5 * MINUTE);
  expect(t.heard()).toEqual(['2m post WatchBlind c1', '2m post WatchBlind c2', '7m post WatchBlind c3']);
  expect(t.told[0].issue.key).toBe('c1/self/Cluster/c1');
});

test('a cluster that stays blind when the others are back is announced', () => {
  const t = fleet(5);
  t.set('blind', 0, 1, 2, 3);
  t.wait(5 * MINUTE);
  t.set('live', 0, 1, 3);
  t.wait(10 * MINUTE);
  expect(t.news()).toEqual([
    'console post self/Clusters/clusters',
    'console replaced self/Clusters/clusters',
    'console post c2/self/Cluster/c2',
  ]);
});

test('an old rollup hides neither a cluster that goes blind later nor a watcher that dies', () => {
  const t = fleet(20);
  t.set('blind', 1, 2, 3);
  t.wait(HOUR);
  t.set('blind', 4);
  t.wait(HOUR);
  t.stopWatching();
  t.wait(HOUR);
  expect(t.heard()).toEqual([
    '2m post WatchBlind clusters',
    '62m post WatchBlind c4',
    '122m post WatchBlind clusters-2',
  ]);
});

test('it goes to the receivers of the blind clusters, and to no others', () => {
  const routes = [{ match: { cluster: ['c0', 'c4'] }, to: 'edge' }, { to: 'ops' }];
  for (const [last, told] of [
    [3, ['ops']],
    [4, ['edge', 'ops']],
  ] as const) {
    const t = fleet(5, { ...TWO_RECEIVERS, routes });
    t.set('blind', 1, 2, last);
    t.wait(5 * MINUTE);
    expect(t.news().sort()).toEqual(told.map((to) => `${to} post self/Clusters/clusters`));
  }
});

test.for([
  [{ cluster: ['c0'] }, 1],
  [{ cluster: ['!c3'] }, 1],
  [{ name: ['!c3'] }, 1],
  [{ name: ['c*', '!c3'] }, 1],
  [{ kind: ['!Cluster'] }, 1],
  [{ name: ['!other'] }, 0],
] as const)('a silence on %j hides no cluster that it leaves out', ([match, posts]) => {
  const t = fleet(5);
  applySilence(t.engine(), 's1', { id: 's1', match, until: START + HOUR } as any);
  t.stopWatching();
  t.wait(5 * MINUTE);
  expect(t.heard()).toEqual(Array(posts).fill('2m post WatchBlind clusters'));
});

test('it is only as severe as its clusters, and does not count one for which the rule is off', () => {
  const overrides = [
    { match: { cluster: 'c0' }, enabled: false },
    { match: { cluster: ['c1', 'c2', 'c3'] }, severity: 'warning' },
  ];
  const t = fleet(5, { rules: { WatchBlind: { overrides } } });
  t.set('blind', 0, 1, 2, 3);
  t.wait(5 * MINUTE);
  expect(t.told.map(({ issue }) => [issue.severity, issue.affected])).toEqual([['warning', 3]]);
});

test('its message does not say which cluster it is in', () => {
  const t = fleet(5);
  t.set('blind', 1, 2, 3);
  t.wait(5 * MINUTE);
  const text = issueLines(issueView(t.told[0].issue, t.now())).join('\n');
  expect(text).toContain('Affected: c1, c2, c3');
  expect(text).not.toMatch(/in cluster|Where/);
});

test.for([
  { to: ['edge'], told: ['edge post self/Clusters/clusters'] },
  { to: [], told: [] },
])('a route for WatchBlind that none of its clusters would reach does not take it: $to', ({ to, told }) => {
  const routes = [
    { match: { cluster: '!c0' }, to },
    { match: { reason: 'WatchBlind' }, to: 'ops' },
  ];
  const t = fleet(5, { ...TWO_RECEIVERS, routes });
  t.set('blind', 1, 2, 3);
  t.wait(5 * MINUTE);
  expect(t.news()).toEqual(told);
});

test.for([{ do: 'ack' }, { do: 'snooze', for: HOUR }])('after its $do, a further blind cluster is news', (action) => {
  const t = fleet(5);
  t.set('blind', 1, 2, 3);
  t.wait(2 * MINUTE);
  t.act('clusters', action);
  t.wait(MINUTE);
  t.set('blind', 4);
  t.wait(5 * MINUTE);
  expect(t.heard()).toEqual(['2m post WatchBlind clusters', '5m post WatchBlind c4']);
});

test('a silence on it does not hide a cluster that goes blind afterwards', () => {
  const t = fleet(5);
  t.set('blind', 1, 2, 3);
  t.wait(2 * MINUTE);
  applySilence(t.engine(), 's1', { id: 's1', match: { name: ['clusters'] }, until: START + HOUR } as any);
  t.wait(MINUTE);
  t.set('blind', 4);
  t.wait(5 * MINUTE);
  expect(t.heard()).toEqual(['2m post WatchBlind clusters', '5m post WatchBlind c4']);
});

test.for([
  ['removed from the config', { clusters: clustersNamed(['c0', 'c4', 'c5']) }],
  ['removed, with no resolveAfter', { clusters: clustersNamed(['c0', 'c4', 'c5']), resolveAfter: '0s' }],
  ['no longer checked', { rules: { WatchBlind: { overrides: [{ match: { cluster: 'c*' }, enabled: false }] } } }],
] as const)('it is not called resolved when its clusters are %s', ([, changed]) => {
  const t = fleet(6);
  t.set('blind', 1, 2, 3);
  t.wait(5 * MINUTE);
  t.reload(changed);
  t.wait(10 * MINUTE);
  expect(t.news()).toEqual(['console post self/Clusters/clusters', 'console excluded self/Clusters/clusters']);
});

test.for(['0s', '1s', '1m'])('it is resolved when its clusters are back, with a resolveAfter of %s', (resolveAfter) => {
  const t = fleet(5, { resolveAfter }, { step: SECOND });
  t.stopWatching();
  t.wait(3 * MINUTE);
  t.relist();
  t.wait(2 * MINUTE);
  expect(t.news()).toEqual(['console post self/Clusters/clusters', 'console recovered self/Clusters/clusters']);
});

test('it carries on when another cluster is put first in the config', () => {
  const t = fleet(5);
  t.set('blind', 1, 2, 3);
  t.wait(5 * MINUTE);
  t.reload({ clusters: clustersNamed(['c4', 'c0', 'c1', 'c2', 'c3']) });
  t.wait(10 * MINUTE);
  expect(t.news()).toEqual(['console post self/Clusters/clusters']);
  t.set('live', 1, 2, 3);
  t.wait(10 * MINUTE);
  expect(t.news().slice(1)).toEqual(['console recovered self/Clusters/clusters']);
});

test('its clusters are not announced one by one when the first cluster is removed', () => {
  const t = fleet(6);
  t.set('blind', 1, 2, 3);
  t.wait(MINUTE);
  // Stored after the rollup, it is evaluated once that has ended, and before the new first cluster is.
  t.set('blind', 4);
  t.wait(5 * MINUTE);
  t.reload({ clusters: clustersNamed(['c5', 'c1', 'c2', 'c3', 'c4']) });
  t.wait(10 * MINUTE);
  expect(t.news()).toEqual(['post', 'excluded', 'post'].map((did) => `console ${did} self/Clusters/clusters`));
});

const quiet = (from: string, to: string, holdCritical = true) => ({ from, to, holdCritical });

test.for([
  { others: quiet('20:00', '08:00'), at: '2m' },
  { others: quiet('08:00', '20:00', false), at: '2m' },
  { others: quiet('08:00', '10:00'), at: '60m' },
  { others: quiet('08:00', '20:00'), at: '120m' },
])("one cluster's quiet hours do not hold back the others: $others", ({ others, at }) => {
  const routes = [
    { match: { cluster: 'c1' }, to: 'ops', quietHours: quiet('08:00', '11:00') },
    { to: 'ops', quietHours: others },
  ];
  const t = fleet(5, { ...TWO_RECEIVERS, routes }, { step: MINUTE });
  t.set('blind', 1, 2, 3);
  t.wait(3 * HOUR);
  expect(t.heard()).toEqual([`${at} post WatchBlind clusters`]);
});

test('a receiver keeps its quiet hours when its own cluster is back', () => {
  const routes = [{ match: { cluster: 'c1' }, to: 'edge', quietHours: quiet('08:00', '12:00') }, { to: 'ops' }];
  const t = fleet(5, { ...TWO_RECEIVERS, routes }, { step: MINUTE });
  t.set('blind', 1, 2, 3, 4);
  t.wait(10 * MINUTE);
  t.set('live', 1);
  t.wait(HOUR);
  expect(t.news()).toEqual(['ops post self/Clusters/clusters']);
});

test("a blind cluster's message keeps the wording of release 0.1.0, whose workers would change it back", () => {
  const t = fleet(2);
  t.set('blind', 1);
  t.wait(5 * MINUTE);
  const details = () => t.issue('WatchBlind')!.description.details;
  expect(details()).toEqual(['Not watched: Applications']);
  t.issue('WatchBlind')!.description.details = ['Out of sight: Applications'];
  t.feed('GitRepository', 'blind', 'c1');
  expect(details()).toEqual(['Out of sight: Applications, GitRepositorys']);
});
