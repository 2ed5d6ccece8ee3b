import { expect, test } from 'vitest';
import { seenByReceiver } from '../../../src/views/team.ts';
import { failed, kustomization } from '../../support/flux.ts';
import { appProject } from '../../support/objects.ts';
import { app, OUT, silence, SYNCED } from '../../support/on-call.ts';
import { heardBy, lastSeenBy, namespace, teamApp, withTeams } from '../../support/teams.ts';
import { HOUR, MINUTE, START } from '../../support/timeline.ts';

const DRIFTED = { sync: 'OutOfSync' };
const set = (labels) => ({
  apiVersion: 'argoproj.io/v1alpha1',
  kind: 'ApplicationSet',
  metadata: { name: 'fleet', namespace: 'argocd', labels },
});
const shop = (labels?, options = {}) =>
  app('shop', { ...DRIFTED, labels, ownerReferences: [{ kind: 'ApplicationSet', name: 'fleet' }], ...options });
const HOLDERS = {
  Application: shop,
  ApplicationSet: set,
  AppProject: (labels) => appProject('default', { labels }),
  Namespace: (labels) => namespace('shop', labels),
};

test('the nearest label names the team, and a blank one does not count', () => {
  const t = withTeams(Object.entries(HOLDERS).map(([kind, make]) => make({ team: kind })));
  for (const [kind, make] of Object.entries(HOLDERS)) {
    expect(t.issues()).toMatchObject([{ routingLabels: { team: kind }, teamFrom: { kind } }]);
    t.put(make({ team: '' }));
  }
  expect(t.issues()[0].routingLabels.team).toBeUndefined();
});

test("an Application takes the label of the Namespace that it deploys to, and never that of the hub's namesake", () => {
  const to = (name) => ({ ...DRIFTED, destination: { name, namespace: 'shop' } });
  const t = withTeams(
    [
      namespace('argocd', { owner: 'ship' }),
      namespace('shop', { owner: 'pay' }),
      { ...namespace('shop', { owner: 'find' }), cluster: 'spoke' },
      app('watched', to('eu')),
      app('unwatched', to('us')),
    ],
    { teamLabel: 'owner', clusters: [{ name: 'hub' }, { name: 'spoke', destinations: ['eu'] }] },
  );
  const teams = () => Object.fromEntries(t.issues().map((each) => [each.subject.name, each.routingLabels.team]));
  expect(teams()).toStrictEqual({ watched: 'find', unwatched: undefined });
  t.put({ ...namespace('shop', { owner: 'ship' }), cluster: 'spoke' });
  expect(teams().watched).toBe('ship');
});

test("a Flux object takes its own Namespace's team", () => {
  const t = withTeams([namespace('till', { team: 'pay' }), kustomization('till/api', failed('BuildFailed', 'no'))]);
  expect(t.issue('FluxNotReady')!.routingLabels.team).toBe('pay');
});

test.each(Object.keys(HOLDERS))('a changed label on the %s moves the issue with its clock', (kind) => {
  const t = withTeams([shop(), HOLDERS[kind]({ team: 'pay' })]);
  t.act('shop', { do: 'ack' });
  const [{ id, firstSeen, ack }] = t.issues();
  t.wait(2 * MINUTE);
  t.put(HOLDERS[kind]({ team: 'find' }));
  expect(lastSeenBy(t, 'find.chat')).toMatchObject({ id, firstSeen, ack: undefined, state: 'open' });
  expect(t.issues()[0].ack).toEqual(ack);
  t.restartWorker();
  t.wait(MINUTE);
  t.status('shop', SYNCED);
  expect(heardBy(t, 'pay.chat')).toEqual(['0m post', '2m moved']);
  expect(heardBy(t, 'find.chat')).toEqual(['2m post', '3m recovered']);
});

test('a program is told of a move as an update, and of the end only when it comes, and not as a recovery', () => {
  const t = withTeams([shop({ team: 'pay' })]);
  t.put(shop({ team: 'find' }));
  const seen = (issue) => seenByReceiver(issue, 'pay.chat', false).issue;
  expect(seen(t.issues()[0])).toMatchObject({ state: 'open', routingLabels: { team: 'find' } });
  expect(seen(t.issues()[0]).description.details![0]).toBe('It has moved to team find.');
  t.wait(MINUTE);
  t.status('shop', SYNCED);
  expect(seen(t.resolved[0])).toMatchObject({ state: 'resolved', resolution: 'moved' });
});

test('reminders follow an issue to its new team, and a team that gets it back is told so', () => {
  const t = withTeams([shop({ team: 'pay' })], { routes: [{ to: 'team.chat', remindEvery: '10m' }] });
  t.put(shop({ team: 'find' }));
  t.wait(12 * MINUTE);
  t.put(shop({ team: 'pay' }));
  t.wait(11 * MINUTE);
  expect(heardBy(t, 'find.chat')).toEqual(['0m post', '10m followUp', '12m moved']);
  expect(heardBy(t, 'pay.chat')).toEqual(['0m post', '0m moved', '12m followUp', '22m followUp']);
  expect(lastSeenBy(t, 'pay.chat').state).toBe('open');
});

