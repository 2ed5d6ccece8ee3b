import { expect, test } from 'vitest';
import { ConfigFile } from '../../../src/config/schema.ts';
import { applySilence } from '../../../src/engine/engine.ts';
import { decide, lastSentAfter } from '../../../src/notify/decide.ts';
import { weightOf } from '../../../src/notify/storm.ts';
import { withMaintenance } from '../../../src/routing/maintenance.ts';
import { app, drifting, OUT, silence, SYNCED } from '../../support/on-call.ts';
import { heardBy, teamApp, TEAMS, unlicensed, withTeams } from '../../support/teams.ts';
import { HOUR, MINUTE, START } from '../../support/timeline.ts';

// Simulated time starts at 09:00 UTC, which is 10:00 in Berlin.
const AT_ELEVEN = { match: { name: 'b' }, schedule: '0 11 * * *', duration: '2h', timezone: 'Europe/Berlin' };

test('what is still open when a window ends is told then, and what came and went in it never', () => {
  const t = drifting({}, { maintenance: [{ ...AT_ELEVEN, match: { name: ['b', 'c'] } }] });
  t.put(app('c'), app('d'));
  t.wait(70 * MINUTE);
  for (const name of ['b', 'c', 'd']) t.status(name, OUT);
  t.wait(30 * MINUTE);
  expect(t.issues().find(({ subject }) => subject.name === 'b')?.silence).toEqual({
    id: 'maintenance[0]',
    until: START + 3 * HOUR,
    planned: 'window',
    window: expect.any(String),
  });
  t.status('c', SYNCED);
  t.restartWorker();
  t.wait(2 * HOUR);
  expect(t.heard()).toEqual(['0m post OutOfSyncManual a', '70m post OutOfSyncManual d', '180m post OutOfSyncManual b']);
});

test('what was fixed just before a window ends is not told, unless it comes back', () => {
  const t = drifting({}, { resolveAfter: '5m', maintenance: [{ ...AT_ELEVEN, match: { name: ['b', 'c'] } }] });
  t.put(app('c'));
  t.wait(70 * MINUTE);
  for (const name of ['b', 'c']) t.status(name, OUT);
  t.wait(108 * MINUTE);
  for (const name of ['b', 'c']) t.status(name, SYNCED);
  t.wait(4 * MINUTE);
  t.status('c', OUT);
  t.wait(HOUR);
  expect(t.heard()).toEqual(['0m post OutOfSyncManual a', '182m post OutOfSyncManual c']);
  expect(t.resolved).toMatchObject([{ subject: { name: 'b' }, resolution: 'recovered' }]);
});

test('an issue from before a window is told at its first end only, and has no reminders in any run', () => {
  const t = drifting({ remindEvery: '50m' }, { maintenance: [{ schedule: '30 9,12 * * *', duration: '2h' }] });
  t.wait(7 * HOUR);
  expect(t.heard().map((line) => line.split(' ', 2).join(' '))).toEqual([
    '0m post',
    '150m followUp',
    '200m followUp',
    '380m followUp',
  ]);
});

test('runs that never stop overlapping leave no gap in which an issue is told', () => {
  const t = drifting({}, { maintenance: [{ ...AT_ELEVEN, schedule: '* * * * *', duration: '1m' }] });
  t.status('b', OUT);
  t.wait(2 * HOUR);
  expect(t.heard()).toEqual(['0m post OutOfSyncManual a']);
  const { silence, timeline } = t.issues().find(({ subject }) => subject.name === 'b')!;
  expect(silence?.until).toBeGreaterThan(t.now());
  expect(timeline).toHaveLength(1);
});

test('a silence that starts later mutes nothing before then, and begins with no other change', () => {
  const t = drifting();
  const times = { at: START, start: START + HOUR, until: START + 2 * HOUR };
  applySilence(t.engine(), 's', { id: 's', match: { name: ['*'] }, comment: 'move', by: 'dana', via: 'cli', ...times });
  t.status('b', OUT);
  t.stopWatching();
  t.wait(61 * MINUTE);
  expect(t.issues().map(({ silence }) => silence?.id)).toEqual(['s', 's']);
  t.relist();
  t.put(app('c'));
  t.status('c', OUT);
  t.wait(2 * HOUR);
  expect(t.heard().sort()).toEqual([
    '0m post OutOfSyncManual a',
    '0m post OutOfSyncManual b',
    '120m followUp OutOfSyncManual a',
    '120m followUp OutOfSyncManual b',
    '120m post OutOfSyncManual c',
  ]);
});

