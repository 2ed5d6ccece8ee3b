import { expect, test } from 'vitest';
import { HOST_DOWN } from '../../support/on-call.ts';
import { heardBy, lastSeenBy, teamApp, TEAMS, unlicensed, WELL, withTeams } from '../../support/teams.ts';
import { HOUR, MINUTE } from '../../support/timeline.ts';

const QUICK = { rules: { ComparisonError: { for: '1m' }, SourceUnreachable: { for: '1m' } } };
const ESCALATING = [{ to: 'team.chat', remindEvery: '8m', escalate: { after: '10m', to: 'team.pager' } }];
const PAY = ['pay-a', 'pay-b', 'pay-c'];
const ERROR = 'same error in Applications';
const ROLLUPS = [
  [ERROR, unlicensed],
  ['git.example.com', () => HOST_DOWN],
] as const;
const [ACK, SNOOZE] = [{ do: 'ack' }, { do: 'snooze', for: 24 * HOUR }];

function broken(names, statusOf = unlicensed, config: object = { routes: ESCALATING }) {
  const apps = [...PAY, 'find-a'].map((name) => teamApp(name));
  const t = withTeams([...apps, teamApp('find-dev', { env: 'dev' })], { ...QUICK, ...config });
  for (const name of names) t.status(name, statusOf(name));
  t.wait(2 * MINUTE);
  return t;
}

test.each(ROLLUPS.flatMap((rollup) => [ACK, SNOOZE].map((action) => [action.do, ...rollup, action] as const)))(
  'a team that joins after a %s of %s is told, reminded and paged in its own time',
  (_, name, statusOf, action) => {
    const t = broken(PAY, statusOf);
    t.act(name, action);
    t.wait(18 * MINUTE);
    t.status('find-a', statusOf('find-a'));
    t.restartWorker();
    t.wait(12 * MINUTE);
    const at = name === ERROR ? 21 : 20;
    expect(heardBy(t, 'find.chat')).toEqual([`${at}m post`, `${at + 8}m followUp`]);
    expect(heardBy(t, 'find.pager')).toEqual([`${at + 10}m post`]);
    expect(lastSeenBy(t, 'find.pager')).toMatchObject({ ack: undefined, snooze: undefined });
    expect([heardBy(t, 'pay.chat'), heardBy(t, 'pay.pager')]).toEqual([['1m post'], []]);
  },
);

test.each([ACK, SNOOZE])('a team that returns after a $do is paged again', (action) => {
  const t = broken([...PAY, 'find-a'], unlicensed, {});
  t.act(ERROR, action);
  t.status('find-a', WELL);
  t.wait(2 * MINUTE);
  t.status('find-a', unlicensed('find-a'));
  t.wait(2 * MINUTE);
  expect(heardBy(t, 'find.pager')).toEqual(['1m post', '2m recovered', '5m followUp']);
  expect(lastSeenBy(t, 'find.pager')).toMatchObject({ state: 'open', ack: undefined, snooze: undefined });
  expect(heardBy(t, 'pay.pager')).toEqual(['1m post']);
});

test('a click does not hold for a team that was affected only in development, and so was never told', () => {
  const t = broken([...PAY, 'find-dev'], () => HOST_DOWN, {});
  t.act('git.example.com', ACK);
  t.status('find-a', HOST_DOWN);
  expect(lastSeenBy(t, 'find.pager')).toMatchObject({ state: 'open', ack: undefined });
});

test.each([ACK, SNOOZE])("a $do in one team's channel holds for that team alone", (action) => {
  const t = broken([...PAY, 'find-a']);
  t.act(ERROR, action, 'dana', ['pay']);
  t.wait(10 * MINUTE);
  expect([heardBy(t, 'pay.pager'), heardBy(t, 'find.pager')]).toEqual([[], ['11m post']]);
  t.act(ERROR, ACK, 'eve', ['find']);
  expect([lastSeenBy(t, 'pay.chat')[action.do].by, lastSeenBy(t, 'find.pager').ack.by]).toEqual(['dana', 'eve']);
  expect(
    t
      .issues()
      .find(({ teamParts }) => teamParts)!
      .timeline!.at(-1)!.what,
  ).toBe('acknowledged for team find');
});

test("a team's snooze runs out for that team, with one notice", () => {
  const t = broken([...PAY, 'find-a'], unlicensed, {});
  t.act(ERROR, { do: 'snooze', for: 5 * MINUTE }, 'dana', ['pay']);
  t.wait(10 * MINUTE);
  expect([heardBy(t, 'pay.chat'), heardBy(t, 'find.chat')]).toEqual([['1m post', '7m followUp'], ['1m post']]);
});

test("a team's acknowledgement is dropped when its own part gets worse, though the rollup was critical already", () => {
  const overrides = [{ match: { name: 'find-a' }, severity: 'warning' }];
  const config = { rules: { ComparisonError: { for: '1m', overrides } }, routes: TEAMS.routes.slice(1) };
  const t = broken([...PAY, 'find-a'], unlicensed, config);
  t.act(ERROR, ACK);
  t.status('find-dev', unlicensed('find-dev'));
  t.wait(2 * MINUTE);
  expect(heardBy(t, 'find.pager')).toEqual(['3m post']);
  expect([lastSeenBy(t, 'find.pager').ack, lastSeenBy(t, 'pay.pager').ack.by]).toEqual([undefined, 'dana']);
});

test.each([ACK, SNOOZE])('a shared pager is escalated to for a team that joins after a $do', (action) => {
  const t = broken(PAY, unlicensed, { routes: [{ to: 'team.chat', escalate: { after: '10m', to: 'platform' } }] });
  t.act(ERROR, action, 'dana', ['pay']);
  t.status('find-a', unlicensed('find-a'));
  t.wait(12 * MINUTE);
  expect([heardBy(t, 'platform'), lastSeenBy(t, 'platform').ack]).toEqual([['13m post'], undefined]);
  t.act(ERROR, ACK, 'eve', ['find']);
  expect(lastSeenBy(t, 'platform').ack.by).toBe('eve');
});

test('a click from before the config had teams holds for those that were affected then', () => {
  const t = broken([...PAY, 'find-a'], unlicensed, { teams: {}, routes: [{ to: 'platform' }] });
  t.act(ERROR, ACK);
  t.restartWorker({ ...TEAMS, ...QUICK });
  expect(lastSeenBy(t, 'find.pager').ack.by).toBe('dana');
});
