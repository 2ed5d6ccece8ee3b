import { deepStrictEqual, strictEqual } from 'node:assert';
import { readdirSync, readFileSync } from 'node:fs';
import * as cel from '@marcbachmann/cel-js';
import fc from 'fast-check';
import yaml from 'js-yaml';
import { expect, test } from 'vitest';
import { createTracker } from '../../../src/kinds/tracker.ts';
import { expressionCompiler } from '../../../src/rules/custom/expression.ts';
import { argoApp, B, C } from '../../support/deploying.ts';
import { application, timestamp } from '../../support/objects.ts';
import { MINUTE, SECOND, START } from '../../support/timeline.ts';
import { watchLine } from '../../support/watch-lines.ts';

const DAY = 24 * 60 * MINUTE;
const compile = expressionCompiler(cel);
const rule = (source: string): any => ({ name: 'Mine', kind: 'Application', when: compile(source), version: source });

const recordings = new URL('../../fixtures/recorded/', import.meta.url);
const RECORDED = readdirSync(recordings, { recursive: true, encoding: 'utf8' })
  .filter((file) => file.endsWith('.yaml'))
  .sort()
  .map((file) => readFileSync(new URL(file, recordings), 'utf8'))
  .filter((text) => text.includes('reconciledAt'))
  .flatMap((text) => yaml.loadAll(text) as any[])
  .flatMap((each) => each?.items ?? [each])
  .filter((each) => each?.kind === 'Application' && each.status?.reconciledAt);

/** Two trackers of one Application. One skims where it can, the other always parses, and they must write the same. */
function pair(first: any, start: number, rules: any[] = []) {
  const [skimming, parsing] = [0, 1].map(() => createTracker('default', 'Application', undefined, rules));
  const { name, namespace } = first.metadata;
  let [now, version, skimmed] = [start, 98, 0];
  // A list has the same order of keys as an event.
  let { object } = JSON.parse(watchLine({ ...first, metadata: { ...first.metadata, uid: 'one' } }).toString());
  for (const tracker of [skimming, parsing]) tracker.saw(object, { now, watched: false });

  function send(line: Buffer) {
    const observation = { now, watched: true };
    const { type, object: whole } = JSON.parse(line.toString());
    const read = (tracker) => (type === 'DELETED' ? tracker.sawDeleted : tracker.saw)(whole, observation, line);
    const expected = read(parsing);
    const quick = skimming.skim(line, now);
    if (quick) {
      skimmed++;
      deepStrictEqual(
        [{ ...quick, quiet: true }],
        expected.map(({ ref, fact, quiet }) => {
          return { ref, quiet, reconciledAt: fact?.reconciledAt, resourceVersion: whole.metadata.resourceVersion };
        }),
      );
    } else strictEqual(JSON.stringify(read(skimming)), JSON.stringify(expected));
    deepStrictEqual(skimming.unreadable(), parsing.unreadable());
  }

  /** With what the API server changes on any update. */
  function put(next: any, type?: string, rewrite = (json: string) => json) {
    const managers = [
      { manager: 'argocd-application-controller', operation: 'Update', time: timestamp(now) },
      { manager: 'kubectl', operation: 'Update', time: timestamp(start) },
    ];
    const managedFields = ++version % 2 ? managers : managers.toReversed();
    const moving = { resourceVersion: String(version), generation: version, managedFields };
    object = { ...next, metadata: { ...next.metadata, name, namespace, uid: 'one', ...moving } };
    send(Buffer.from(rewrite(watchLine(object, type).toString())));
  }

  function compare(afterMs: number, change = (next: any) => next, type?: string, rewrite?: (json: string) => string) {
    now += afterMs;
    const next = structuredClone(object);
    next.status.reconciledAt = timestamp(now);
    put(change(next), type, rewrite);
  }

  return {
    put,
    compare,
    now: () => now,
    skimmed: () => skimmed,
    wait: (ms: number) => void (now += ms),
    relist: () => [skimming, parsing].forEach((tracker) => tracker.saw(object, { now, watched: false })),
    /** How many of the two comparisons after the first were skimmed. */
    settle() {
      for (let count = 0; count < 3; count++) compare(3 * MINUTE);
      return skimmed;
    },
  };
}

function placesIn(value: any): [parent: any, key: string][] {
  if (typeof value !== 'object' || value === null) return [];
  return Object.keys(value).flatMap((key) => [[value, key] as [any, string], ...placesIn(value[key])]);
}

/** Changes one text to another of the same length. */
function withOneChange(app: any, pick: number) {
  const places = placesIn(app).filter(([parent, key]) => typeof parent[key] === 'string');
  const [parent, key] = places[pick % places.length];
  parent[key] = parent[key].replace(/.(?=.?$)/, (last) => (last === '1' ? '2' : '1'));
  return app;
}

/** Each puts something that looks like a moving field where it is not one. */
const DECOYS: ((app: any, at: string) => void)[] = [
  (app, at) => (app.metadata.labels = { reconciledAt: at, time: at }),
  (app, at) => (app.metadata.labels = { resourceVersion: at, generation: at, managedFields: at }),
  (app, at) => (app.metadata.labels = { note: `},"spec":{"reconciledAt":"${at}"` }),
  (app, at) => (app.metadata.annotations = { a: '', spec: { reconciledAt: at } }),
  (app, at) => (app.operation = { info: [], spec: { reconciledAt: at } }),
  (app, at) => (app.spec.source = { ...app.spec.source, helm: { valuesObject: { reconciledAt: at } } }),
  (app, at) => (app.spec.source = { ...app.spec.source, helm: { valuesObject: { 'a"reconciledAt': at } } }),
  (app, at) => (app.spec.source = { ...app.spec.source, helm: { valuesObject: { metadata: { generation: at } } } }),
  (app, at) => (app.spec.project = `"reconciledAt":"${at}"`),
  (app, at) => (app.status.sync.comparedTo = { source: { repoURL: 'https://git.example.com/a', reconciledAt: at } }),
];

