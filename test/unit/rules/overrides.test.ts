import { expect, test } from 'vitest';
import { controller, failed, kustomization } from '../../support/flux.ts';
import { controllerStatefulSet, timestamp } from '../../support/objects.ts';
import { app, HOST_DOWN, OUT, SYNCED } from '../../support/on-call.ts';
import { namespace, teamApp, unlicensed, withTeams } from '../../support/teams.ts';
import { HOUR, MINUTE, START, timeline } from '../../support/timeline.ts';

const PROD = { labels: { env: 'prod' } };
const start = (rules, objects) => timeline({ rules, resolveAfter: '1m' }, objects, { step: MINUTE });
const severities = (t) => t.issues().map(({ subject, severity }) => `${subject.name} ${severity}`);

test('the first override that matches wins, and takes the rest from the rule and not from a later one', () => {
  const overrides = [
    { match: { name: 'canary' }, for: '1m' },
    { match: PROD, for: '2m', severity: 'critical' },
  ];
  const t = start({ OutOfSyncManual: { for: '4m', overrides } }, [app('canary', PROD), app('shop', PROD), app('dev')]);
  for (const name of ['canary', 'shop', 'dev']) t.status(name, OUT);
  t.wait(5 * MINUTE);
  expect(t.heard()).toEqual(['canary', 'shop', 'dev'].map((name, i) => `${2 ** i}m post OutOfSyncManual ${name}`));
  expect(severities(t)).toEqual(['canary warning', 'shop critical', 'dev warning']);
});

test("a rule that is off is switched on for a team, and follows that team's label on a Namespace", () => {
  const rule = { enabled: false, for: '0s', overrides: [{ match: { team: 'pay' }, enabled: true }] };
  const t = start({ OutOfSyncManual: rule }, [app('shop', { sync: 'OutOfSync' }), app('till', { sync: 'OutOfSync' })]);
  expect(t.issues()).toEqual([]);
  t.put(namespace('shop', { team: 'pay' }));
  t.wait(MINUTE);
  t.put(namespace('shop', { team: 'find' }));
  expect(t.heard()).toEqual(['0m post OutOfSyncManual shop', '1m excluded OutOfSyncManual shop']);
});

test('flapping is measured against the overridden timer', () => {
  const rules = { OutOfSyncManual: { for: '1d', overrides: [{ match: PROD, for: '10m' }] } };
  const t = start(rules, [app('shop', PROD), app('dev')]);
  for (let spell = 0; spell < 4; spell++) {
    for (const [status, minutes] of [[OUT, 4] as const, [SYNCED, 2] as const]) {
      for (const name of ['shop', 'dev']) t.status(name, status);
      t.wait(minutes * MINUTE);
    }
  }
  expect(t.told.filter(({ did }) => did === 'post')).toMatchObject([
    { issue: { subject: { name: 'shop' }, flapping: { settle: 10 * MINUTE } } },
  ]);
});

test('rules that read their own timer read the override', () => {
  const quick = { overrides: [{ match: PROD, for: '2m' }] };
  const running = { operationState: { phase: 'Running', startedAt: timestamp(START) } };
  const broken = (name, metadata = {}) => {
    const made = kustomization(name, failed('BuildFailed', `${name} is wrong`));
    return { ...made, metadata: { ...made.metadata, ...metadata } };
  };
  const t = start({ OperationStuck: quick, FluxNotReady: quick }, [
    app('shop', { ...PROD, status: running }),
    app('dev', { status: running }),
    broken('api', PROD),
    broken('sandbox'),
  ]);
  t.wait(4 * MINUTE);
  expect(t.heard().sort()).toEqual(['2m post FluxNotReady api', '2m post OperationStuck shop']);
});

test("a rollup of one error has its members' overrides, and leaves out those for which the rule is off", () => {
  const overrides = [{ match: PROD, enabled: true, for: '2m', severity: 'warning' }];
  const apps = [...['a', 'b', 'c'].map((name) => app(name, PROD)), app('dev')];
  const t = start({ ComparisonError: { enabled: false, severity: 'critical', overrides } }, apps);
  for (const { metadata } of apps) t.status(metadata.name, unlicensed(metadata.name));
  t.wait(3 * MINUTE);
  expect(t.heard()).toEqual(['2m post ComparisonError same error in Applications']);
  expect(t.told.at(-1)!.issue).toMatchObject({ severity: 'warning', affected: 3 });
});

