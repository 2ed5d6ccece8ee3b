import { expect, test } from 'vitest';
import { buildDigest } from '../../../src/digest/build.ts';
import { digestText } from '../../../src/views/digest-text.ts';
import { issueJson } from '../../../src/views/json.ts';
import { controllerStatefulSet } from '../../support/objects.ts';
import { app, HOST_DOWN, OUT } from '../../support/on-call.ts';
import {
  heardBy,
  lastSeenBy,
  namespace,
  shownTo,
  teamApp,
  TEAMS,
  unlicensed,
  WELL,
  withTeams,
} from '../../support/teams.ts';
import { MINUTE, START } from '../../support/timeline.ts';

const NAMES = ['pay-api', 'pay-web', 'find-api', 'ship-api'];
const QUICK = { rules: { ComparisonError: { for: '1m' }, SourceUnreachable: { for: '1m' } } };

function broken(statusOf, config = {}, apps = NAMES.map((name) => teamApp(name))) {
  const t = withTeams(apps, { ...QUICK, ...config });
  for (const { metadata } of apps) t.status(metadata.name, statusOf(metadata.name));
  t.wait(2 * MINUTE);
  return t;
}
const told = (t) => [...new Set<string>(t.told.map(({ to }) => to))].sort();
const digestOf = (t, team) =>
  buildDigest(
    t.engine(),
    { resolved: t.resolved, resolvedOverflow: false, openOn: new Map() },
    { from: START - 1, to: t.now(), timezone: 'UTC', match: { team: [team] } },
  );

test('a team without the receiver, or an issue without a team, falls through, and `to: []` reaches no one', () => {
  const apps = [teamApp('ship-api'), teamApp('constructor-api'), app('stray'), teamApp('pay-dev', { env: 'dev' })];
  const t = withTeams(apps, { rules: { OutOfSyncManual: { for: '0s', severity: 'critical' } } });
  for (const { metadata } of apps) t.status(metadata.name, OUT);
  expect(t.told.map(({ to, issue }) => `${issue.subject.name} ${to}`)).toEqual([
    'ship-api ship.chat',
    'constructor-api platform',
    'stray platform',
  ]);
  expect(digestOf(t, 'pay').opened.issues).toMatchObject([{ subject: { name: 'pay-dev' }, receivers: [] }]);
});

test("an issue escalates to its own team's receiver, if there is one", () => {
  const routes = [{ to: 'team.chat', escalate: { after: '2m', to: 'team.pager' } }];
  const t = withTeams([teamApp('pay-api'), teamApp('ship-api')], { routes });
  for (const name of ['pay-api', 'ship-api']) t.status(name, OUT);
  t.wait(3 * MINUTE);
  expect(told(t)).toEqual(['pay.chat', 'pay.pager', 'ship.chat']);
  expect(heardBy(t, 'pay.pager')).toEqual(['2m post']);
});

test.each([
  ['one error', unlicensed, []],
  ['a Git host', () => HOST_DOWN, ['platform']],
])('a rollup of %s is one message to each team, which names only its own', (_name, statusOf, others) => {
  const t = broken(statusOf);
  expect(told(t)).toEqual(['find.chat', 'find.pager', 'pay.chat', 'pay.pager', ...others, 'ship.chat']);
  expect(heardBy(t, 'pay.chat')).toEqual(['1m post']);
  expect(issueJson(lastSeenBy(t, 'pay.chat'), t.now())).toMatchObject({ team: 'pay', teams: ['pay'], affected: 2 });
  const digest = digestOf(t, 'pay');
  expect(digest.opened).toMatchObject({ total: 3, covered: 2, issues: [{ affected: 2 }] });
  expect(shownTo(t, 'pay.chat')).toContain('Affected: pay-api, pay-web');
  for (const text of [shownTo(t, 'pay.chat'), shownTo(t, 'pay.pager'), digestText(digest)])
    expect(text).not.toMatch(/find-|ship-|4 Applications/);
  for (const name of others) expect(shownTo(t, name)).toContain('Affected: find-api, pay-api, pay-web, ship-api');
});

test('a route that matches on teams shows their parts together, and any other route shows all', () => {
  const receivers = { some: { console: {} }, all: { console: {} } };
  const routes = [{ match: { team: ['pay', 'find'] }, to: 'some', continue: true }, { to: 'all' }];
  const t = broken(unlicensed, { receivers, routes });
  expect(lastSeenBy(t, 'some').description.details[0]).toBe('Affected: find-api, pay-api, pay-web');
  expect(lastSeenBy(t, 'all').affected).toBe(4);
});

