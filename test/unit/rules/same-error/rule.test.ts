import { expect, test } from 'vitest';
import { summaryOf } from '../../../../src/views/issue.ts';
import { application } from '../../../support/objects.ts';
import { HOUR, MINUTE, SECOND, START, timeline } from '../../../support/timeline.ts';

const WRAPPER =
  'Failed to load target state: failed to generate manifest for source 1 of 1: rpc error: code = Unknown desc = ';
const unlicensed = (name) => `the renderer refused ${name}/app.cue at 09:${10 + name.length}:07: licence expired`;
const unformatted = (name) => `${name}/app.cue is not formatted`;

const failing = (message) => ({
  sync: { status: 'Unknown' },
  conditions: [{ type: 'ComparisonError', message: WRAPPER + message }],
});
const WELL = { sync: { status: 'Synced' }, conditions: [] };
const NAMES = ['cart', 'ledger', 'search', 'stock', 'billing', 'notifier'];
const ROLLUP = 'ComparisonError same error in Applications';

function fleet(config = {}, optionsOf = (_name) => ({})) {
  const apps = NAMES.map((name) => application(name, { reconciledAt: START, ...optionsOf(name) }));
  const t = timeline(config, apps);
  return {
    t,
    apps,
    fail: (names, errorOf = unlicensed, gap = SECOND) => {
      for (const name of names) {
        t.status(name, failing(errorOf(name)));
        t.wait(gap);
      }
    },
    mend: (names) => names.forEach((name) => t.status(name, WELL)),
    rollups: () => t.issues().filter(({ subject }) => subject.kind === 'Error'),
    heard: () => t.heard().map((line) => line.replace(/^\d+m /, '')),
  };
}

test('three Applications with an error that no one has seen before are one message and one recovery', () => {
  const { t, fail, mend, rollups, heard } = fleet();
  fail(NAMES.slice(0, 3), unlicensed, MINUTE);
  t.wait(HOUR);
  expect(t.heard()).toEqual([`10m post ${ROLLUP}`]);
  expect(summaryOf(rollups()[0], t.now())).toMatch(/^3 Applications have been failing .*licence expired$/);
  mend(NAMES);
  t.wait(HOUR);
  expect(heard()).toEqual([`post ${ROLLUP}`, `recovered ${ROLLUP}`]);
});

test('two Applications with one error keep their own messages', () => {
  const { t, fail, heard } = fleet();
  fail(['cart', 'ledger']);
  t.wait(HOUR);
  expect(heard()).toEqual(['post ComparisonError cart', 'post ComparisonError ledger']);
});

test('different errors are never merged', () => {
  const { t, fail, rollups, heard } = fleet();
  fail(NAMES.slice(0, 3), unlicensed);
  fail(NAMES.slice(3), unformatted);
  t.wait(HOUR);
  expect(heard()).toEqual([`post ${ROLLUP}`, `post ${ROLLUP}`]);
  expect(rollups().map(({ affected }) => affected)).toEqual([3, 3]);
});

test('an error that ends within the timer tells no one', () => {
  const { t, fail, mend } = fleet();
  fail(NAMES);
  t.wait(5 * MINUTE);
  mend(NAMES);
  t.wait(HOUR);
  expect(t.told).toEqual([]);
});

test('its key and firstSeen hold while every member is replaced, and across a restart', () => {
  const { t, fail, mend, rollups, heard } = fleet();
  fail(NAMES.slice(0, 3));
  t.wait(20 * MINUTE);
  const [{ id, key, firstSeen }] = rollups();
  for (const [index, name] of NAMES.slice(3).entries()) {
    fail([name]);
    mend([NAMES[index]]);
    t.restartWorker();
    t.wait(20 * MINUTE);
  }
  expect(rollups()).toMatchObject([{ id, key, firstSeen, affected: 3 }]);
  expect(rollups()[0].description.details).toContain('Affected: billing, notifier, stock');
  expect(heard()).toEqual([`post ${ROLLUP}`]);
});