test('an issue moves while its state is unknown, but not once it is clearing', () => {
  const t = withTeams([shop({ team: 'pay' })], { resolveAfter: '5m' });
  t.put(shop({ team: 'find' }, { sync: 'Unknown' }));
  t.wait(MINUTE);
  t.put(shop({ team: 'ship' }, { sync: 'Synced' }));
  t.wait(6 * MINUTE);
  expect(heardBy(t, 'find.chat')).toEqual(['0m post', '6m recovered']);
  expect(heardBy(t, 'ship.chat')).toEqual([]);
});

test('deleting the Namespace does not take an issue from its team', () => {
  const labelled = namespace('shop', { team: 'pay' });
  const t = withTeams([shop(), labelled]);
  t.remove(labelled);
  t.restartWorker();
  expect(t.told.map(({ to, did }) => `${to} ${did}`)).toEqual(['pay.chat post']);
});

test("a recurrence under a new team is not shown in the old team's message", () => {
  const t = withTeams([shop({ team: 'pay' })]);
  t.status('shop', SYNCED);
  t.wait(MINUTE);
  t.put(shop({ team: 'find' }));
  expect(t.issues()[0].previous!.receivers).toEqual(['pay.chat']);
  expect(seenByReceiver(t.issues()[0], 'pay.chat', true).isOthers).toBe(true);
  expect(seenByReceiver(t.issues()[0], 'find.chat', true).isOthers).toBeUndefined();
});

test("a team's silence mutes only its own, and does not follow an issue to another team", () => {
  const t = withTeams([teamApp('pay-api'), teamApp('find-api')]);
  silence(t, { team: ['pay'] }, HOUR);
  for (const name of ['pay-api', 'find-api']) t.status(name, OUT);
  t.wait(MINUTE);
  t.put(teamApp('pay-api', { team: 'ship' }, DRIFTED));
  expect(t.told.map(({ at, to }) => `${(at - START) / MINUTE}m ${to}`)).toEqual(['0m find.chat', '1m ship.chat']);
});

test('a custom rule can match on a team that comes from the Namespace', () => {
  const rule = { name: 'Manual', kind: 'Application', match: { team: 'pay' }, when: '!has(object.spec.syncPolicy)' };
  const t = withTeams([app('shop'), app('till')], { customRules: [rule] });
  t.put(namespace('shop', { team: 'pay' }));
  expect(t.told.map(({ to, issue }) => `${to} ${issue.subject.name}`)).toEqual(['pay.chat shop']);
});

test("one team's snooze does not keep an issue from the team that it moves to", () => {
  const t = withTeams([shop({ team: 'pay' })]);
  t.act('shop', { do: 'snooze', for: 24 * HOUR });
  t.wait(MINUTE);
  t.put(shop({ team: 'find' }));
  t.wait(MINUTE);
  expect([heardBy(t, 'pay.chat'), heardBy(t, 'find.chat')]).toEqual([['0m post', '1m moved'], ['1m post']]);
});

test('the new team must take a moved issue itself, and then is its owner', () => {
  const t = withTeams([shop({ team: 'pay' })], {
    routes: [{ to: 'team.chat', escalate: { after: '5m', to: 'team.pager' } }],
  });
  t.act('shop', { do: 'ack' }, 'dana', ['pay']);
  t.wait(10 * MINUTE);
  t.put(shop({ team: 'find' }));
  t.wait(6 * MINUTE);
  expect([heardBy(t, 'pay.pager'), heardBy(t, 'find.pager')]).toEqual([[], ['15m post']]);
  t.act('shop', { do: 'ack' }, 'eve', ['find']);
  expect([t.issues()[0].ack!.by, lastSeenBy(t, 'find.pager').ack.by]).toEqual(['eve', 'eve']);
});

test('the old team is told of a move once, whatever happens to the issue later', () => {
  const t = withTeams([shop({ team: 'pay' })]);
  t.put(shop({ team: 'find' }));
  t.act('shop', { do: 'ack' });
  t.act('shop', { do: 'snooze', for: MINUTE });
  t.wait(2 * MINUTE);
  expect(heardBy(t, 'pay.chat')).toEqual(['0m post', '0m moved']);
});

test("an issue's first label is a move, which ends a snooze", () => {
  const t = withTeams([shop()]);
  t.act('shop', { do: 'snooze', for: 24 * HOUR });
  t.restartWorker();
  t.wait(MINUTE);
  t.put(namespace('shop', { team: 'find' }));
  expect(heardBy(t, 'find.chat')).toEqual(['1m post']);
  expect(t.issues()[0].timeline!.at(-1)!.what).toBe('moved from no team to team find');
});

test('a changed label ends no snooze under a config that does not route by team', () => {
  const t = withTeams([shop({ team: 'pay' })], { teams: {}, routes: [{ to: 'platform' }] });
  t.act('shop', { do: 'snooze', for: HOUR });
  t.put(shop({ team: 'find' }));
  expect(t.issues()).toMatchObject([{ routingLabels: { team: 'find' }, snooze: { by: 'dana' } }]);
});