test.each([
  ['one is in production', PROD, '2m'],
  ['none is', {}, '6m'],
])('an outage takes the shortest timer of its members when %s', (_name, options, at) => {
  const rules = { SourceUnreachable: { for: '6m', overrides: [{ match: PROD, for: '2m' }] } };
  const t = start(rules, [app('a'), app('b'), app('c', options)]);
  for (const name of ['a', 'b', 'c']) t.status(name, HOST_DOWN);
  t.wait(7 * MINUTE);
  expect(t.heard()).toEqual([`${at} post SourceUnreachable git.example.com`]);
});

test('a cause that is switched off for an object does not hide what it would have covered', () => {
  const off = { overrides: [{ match: PROD, enabled: false }] };
  const t = start({ OutOfSyncManual: { for: '1m' }, ComparisonError: off }, [app('shop', PROD)]);
  t.status('shop', { ...unlicensed('shop'), ...OUT });
  t.wait(2 * MINUTE);
  expect(t.heard()).toEqual(['1m post OutOfSyncManual shop']);
});

const NAMES = ['pay-api', 'pay-web', 'find-api'];
const MILD_MEMBERS = { ComparisonError: { for: '1d', severity: 'warning' } };
const PAGED = {
  receivers: { pager: { console: {} }, chat: { console: {} } },
  routes: [{ match: { severity: 'critical' }, to: 'pager', continue: true }, { to: 'chat' }],
};
const told = (t) => [...new Set<string>(t.told.map(({ to }) => to))].sort();

test.each([
  ['SourceUnreachable', (t) => NAMES.forEach((name) => t.status(name, HOST_DOWN))],
  ['GitOpsComparisonsStale', (t) => t.freeze(...NAMES)],
  ['GitOpsControllerStalled', (t) => t.put(controllerStatefulSet({ replicas: 0 }))],
])("a %s that is overdue when first seen has its members' overrides from the start", (reason, breakThem) => {
  const outcomeOf = (override) => {
    const overrides = [{ match: { team: ['pay', 'find'] }, ...override }];
    const rules = { ...MILD_MEMBERS, [reason]: { severity: 'critical', overrides } };
    const t = withTeams([controllerStatefulSet(), ...NAMES.map((name) => teamApp(name))], { ...PAGED, rules });
    t.setWorking(false);
    breakThem(t);
    t.wait(HOUR);
    t.setWorking(true);
    return [t.issue(reason)?.state, ...told(t)];
  };
  expect(outcomeOf({ severity: 'warning' })).toEqual(['open', 'chat']);
  expect(outcomeOf({ for: '70m' })).toEqual(['pending']);
});

test("an override that matches the rollup itself sets the severity of each team's part too", () => {
  const overrides = [{ match: { name: 'git.example.com' }, severity: 'critical' }];
  const rules = { ...MILD_MEMBERS, SourceUnreachable: { for: '1m', severity: 'warning', overrides } };
  const t = withTeams(
    NAMES.map((name) => teamApp(name)),
    { rules },
  );
  for (const name of NAMES) t.status(name, HOST_DOWN);
  t.wait(2 * MINUTE);
  expect(told(t)).toEqual(['find.chat', 'find.pager', 'pay.chat', 'pay.pager', 'platform']);
});

test.each(['SourceUnreachable', 'ComparisonError'])(
  'an outage pages no one while it touches only Applications for which %s is lowered',
  (reason) => {
    const rules = { [reason]: { overrides: [{ match: { labels: { env: 'dev' } }, severity: 'warning' }] } };
    const t = withTeams([...NAMES.map((name) => teamApp(name, { env: 'dev' })), app('shop', PROD)], {
      ...PAGED,
      rules,
    });
    for (const name of NAMES) t.status(name, HOST_DOWN);
    t.wait(12 * MINUTE);
    expect(told(t)).toEqual(['chat']);
    t.status('shop', HOST_DOWN);
    expect(told(t)).toEqual(['chat', 'pager']);
  },
);

test.each([
  [{ env: 'dev' }, ['chat']],
  [{ env: 'prod' }, ['chat', 'pager']],
])("Flux's stalled controller has the overrides of its objects, labelled %o", (labels, receivers) => {
  const rules = {
    GitOpsControllerStalled: { overrides: [{ match: { labels: { env: 'dev' } }, severity: 'warning' }] },
  };
  const made = kustomization('api', failed('BuildFailed', 'no'));
  const t = withTeams([{ ...made, metadata: { ...made.metadata, labels } }], { ...PAGED, rules });
  t.put(controller('kustomize-controller', { replicas: 0 }));
  t.wait(4 * MINUTE);
  expect(told(t)).toEqual(receivers);
});