test('it stays open until its last member is mended', () => {
  const { t, fail, mend, rollups, heard } = fleet();
  fail(NAMES.slice(0, 4));
  t.wait(20 * MINUTE);
  mend(NAMES.slice(0, 3));
  t.wait(HOUR);
  expect(heard()).toEqual([`post ${ROLLUP}`]);
  expect(rollups()).toMatchObject([{ affected: 1 }]);
});

test('an error that keeps changing for all its members is one issue, which gives the present wording', () => {
  const { t, fail, mend, rollups, heard } = fleet({ resolveAfter: '0s' });
  const members = NAMES.slice(0, 4);
  fail(members);
  t.wait(20 * MINUTE);
  const [{ id, firstSeen }] = rollups();
  const unsigned = (name) => `${name}/app.cue is not signed`;
  for (const errorOf of [unformatted, unlicensed, unsigned, unformatted, unsigned]) {
    fail(members, errorOf, 30 * SECOND);
    t.restartWorker();
    t.wait(9 * MINUTE);
  }
  fail(['billing'], unsigned);
  t.wait(20 * MINUTE);
  expect(rollups()).toMatchObject([
    { id, firstSeen, affected: 5, description: { why: ': billing/app.cue is not signed' } },
  ]);
  mend(NAMES);
  expect(heard()).toEqual([`post ${ROLLUP}`, `recovered ${ROLLUP}`]);
});

test('when some of its members go on to share another error, that is one new message', () => {
  const { t, fail, heard, rollups } = fleet();
  fail(NAMES);
  t.wait(20 * MINUTE);
  fail(NAMES.slice(3), unformatted, 30 * SECOND);
  t.wait(HOUR);
  expect(heard()).toEqual([`post ${ROLLUP}`, `post ${ROLLUP}`]);
  expect(rollups().map(({ affected }) => affected)).toEqual([3, 3]);
});

test('when each member goes on to fail in its own way, it is replaced and not recovered', () => {
  const { t, fail, heard } = fleet();
  fail(NAMES.slice(0, 3));
  t.wait(20 * MINUTE);
  fail(NAMES.slice(0, 3), (name) => `field ${name.toUpperCase()} is missing`);
  t.wait(HOUR);
  expect(heard().filter((line) => line.includes(ROLLUP))).toEqual([`post ${ROLLUP}`, `replaced ${ROLLUP}`]);
  expect(heard()).toHaveLength(5);
});

test('members that clear for a moment and then fail with another error have not recovered', () => {
  const { t, fail, mend, heard } = fleet();
  fail(NAMES.slice(0, 3));
  t.wait(20 * MINUTE);
  mend(NAMES);
  t.wait(MINUTE);
  fail(NAMES.slice(0, 3), unformatted, 20 * SECOND);
  t.wait(HOUR);
  expect(heard()).toEqual([`post ${ROLLUP}`]);
});

test('a third object that fails only briefly starts no rollup over two that were told', () => {
  const { t, fail, mend, heard } = fleet();
  fail(['cart', 'ledger']);
  t.wait(20 * MINUTE);
  fail(['search'], unlicensed, 40 * SECOND);
  mend(['search']);
  t.wait(HOUR);
  expect(heard()).toEqual(['post ComparisonError cart', 'post ComparisonError ledger']);
});

test('an object that fails long after most members were mended gets its own message', () => {
  const { t, fail, mend, heard } = fleet();
  fail(NAMES.slice(0, 3));
  t.wait(20 * MINUTE);
  mend(['cart', 'ledger']);
  t.wait(2 * HOUR);
  fail(['billing']);
  t.wait(HOUR);
  expect(heard()).toEqual([`post ${ROLLUP}`, 'post ComparisonError billing']);
});

test('once it has ended, it gives the most members that it had', () => {
  const { t, fail, mend } = fleet();
  fail(NAMES.slice(0, 3));
  for (const name of NAMES.slice(0, 3)) {
    t.wait(20 * MINUTE);
    mend([name]);
  }
  t.wait(HOUR);
  expect(t.told.at(-1)!.issue.affected).toBe(3);
  expect(summaryOf(t.told.at(-1)!.issue, t.now())).toMatch(/^3 Applications had been failing/);
  expect(t.told.at(-1)!.issue.description.details).toContain(`Affected: ${NAMES.slice(0, 3).sort().join(', ')}`);
});