const REWRITES = [
  (json: string) => json.replaceAll('":', '": ').replaceAll('\\": ', '\\":'),
  (json: string) => json.replace(/("reconciledAt":"[^"]*)Z"/, '$1.500Z"'),
  (json: string) => json.replace(/("reconciledAt":"\d{4})-\d\d/, '$1-13'),
  (json: string) => json.replace('"project":"', `"project":"${'x'.repeat(600)}`),
  (json: string) => json.replace('"uid":"one"', '"uid":"two"'),
];

const pause = fc.constantFrom(0, SECOND, SECOND, 6 * SECOND, 21 * SECOND, 3 * MINUTE, 3 * MINUTE, DAY, -2 * SECOND);
const step = fc.record({
  what: fc.nat(11),
  pick: fc.nat(),
  ms: pause,
  pauses: fc.array(pause, { minLength: 2, maxLength: 5 }),
});

test('skimming an event of a recorded Application always agrees with parsing it', () => {
  let skimmed = 0;
  const rules = [[], [rule("object.spec.project.endsWith('1') || has(object.metadata.labels)")]];
  fc.assert(
    fc.property(fc.nat(), fc.array(step, { minLength: 4, maxLength: 8 }), (first, steps) => {
      const recorded = RECORDED[first % RECORDED.length];
      const app = pair(recorded, Date.parse(recorded.status.reconciledAt), rules[first % 2]);
      let decoy: (typeof DECOYS)[number] | undefined;
      const withDecoy = (next) => (decoy?.(next, next.status.reconciledAt), next);
      for (const { what, pick, ms, pauses } of steps) {
        if (what < 5) app.compare(ms, (next) => withOneChange(next, pick));
        else if (what < 7) decoy = DECOYS[pick % DECOYS.length];
        else if (what === 7) app.put(RECORDED[pick % RECORDED.length]);
        else if (what === 8) app.compare(ms, undefined, undefined, REWRITES[pick % REWRITES.length]);
        else if (what === 9) app.compare(ms, undefined, pick % 2 ? 'DELETED' : 'ADDED');
        else if (what === 10) app.relist();
        else decoy = undefined;
        for (const each of pauses) app.compare(each, withDecoy);
      }
      skimmed += app.skimmed();
    }),
    { seed: 17, numRuns: 20 },
  );
  expect(skimmed).toBeGreaterThan(40);
}, 300_000);

test('skimming always agrees with parsing while deployments wait, run, fail and age', () => {
  let skimmed = 0;
  fc.assert(
    fc.property(fc.array(step, { minLength: 3, maxLength: 8 }), (steps) => {
      const shop = argoApp('shop');
      const app = pair(shop.object(), START);
      shop.on(app);
      for (const { what, pick, ms, pauses } of steps) {
        const revision = pick % 2 ? B : C;
        const moves = [
          () => shop.compares(revision, 'OutOfSync'),
          () => shop.compares(revision),
          () => shop.starts(revision),
          () => shop.starts(revision).ends(),
          () => shop.starts(revision).ends({ phase: 'Failed' }),
          () => shop.starts(revision).ends({ finishedAt: timestamp(app.now() + 4 * SECOND) }),
          () => shop.syncs(revision),
          () => shop.syncs(revision).turns('Degraded'),
          () => shop.deploys(revision, pick % 3),
        ];
        app.wait(ms);
        moves[what % moves.length]();
        for (const each of pauses) app.compare(each);
      }
      skimmed += app.skimmed();
    }),
    { seed: 17, numRuns: 25 },
  );
  expect(skimmed).toBeGreaterThan(25);
}, 300_000);

test('every recorded Application is skimmed from its second comparison on', () => {
  const slow = RECORDED.filter((each) => pair(each, Date.parse(each.status.reconciledAt)).settle() < 2);
  expect([RECORDED.length > 20, slow.map(({ metadata }) => metadata.name)]).toEqual([true, []]);
});

test.each(DECOYS.map((decoy, index) => [index, decoy] as const))('decoy %i is not taken for the time', (_, decoy) => {
  const app = pair(application('shop', { reconciledAt: START }), START);
  const setTo = (at: (next: any) => string) => (next) => (decoy(next, at(next)), next);
  for (let count = 0; count < 4; count++)
    app.compare(
      SECOND,
      setTo((next) => next.status.reconciledAt),
    );
  // Now only the decoy moves.
  const [reconciledAt, before] = [timestamp(app.now()), app.skimmed()];
  app.compare(SECOND, (next) =>
    setTo(() => timestamp(app.now()))({ ...next, status: { ...next.status, reconciledAt } }),
  );
  expect([before, app.skimmed()]).toEqual([0, 0]);
});

test.each([
  ["object.status.sync.status == 'OutOfSync' && object.metadata.name != ''", 2],
  ['object.metadata.generation > 101', 0],
  ["object.metadata['resourceVersion'] == '102'", 0],
  ["object.metadata.managedFields[0].manager == 'kubectl'", 0],
  ["object.?status.reconciledAt.orValue('').endsWith('2:00Z')", 0],
  ["object.status['reconciled' + 'At'] == ''", 0],
  ['cel.bind(m, object.metadata, m.generation > 101)', 0],
  ['[object].exists(o, o.metadata.generation > 101)', 0],
])('with the custom rule %s, %i of two comparisons are skimmed', (source, count) => {
  expect(pair(application('shop', { reconciledAt: START }), START, [rule(source)]).settle()).toBe(count);
});
