import { expect, test } from 'vitest';
import { LAST_FAULT } from '../soak/faults.ts';
import { createHistory } from '../soak/history.ts';
import { TIMED_CHECKS, violationsOf } from '../soak/model.ts';
import { soak } from '../soak/soak.ts';
import { checkClicks, checkCriticals } from '../soak/timing.ts';

test('a short fault soak loses nothing, repeats nothing and says nothing false', { timeout: 400_000 }, async () => {
  // After a 554, the same mail is tried a minute later.
  const plan = { seed: 'short', issues: 45, faults: 12, seconds: 45, quiet: 0, without: ['smtp-554', LAST_FAULT] };
  const { violations, figures } = await soak({ ...plan, patience: 180, linger: 0 });
  expect(violations.filter(({ check }) => !TIMED_CHECKS.some((timed) => timed === check))).toEqual([]);
  expect(figures.issues).toBeGreaterThanOrEqual(plan.issues);
  expect(figures.faults).toBeGreaterThanOrEqual(plan.faults);
  expect(figures.returns).toBeGreaterThan(0);
  expect(figures.singlePosts).toBeGreaterThan(0);
});

const NOTHING_SEEN = { posts: [], letters: [], hooks: [], listings: [], refusals: [], throttles: [] };

test('the soak excuses a late click only by a fault that struck that click', () => {
  const history = createHistory();
  history.redisDown.push({ from: 0, to: 1000 });
  history.absences.push(
    { replica: 1, how: 'paused', from: 10_000, to: 20_000 },
    { replica: 2, how: 'stopped', from: 40_000, to: 50_000 },
  );
  const late = (at: number, more: object): any => ({ at, ms: 3000, answered: false, ...more });
  const clicks = [
    late(500, { via: 'http', replica: 0 }),
    late(11_000, { via: 'http', replica: 1 }),
    late(11_000, { via: 'socket', connection: 'silent' }),
    late(11_000, { via: 'http', replica: 0 }),
    late(11_000, { via: 'socket', connection: 'live' }),
    late(30_000, { via: 'socket', connection: 'silent' }),
    late(30_000, { via: 'socket', connection: 'none' }),
    late(40_030, { via: 'socket', connection: 'silent' }),
    late(41_000, { via: 'socket', connection: 'silent' }),
  ];
  expect(checkClicks(clicks, history).figures).toMatchObject({
    clicksWhileUp: 8,
    clicksGivenToAPausedOrKilledReplica: 2,
    clicksSentAsTheirConnectionClosed: 1,
    clicksLate: 5,
  });
});

test('the soak fails on a late critical whose own path was healthy, and on too few measured', () => {
  const history = createHistory();
  history.faults.push({ name: 'smtp-421', breaks: 'mail', from: 0, to: 1000, settleMs: 15_000 });
  const episode: any = { key: 'a/timed-1', team: 'ant', isTimed: true, isCritical: true, beganAt: 10_000 };
  const namedAt = { slack: { 'timed-1': 15_001 }, mail: {}, webhook: { 'timed-1': 15_000 } };
  expect(checkCriticals([episode], history, { ...NOTHING_SEEN, namedAt }, 1).violations).toEqual([
    { check: 'late critical', what: expect.stringContaining("5001 ms to ant's slack") },
    { check: 'too few measured', what: expect.stringContaining('in mail') },
  ]);
});

test.for([
  [5000, ['falsely resolved']],
  [9001, []],
] as const)(
  'the soak checks a WatchBlind that ends at %i against a right that is back at 9000',
  ([resolvedAt, checks]) => {
    const history = { ...createHistory(), revoked: [{ from: 0, toldAt: 1000, to: 9000 }] };
    const hooks = [{ key: 'self', reason: 'WatchBlind', firstSeen: 0, standing: 'recovered', resolvedAt }];
    expect(violationsOf([], history, { ...NOTHING_SEEN, hooks } as any).map(({ check }) => check)).toEqual(checks);
  },
);

test.for([
  [['open', 'recovered'], 1],
  [['open', 'recovered', 'open'], 0],
] as const)('the soak takes the mails %j about an open problem for %i lost', ([standings, lost]) => {
  const episodes: any[] = [
    { key: 'a', mailbox: 'ant', beganAt: 0, ending: { at: 1000, as: 'recovered' } },
    { key: 'a', mailbox: 'ant', beganAt: 2000 },
  ];
  const letters = standings.map((standing, index) => ({
    to: 'ant',
    at: 3000 + index,
    items: [{ key: 'a', standing }],
    unnamed: 0,
  }));
  const violations = violationsOf(episodes, createHistory(), { ...NOTHING_SEEN, letters } as any);
  expect(violations.filter(({ what }) => what.includes('mailed'))).toHaveLength(lost);
});

test.for([
  ['1', 1],
  ['3', 0],
] as const)('the soak takes an ending that follows a late event under the ID %s for %i lost', ([id, lost]) => {
  const episode: any = { key: 'a', team: 'ant', beganAt: 0, ending: { at: 1000, as: 'recovered' } };
  const hooks = [
    { id: '1', event: 'resolved', standing: 'recovered' },
    { id: '2', event: 'opened', standing: 'open' },
    { id, event: 'resolved', standing: 'recovered' },
  ].map((hook) => ({ ...hook, key: 'a', to: 'ant', firstSeen: 0, at: 2000 }));
  const violations = violationsOf([episode], createHistory(), { ...NOTHING_SEEN, hooks } as any);
  expect(violations.filter(({ what }) => what.includes('webhook'))).toHaveLength(lost);
});