const GIT_DOWN = () => 'failed to list refs: dial tcp 10.0.0.7:443: i/o timeout';

test('an error that is left when an outage ends is one message', () => {
  const { t, fail, heard } = fleet();
  fail(NAMES, GIT_DOWN);
  t.wait(20 * MINUTE);
  fail(NAMES, unlicensed, 30 * SECOND);
  t.wait(HOUR);
  expect(heard().filter((line) => line.startsWith('post'))).toEqual([
    'post SourceUnreachable git.example.com',
    `post ${ROLLUP}`,
  ]);
});

test('a short outage while its members fail is not told', () => {
  const { t, fail, heard } = fleet();
  fail(NAMES);
  t.wait(20 * MINUTE);
  fail(NAMES, GIT_DOWN, 10 * SECOND);
  t.wait(2 * MINUTE);
  fail(NAMES, unlicensed, 10 * SECOND);
  t.wait(HOUR);
  expect(heard()).toEqual([`post ${ROLLUP}`]);
});

test('a member that goes on to fail by itself is announced, with its first onset', () => {
  const { t, fail, heard } = fleet();
  fail(NAMES);
  t.wait(20 * MINUTE);
  fail(['cart'], unformatted);
  t.wait(HOUR);
  expect(heard()).toEqual([`post ${ROLLUP}`, 'post ComparisonError cart']);
  expect(t.told.at(-1)!.issue.firstSeen).toBe(START);
});

test('members that turn to a bare Unknown, or that can no longer be seen, have not recovered', () => {
  const { t, fail, heard } = fleet();
  fail(NAMES);
  t.wait(20 * MINUTE);
  for (const name of NAMES) t.status(name, { conditions: [] });
  t.wait(HOUR);
  t.feed('Application', 'forbidden');
  t.wait(HOUR);
  expect(heard().filter((line) => !line.includes('WatchBlind'))).toEqual([`post ${ROLLUP}`]);
});

test('deleting its members closes it as deleted', () => {
  const { t, apps, fail, heard } = fleet();
  fail(NAMES);
  t.wait(20 * MINUTE);
  for (const app of apps) t.remove(app);
  t.wait(HOUR);
  expect(heard()).toEqual([`post ${ROLLUP}`, `deleted ${ROLLUP}`]);
});

test('it goes to the teams of its members, and not to the catch-all', () => {
  const receivers = { shop: { console: {} }, money: { console: {} }, rest: { console: {} } };
  const routes = [
    { match: { project: 'shop' }, to: ['shop'] },
    { match: { project: 'money' }, to: ['money'] },
    { to: ['rest'] },
  ];
  const { t, fail } = fleet({ receivers, routes }, (name) => ({ project: name === 'ledger' ? 'money' : 'shop' }));
  fail(NAMES);
  t.wait(HOUR);
  expect(
    t.told
      .filter(({ did }) => did === 'post')
      .map(({ to }) => to)
      .sort(),
  ).toEqual(['money', 'shop']);
});

test("it keeps its members' timer and severity", () => {
  const { t, fail, rollups } = fleet({ rules: { ComparisonError: { for: '30m', severity: 'warning' } } });
  fail(NAMES);
  t.wait(HOUR);
  expect(t.heard()).toEqual([`30m post ${ROLLUP}`]);
  expect(rollups()[0].severity).toBe('warning');
});

test('failed syncs are grouped too, with the drift that they leave', () => {
  const { t, heard } = fleet({}, () => ({ automated: { selfHeal: true } }));
  for (const name of NAMES) {
    const message = `one or more objects failed to apply, reason: Widget "${name}" cannot be stored: the store is sealed`;
    t.status(name, { sync: { status: 'OutOfSync' }, operationState: { phase: 'Failed', message } });
    t.wait(10 * SECOND);
  }
  t.wait(2 * HOUR);
  expect(heard()).toEqual(['post OperationFailed same error in Applications']);
});
