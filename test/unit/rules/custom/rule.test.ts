import { describe, expect, test } from 'vitest';
import { factsOf } from '../../../../src/model/cluster.ts';
import { issueView } from '../../../../src/views/issue.ts';
import { appProject, controllerStatefulSet, deployment, referenceTo } from '../../../support/objects.ts';
import { app, silence } from '../../../support/on-call.ts';
import { HOUR, MINUTE, START, timeline } from '../../../support/timeline.ts';

const RULE = { name: 'TracksHead', kind: 'Application', when: "object.spec.source.targetRevision == 'HEAD'" };
const configWith = (rule = {}, rest = {}) => ({ customRules: [{ ...RULE, ...rule }], ...rest });
const tracking = (name, targetRevision, options = {}) =>
  app(name, { spec: { source: { targetRevision } }, ...options });
const sourceless = (name) => app(name, { spec: { source: undefined } });
const start = (config, ...objects) => timeline(config, objects, { step: MINUTE });
const endings = (t) => t.resolved.map(({ subject, resolution }) => `${resolution} ${subject.name}`);
const storedFacts = (t) => JSON.stringify([...factsOf(t.engine().cache.get('default'), 'Application')]);

test('opens after its timer, once, and resolves after resolveAfter', () => {
  const rule = { for: '10m', severity: 'critical', summary: 'tracks HEAD', action: 'Pin a tag.' };
  const t = start(configWith(rule), tracking('shop', 'v1'), tracking('cart', 'v1'));
  t.put(tracking('shop', 'HEAD'), tracking('cart', 'HEAD'));
  t.wait(5 * MINUTE);
  t.put(tracking('cart', 'v2'));
  t.wait(25 * MINUTE);
  expect(t.issues()).toMatchObject([
    {
      key: 'default/custom/Application/argocd/shop/TracksHead',
      category: 'custom',
      severity: 'critical',
      description: { what: 'shop tracks HEAD', action: 'Pin a tag.' },
      firstSeen: START,
      firstSeenExact: true,
    },
  ]);
  t.put(tracking('shop', 'v2', { reconciledAt: t.now() }));
  t.wait(10 * MINUTE);
  expect(t.heard()).toEqual(['10m post TracksHead shop', '35m recovered TracksHead shop']);
});

test.each([
  ['tracks HEAD', 'shop had been breaking the rule TracksHead for 5m', ['shop tracks HEAD']],
  [
    'uses a chart that has no pin',
    'shop had been breaking the rule TracksHead for 5m',
    [expect.stringContaining('has')],
  ],
  ['has tracked HEAD', 'shop had tracked HEAD for 5m', []],
  ['Has tracked HEAD.', 'shop had tracked HEAD for 5m', []],
  [undefined, 'shop had been breaking the rule TracksHead for 5m', []],
])('an ending does not say that the problem still holds: %s', (summary, ending, details) => {
  const t = start(configWith({ summary }), tracking('shop', 'v1'));
  t.put(tracking('shop', 'HEAD'));
  t.wait(5 * MINUTE);
  t.put(tracking('shop', 'v2', { reconciledAt: t.now() }));
  t.wait(10 * MINUTE);
  expect(issueView(t.resolved[0], t.now())).toMatchObject({ summary: ending, details });
});

test('a worker that runs late counts from when the watcher saw it begin', () => {
  const t = start(configWith({ for: '10m' }), tracking('shop', 'v1'));
  t.setWorking(false);
  t.put(tracking('shop', 'HEAD'));
  t.wait(20 * MINUTE);
  t.setWorking(true);
  expect(t.issue('TracksHead')).toMatchObject({ state: 'open', firstSeen: START });
});

test('two rules on one object are two issues, each routed and silenced by its own reason', () => {
  const t = start({
    customRules: [RULE, { ...RULE, name: 'Always', when: 'true' }, { ...RULE, name: 'Muted', when: 'true' }],
    receivers: { head: { console: {} }, rest: { console: {} } },
    routes: [
      { match: { reason: 'Tracks*' }, to: 'head' },
      { match: { category: 'custom' }, to: 'rest' },
    ],
  });
  silence(t, { reason: ['Muted'] }, HOUR);
  t.put(tracking('shop', 'HEAD'));
  expect(t.told.map(({ to, issue }) => `${to} ${issue.reason}`)).toEqual(['head TracksHead', 'rest Always']);
});

