import { describe, expect, test } from 'vitest';
import { renderDigest } from '../../../src/channels/email/render.ts';
import { buildDigest } from '../../../src/digest/build.ts';
import { isQuiet, trendDays, type Past } from '../../../src/model/digest.ts';
import type { Matcher } from '../../../src/model/settings.ts';
import { digestJson } from '../../../src/views/digest-json.ts';
import { digestText } from '../../../src/views/digest-text.ts';
import { NOW, sampleDigest } from '../../support/channel-samples.ts';
import { application, argocdConfigMap, deployment, IN_CLUSTER } from '../../support/objects.ts';
import { HOUR, MINUTE, START, timeline } from '../../support/timeline.ts';

const AT_ONCE = { rules: { OutOfSyncManual: { for: '0s' }, UnmanagedWorkload: { for: '0s' } }, resolveAfter: '0s' };
const DRIFTED = { sync: { status: 'OutOfSync' } };

const app = (name: string, options = {}) => application(name, { reconciledAt: START, ...options });
const start = (objects: object[]) => timeline(AT_ONCE, [argocdConfigMap(), ...objects], { step: 15 * MINUTE });

function digestOf(
  t: ReturnType<typeof timeline>,
  { from = START - 1, match = {} as Matcher, past = {} as Partial<Past> } = {},
) {
  const whole = { resolved: t.resolved, resolvedOverflow: false, openOn: new Map(), ...past };
  return buildDigest(t.engine(), whole, { from, to: t.now(), timezone: 'UTC', match });
}

test('each issue is in one section, with its age, project and owner', () => {
  const names = ['oldest', 'older', 'snoozed', 'silenced', 'healed', 'fresh'];
  const t = start(names.map((name) => app(name, { project: 'payments' })));
  for (const name of names) {
    t.wait(HOUR);
    t.status(name, DRIFTED);
  }
  t.status('healed', { sync: { status: 'Synced' } });
  const named = (name: string) => t.issues().find(({ subject }) => subject.name === name)!;
  const word = { by: 'ana', via: 'cli', at: START, severity: 'warning' } as const;
  named('older').ack = word;
  named('snoozed').snooze = { ...word, until: START + 30 * HOUR };
  named('silenced').silence = { id: 'a', until: START + 20 * HOUR };

  const lines = digestText(digestOf(t, { from: t.now() - MINUTE })).split('\n');
  expect(lines.filter((line) => !/default\/drift|^$|each day|Destination/.test(line))).toEqual([
    'Driftbell digest: 5 open (1 new), 1 ended',
    '2 Mar 2026, 14:59 to 2 Mar 2026, 15:00 (UTC)',
    'New (1)',
    '  - Warning: fresh has been out of sync, and auto-sync is off',
    '    Project: payments · Not taken',
    'Still open (2)',
    '  - Warning: oldest has been out of sync for 5h, and auto-sync is off',
    '    Project: payments · Not taken',
    '  - Warning: older has been out of sync for 4h, and auto-sync is off',
    '    Project: payments · Taken by ana',
    'Snoozed or silenced (2)',
    '  - Warning: silenced has been out of sync for 2h, and auto-sync is off',
    '    Project: payments · Silenced until 3 Mar 2026, 05:00',
    '  - Warning: snoozed has been out of sync for 3h, and auto-sync is off',
    '    Project: payments · Snoozed by ana until 3 Mar 2026, 15:00',
    'Ended (1)',
    '  - Resolved: healed had been out of sync for 60m',
    '    Project: payments',
  ]);
});