test('nothing is repeated at the end of a plain silence, nor after a window for an issue that was taken', () => {
  const t = drifting({}, { maintenance: [{ match: { name: 'b' }, schedule: '5 9 * * *', duration: '5m' }] });
  t.status('b', OUT);
  t.act('b', { do: 'ack' });
  silence(t, { name: ['a'] }, 5 * MINUTE);
  t.wait(12 * MINUTE);
  t.act('b', { do: 'unack' });
  expect(t.heard()).toEqual(['0m post OutOfSyncManual a', '0m post OutOfSyncManual b']);
});

test.each([
  ['in the skipped hour', '2026-03-29T01:45Z', '2026-03-29T01:30Z', '2026-03-29T02:30Z'],
  ['in the repeated hour', '2026-10-25T01:15Z', '2026-10-25T00:30Z', '2026-10-25T01:30Z'],
  ['not again in the repeated hour', '2026-10-25T01:45Z', '2026-11-01T01:30Z', '2026-11-01T02:30Z'],
  ['in the last minute of a run across the change', '2026-03-29T02:29Z', '2026-03-29T01:30Z', '2026-03-29T02:30Z'],
  ['a week on, at the moment that such a run ends', '2026-03-29T02:30Z', '2026-04-05T00:30Z', '2026-04-05T01:30Z'],
])('a process that starts in a window finds its start %s, and its full length', (_, now, start, until) => {
  const settings = ConfigFile.parse({
    maintenance: [{ schedule: '30 2 * * 0', duration: '1h', timezone: 'Europe/Berlin' }],
  });
  expect(withMaintenance([], settings, Date.parse(now))).toMatchObject([
    { start: Date.parse(start), until: Date.parse(until) },
  ]);
});

test("the notice at a window's end counts towards a storm, so that many become a summary", () => {
  const t = drifting({}, { maintenance: [{ schedule: '1 9 * * *', duration: '1m' }] });
  const sent = lastSentAfter(t.issues()[0], undefined, { do: 'post' }, {}, t.now());
  t.wait(2 * MINUTE);
  const [issue] = t.issues();
  const decision = decide(issue, sent, { canEdit: true, notifyOptions: {} }, t.now());
  expect(decision).toMatchObject({ note: 'Still open, and its maintenance window has ended' });
  expect(weightOf(issue, sent, decision, true)).toBe('counts');
});

const HOURLY = { match: { team: 'pay' }, schedule: '30 * * * *', duration: '20m' };
const WITH_ALL = {
  rules: { ComparisonError: { for: '1m' } },
  routes: [{ to: ['platform'], continue: true }, { to: ['team.chat'] }],
  maintenance: [HOURLY],
};

/** These fail with one error from 09:00. The window on team pay runs from half past to ten to. */
function rollupOf(names) {
  const t = withTeams(
    ['pay-a', 'pay-b', 'pay-c', 'find-a'].map((name) => teamApp(name)),
    WITH_ALL,
  );
  for (const name of names) t.status(name, unlicensed(name));
  return t;
}

test('a team whose part of a rollup was in a window is told at its first end, and no other team is', () => {
  const t = rollupOf(['pay-a', 'pay-b', 'find-a']);
  t.wait(40 * MINUTE);
  t.restartWorker();
  t.wait(2 * HOUR);
  expect(heardBy(t, 'pay.chat')).toEqual(['1m post', '50m followUp']);
  for (const other of ['find.chat', 'platform']) expect(heardBy(t, other)).toEqual(['1m post']);
});

test('a window is not said to have ended when a member outside it joins the rollup', () => {
  const t = rollupOf(['pay-a', 'pay-b', 'pay-c']);
  t.wait(35 * MINUTE);
  t.status('find-a', unlicensed('find-a'));
  t.wait(10 * MINUTE);
  const { timeline } = t.issues().find(({ subject }) => subject.kind === 'Error')!;
  expect(timeline!.map(({ what }) => what)).toEqual([
    'silenced by maintenance[0]',
    'maintenance[0] no longer matches all of it',
  ]);
  expect(heardBy(t, 'platform')).toEqual(['1m post']);
  t.wait(2 * HOUR);
  expect(heardBy(t, 'find.chat')).toEqual(['36m post']);
  expect(heardBy(t, 'pay.chat')).toEqual(['1m post', '50m followUp']);
});

test('a window that a reload moves in the list does not tell old issues again', () => {
  const t = rollupOf(['pay-a', 'pay-b', 'pay-c']);
  t.wait(HOUR);
  t.restartWorker({ ...TEAMS, ...WITH_ALL, maintenance: [AT_ELEVEN, HOURLY] });
  t.wait(HOUR);
  for (const receiver of ['pay.chat', 'platform']) expect(heardBy(t, receiver)).toEqual(['1m post', '50m followUp']);
});