test('an update that changes only reconciledAt can change the verdict', () => {
  const t = start(configWith({ when: "object.status.reconciledAt > '2026-03-02T09:05'" }), app('shop'));
  t.wait(10 * MINUTE);
  expect(t.heard()).toEqual(['6m post TracksHead shop']);
});

test('checks only what its match takes, and an object that leaves it has not recovered', () => {
  const prod = { labels: { env: 'prod' } };
  const t = start(
    configWith({ match: prod }),
    tracking('shop', 'HEAD', prod),
    tracking('dev', 'HEAD'),
    sourceless('new'),
  );
  expect(t.notChecked()).toEqual([]);
  t.put(tracking('shop', 'HEAD'));
  expect(t.heard()).toEqual(['0m post TracksHead shop', '0m excluded TracksHead shop']);
});

const OVERRIDES = [
  { match: { labels: { env: 'prod' } }, for: '5m', severity: 'critical' },
  { match: { team: 'lab' }, enabled: false },
];

test.each([
  ['in the rule', configWith({ for: '1h', overrides: OVERRIDES })],
  ['under rules', configWith({}, { rules: { TracksHead: { for: '1h', overrides: OVERRIDES } } })],
])('takes overrides %s, and does not note a failure where it is off', (_, config) => {
  const lab = { labels: { team: 'lab' } };
  const t = start(config, tracking('shop', 'HEAD', { labels: { env: 'prod' } }), tracking('cart', 'HEAD'));
  t.put(tracking('toy', 'HEAD', lab), app('new', { ...lab, spec: { source: undefined } }));
  t.wait(2 * HOUR);
  expect(t.heard()).toEqual(['5m post TracksHead shop', '60m post TracksHead cart']);
  expect(t.issues().map(({ severity }) => severity)).toEqual(['critical', 'warning']);
  expect(t.notChecked()).toEqual([]);
});

test("a team's rule starts to check an Application when its project joins that team", () => {
  const teams = { teams: { pay: { chat: { console: {} } } }, routes: [{ to: 'team.chat' }] };
  const t = start(configWith({ match: { team: 'pay' } }, teams), tracking('shop', 'HEAD'), appProject());
  expect(t.issues()).toEqual([]);
  t.put(appProject('default', { labels: { team: 'pay' } }));
  expect(t.told).toMatchObject([{ to: 'pay.chat', did: 'post' }]);
});

test('a match on labels finds a workload that an operator owns', () => {
  const owned = deployment('db', { labels: { env: 'prod' }, ownerReferences: [referenceTo(app('operator'))] });
  const t = start(configWith({ kind: 'Deployment', when: 'true', match: { labels: { env: 'prod' } } }), owned);
  expect(t.heard()).toEqual(['0m post TracksHead db']);
});

test('an object that is deleted, replaced or opted out has not recovered', () => {
  const ignore = { annotations: { 'driftbell.io/ignore': 'true' } };
  const t = start(
    configWith(),
    ...['gone', 'anew', 'own'].map((name) => tracking(name, 'HEAD', { uid: name, project: name })),
  );
  t.remove(tracking('gone', 'HEAD'));
  t.put(tracking('anew', 'v1', { uid: 'another' }));
  const project = appProject('own');
  t.put({ ...project, metadata: { ...project.metadata, ...ignore } });
  expect(endings(t)).toEqual(['deleted gone', 'deleted anew', 'excluded own']);
});

test("Argo CD's controller, whose fact outlives it, ends its issue when it is deleted", () => {
  const t = start(configWith({ kind: 'StatefulSet', when: 'true' }), controllerStatefulSet());
  t.remove(controllerStatefulSet());
  expect(t.resolved).toMatchObject([{ reason: 'TracksHead', resolution: 'deleted' }]);
  expect(t.notChecked()).toEqual([]);
});