test('2,000 drifting Applications are all counted, in a mail under 80 KB', () => {
  const t = start(Array.from({ length: 2000 }, (_, index) => app(`app-${index}`, { sync: 'OutOfSync' })));
  const digest = digestOf(t);
  const { subject, text, html } = renderDigest(digest, 'https://argocd.example.com');
  expect(subject).toBe('[Driftbell] Digest: 2000 open (2000 new)');
  expect(text).toMatch(/Open by reason\n  - OutOfSyncManual: 2000[^]*and 1975 more/);
  expect(html).not.toMatch(/<(svg|img|script|style|link)|url\(/);
  expect((Buffer.byteLength(text + html) * 4) / 3).toBeLessThan(78_000);
  expect(digestJson(digest)).toMatchObject({ open: 2000, quiet: false, opened: { total: 2000 } });
});

test('a covered issue is counted, and listed only where its parent is not', () => {
  const conditions = [{ type: 'ComparisonError', message: 'app path does not exist' }];
  const t = start([app('shop', { sync: 'OutOfSync' })]);
  t.status('shop', { conditions });
  t.wait(15 * MINUTE);
  expect(digestOf(t).opened).toMatchObject({ total: 2, covered: 1, issues: [{ reason: 'ComparisonError' }] });
  expect(digestText(digestOf(t))).toMatch(
    /1 open \(1 new, 1 critical\), covering 1 more[^]*New \(1\)[^]*1 covered by another issue/,
  );
  expect(digestOf(t, { match: { category: ['drift'] } }).opened).toMatchObject({ total: 1, covered: 0 });
});

test("a team's digest has its own namespaces and blind spots", () => {
  const ignoreDifferences = [{ group: 'apps', kind: 'Deployment', jsonPointers: ['/spec'] }];
  const web = deployment('web', { namespace: 'shop' });
  const t = start([
    web,
    deployment('stray', { namespace: 'shop' }),
    deployment('stray', { namespace: 'lab' }),
    app('shop', { project: 'payments', manages: [web], spec: { ignoreDifferences } }),
    app('other', { destination: { server: IN_CLUSTER, namespace: 'lab' } }),
  ]);
  expect(digestText(digestOf(t, { match: { project: ['payments'] } }))).toMatch(
    /Coverage \(50%\)\n.*\n  - default\/shop: 50% \(1 of 2\)\n\nBlind spots \(1\)\n  1 ignore rule.*\n.*shop has been hiding/,
  );
  expect(digestOf(t, { match: { project: ['default'] } })).toMatchObject({
    coverage: { gaps: [{ namespace: 'lab' }] },
    ignoreRules: null,
    blindSpots: { total: 0 },
  });
});

test('a tool that is not installed leaves the day quiet, and a forbidden read does not', () => {
  const t = start([app('shop')]);
  t.feed('Rollout', 'absent');
  expect(isQuiet(digestOf(t))).toBe(true);
  expect(digestText(digestOf(t))).toMatch(
    /^Driftbell digest: All clear: nothing open\n.*\n\nEvery cluster is being watched.\n$/,
  );
  t.feed('Pod', 'forbidden');
  expect(isQuiet(digestOf(t))).toBe(false);
  expect(digestText(digestOf(t))).toMatch(/1 thing not checked[^]*Pods in default: forbidden[^]*Not in use.*Rollouts/);
});

test('gaps that are not listed are still counted', () => {
  const t = start([app('shop')]);
  const gaps = Array.from({ length: 900 }, (_, index) => ({ what: `thing ${index}`, why: 'forbidden' }));
  t.engine().notes.set('some scope', gaps);
  expect(digestText(digestOf(t))).toMatch(/900 things not checked[^]*and 875 more/);
});

test('a count of ended issues that the store has cut short says so', () => {
  const resolved = { total: 20_000, covered: 0, issues: [] };
  expect(digestText(sampleDigest({ resolved, resolvedOverflow: true }))).toContain('at least 20000 ended');
});

describe('the trend', () => {
  const openOn = new Map([
    ['2026-02-27', 50_000],
    ['2026-03-01', 0],
  ]);

  test('tells no data from zero', () => {
    const digest = digestOf(start([app('shop', { sync: 'OutOfSync' })]), { past: { openOn } });
    const { text, html } = renderDigest(digest, undefined);
    expect(text).toContain('17 Feb to 2 Mar: no data for 10 days, 50000, no data for 1 day, 0, 1\n');
    expect(html.match(/>no<br>data</g)).toHaveLength(11);
    expect([...html.matchAll(/>(\w+)<table[^>]*><tr><td height="(\d+)"/g)].map((bar) => bar.slice(1))).toEqual([
      ['50k', '56'],
      ['0', '1'],
      ['1', '3'],
    ]);
  });

  test('has no data for today while every cluster is blind', () => {
    const t = start([app('shop')]);
    t.feed('Application', 'blind');
    expect(digestOf(t).trend.at(-1)).toEqual({ day: '2026-03-02', open: null });
  });

  test('has each local day once, across a change of the clocks', () => {
    const days = trendDays(Date.parse('2026-03-31T22:30:00Z'), 'Europe/Berlin');
    expect([days[0], days.at(-1), new Set(days).size]).toEqual(['2026-03-19', '2026-04-01', 14]);
    expect(trendDays(NOW - 5 * HOUR, 'America/Los_Angeles').at(-1)).toBe('2026-03-02');
  });
});