test('a rollup of one error ends for each team in the way that its own members did', () => {
  const apps = [...NAMES, 'last-a', 'last-b', 'last-c'].map((name) => teamApp(name));
  const t = broken(unlicensed, {}, apps);
  t.status('pay-api', WELL);
  expect(heardBy(t, 'pay.pager')).toEqual(['1m post']);
  t.status('pay-web', WELL);
  t.remove(apps[2]);
  t.put(teamApp('ship-api', { team: 'last' }, { status: unlicensed('ship-api') }));
  t.wait(MINUTE);
  for (const name of ['ship-api', 'last-a', 'last-b', 'last-c']) t.status(name, WELL);
  expect(heardBy(t, 'pay.pager')).toEqual(['1m post', '2m recovered']);
  expect(heardBy(t, 'find.chat')).toEqual(['1m post', '2m excluded']);
  expect(heardBy(t, 'ship.chat')).toEqual(['1m post', '2m moved']);
  expect(heardBy(t, 'platform')).toEqual(['1m post', '3m recovered']);
});

test('a rollup does not end for a team while one of its members is still pending', () => {
  const t = withTeams(
    NAMES.map((name) => teamApp(name)),
    QUICK,
  );
  for (const name of ['pay-api', 'find-api', 'ship-api']) t.status(name, unlicensed(name));
  t.wait(2 * MINUTE);
  t.status('pay-web', unlicensed('pay-web'));
  t.status('pay-api', WELL);
  t.wait(2 * MINUTE);
  expect(heardBy(t, 'pay.chat')).toEqual(['1m post']);
  expect(lastSeenBy(t, 'pay.chat').description.details[0]).toBe('Affected: pay-web');
});

test('an outage ends for every team when the host is back, whoever noticed first', () => {
  const t = broken(() => HOST_DOWN);
  t.status('find-api', WELL);
  t.wait(MINUTE);
  for (const name of NAMES) t.status(name, WELL);
  t.wait(MINUTE);
  expect(heardBy(t, 'find.chat')).toEqual(heardBy(t, 'platform'));
  expect(lastSeenBy(t, 'find.chat')).toMatchObject({ resolution: 'recovered', affected: 1 });
  expect(shownTo(t, 'find.chat')).not.toMatch(/pay-|ship-/);
});

test.each([
  ['ComparisonError', unlicensed],
  ['SourceUnreachable', () => HOST_DOWN],
])("one team's critical member of a %s rollup does not page another team", (reason, statusOf) => {
  const overrides = [{ match: { team: 'pay' }, severity: 'critical' }];
  const warning = { for: '1m', severity: 'warning' };
  const rules = { ComparisonError: warning, SourceUnreachable: warning, [reason]: { ...warning, overrides } };
  const t = broken(statusOf, { rules });
  expect(told(t).filter((name) => name.endsWith('pager'))).toEqual(['pay.pager']);
  expect([lastSeenBy(t, 'pay.chat').severity, lastSeenBy(t, 'find.chat').severity]).toEqual(['critical', 'warning']);
});

test('a stalled controller is told to every team, with the count of its own Applications', () => {
  const t = withTeams([controllerStatefulSet(), ...NAMES.map((name) => teamApp(name))]);
  t.put(controllerStatefulSet({ replicas: 0 }));
  t.wait(10 * MINUTE);
  expect(['platform', 'pay.chat', 'find.pager'].map((name) => lastSeenBy(t, name).affected)).toEqual([4, 2, 1]);
});

test("a team's failing receiver is not announced to other teams", () => {
  const t = withTeams([], { routes: TEAMS.routes.slice(2, 3) });
  const failure = { since: START, failures: 1, retryAt: 0, error: 'refused', permanent: true } as const;
  Object.assign(t.engine(), {
    selfStatus: { receiverFailures: new Map([['pay.chat', failure]]) },
    sharedInputs: undefined,
  });
  t.wait(15 * MINUTE);
  expect(told(t)).toEqual(['console', 'pay.pager', 'platform']);
});

test("a team's digest names only its own among the objects that could not be checked", () => {
  const rule = { name: 'Broken', kind: 'Application', when: 'object.spec.missing == 1' };
  const t = withTeams([teamApp('pay-api'), teamApp('find-api')], { customRules: [rule] });
  t.feed('Deployment', 'forbidden');
  expect(digestOf(t, 'pay').notChecked.map(({ what }) => what)).toEqual([
    'Deployments in default',
    'Application argocd/pay-api in default',
  ]);
});

test.each([
  'The application rule for argocd/find-api in default',
  'The hydration rule for Application/argocd/find-api in default',
  'Coverage of Deployment find/api in default',
  'Admission warnings for Service find/api in default',
  'Namespace find in default',
])('the note on "%s" is in the digest of its own team only', (what) => {
  const t = withTeams([teamApp('pay-api'), teamApp('find-api'), namespace('find', { team: 'find' })]);
  t.engine().notes.set('test', [{ what, why: 'it failed' }]);
  expect(['find', 'pay'].map((team) => digestOf(t, team).notChecked.length)).toEqual([1, 0]);
});