test('a failure makes the object not checked, and neither opens nor resolves anything', () => {
  const t = start(configWith(), tracking('shop', 'HEAD'), sourceless('new'));
  t.put(sourceless('shop'));
  t.wait(HOUR);
  const why = expect.stringContaining('the rule TracksHead failed: object.spec.source is not set');
  expect(t.notChecked()).toEqual([
    { what: 'Application argocd/new in default', why },
    { what: 'Application argocd/shop in default', why },
  ]);
  t.put(...['shop', 'new'].map((name) => tracking(name, 'v1', { reconciledAt: t.now() })));
  t.wait(10 * MINUTE);
  expect(t.heard()).toEqual(['0m post TracksHead shop', '65m recovered TracksHead shop']);
  expect(t.notChecked()).toEqual([]);
});

test('nothing that an expression reads is stored', () => {
  const secret = { spec: { info: [{ value: 'hunter2' }] } };
  const whens = ["object.spec.info[0].value != ''", 'bool(object.spec.info[0].value)'];
  const t = start({ customRules: whens.map((when, n) => ({ ...RULE, name: `Rule${n}`, when })) }, app('shop', secret));
  expect([t.issues().length, t.notChecked().length]).toEqual([1, 1]);
  expect(JSON.stringify([storedFacts(t), t.issues(), t.notChecked()])).not.toContain('hunter2');
});

test('a status that Argo CD no longer updates proves no recovery', () => {
  const t = start(configWith({ when: 'has(object.status.odd)' }), app('shop', { status: { odd: true } }), app('cart'));
  t.freeze('shop');
  t.wait(2 * HOUR);
  t.put(app('shop'));
  t.wait(HOUR);
  expect(t.issue('TracksHead')).toMatchObject({ state: 'open', clearSince: undefined });
});

describe('a change to the config', () => {
  function opened() {
    const t = start(configWith(), tracking('shop', 'HEAD'), tracking('cart', 'main'), tracking('fine', 'v1'));
    t.act('shop', { do: 'ack' });
    t.wait(HOUR);
    return t;
  }
  function reload(t, config) {
    t.restartWorker(config);
    t.reloadWatcher(config);
    t.wait(10 * MINUTE);
  }
  const WIDER = configWith({ when: "object.spec.source.targetRevision in ['HEAD', 'main']" });
  const OTHER = configWith({ when: "object.spec.source.targetRevision == 'main'" });

  test('evaluates objects that have not changed, and keeps the clock of an issue that still holds', () => {
    const t = opened();
    const { id } = t.issue('TracksHead')!;
    reload(t, WIDER);
    expect(t.heard()).toEqual(['0m post TracksHead shop', '60m post TracksHead cart']);
    expect(t.issues()[0]).toMatchObject({ id, firstSeen: START, ack: { by: 'dana' } });
  });

  test('leaves a later fix a recovery', () => {
    const t = opened();
    reload(t, WIDER);
    t.put(tracking('shop', 'v1', { reconciledAt: t.now() }));
    t.wait(10 * MINUTE);
    expect(endings(t)).toEqual(['recovered shop']);
  });

  test.each([
    ['an expression that no longer holds', OTHER],
    ['a rule that is removed', {}],
    ['a rule that is renamed', configWith({ name: 'Unpinned' })],
    ['a rule that is disabled', configWith({ enabled: false })],
    ['a rule for another kind', configWith({ kind: 'AppProject' })],
  ])('does not say "recovered" for %s', (_, config) => {
    const t = opened();
    reload(t, config);
    expect(endings(t)).toEqual(['excluded shop']);
  });

  test('leaves no verdict of a rule that is removed', () => {
    const t = opened();
    expect(storedFacts(t)).toContain('TracksHead');
    reload(t, {});
    expect(storedFacts(t)).not.toContain('verdicts');
  });

  test.each([
    ['the worker', (t) => t.restartWorker(OTHER), (t) => t.reloadWatcher(OTHER)],
    ['the watcher', (t) => t.reloadWatcher(OTHER), (t) => t.restartWorker(OTHER)],
  ])('that has reached only %s decides nothing, and is listed as not checked', (_, first, second) => {
    const t = opened();
    first(t);
    t.wait(HOUR);
    expect(t.heard()).toEqual(['0m post TracksHead shop']);
    expect(t.notChecked()).toEqual([
      { what: '3 Applications in default', why: expect.stringContaining('this version of the rule TracksHead') },
    ]);
    second(t);
    expect(t.heard().slice(1).sort()).toEqual(['120m excluded TracksHead shop', '120m post TracksHead cart']);
    expect(t.notChecked()).toEqual([]);
  });
});
