import { readdirSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { ConfigFile } from '../../../src/config/schema.ts';
import { applyFact, applyIssue, createEngine } from '../../../src/engine/engine.ts';
import { evaluate } from '../../../src/engine/evaluate.ts';
import { issuesUnder } from '../../../src/engine/issue-index.ts';
import { partsOf, scopeOf } from '../../../src/engine/work-queue.ts';
import { WATCHED_KINDS } from '../../../src/kinds/index.ts';
import { SEVERITIES } from '../../../src/model/issue.ts';
import { CLEAR, found } from '../../../src/model/result.ts';
import * as listed from '../../../src/rules/index.ts';
import { objectRule } from '../../../src/rules/object-rule.ts';
import { isRollup, REASON_DEFINITIONS, REASONS, RULES } from '../../../src/rules/registry.ts';
import { about, RULE_ORDER } from '../../../src/rules/rule.ts';
import { ISSUE_STAGES } from '../../../src/service/pipeline.ts';
import { CLUSTERS, FLEET, namespace, troubledFleet } from '../../support/contract-fleet.ts';
import { marked } from '../../support/managers.ts';
import { application, appProject, controllerStatefulSet, deployment, timestamp } from '../../support/objects.ts';
import { MINUTE, SECOND, START, timeline } from '../../support/timeline.ts';

// Every rule in src/rules/index.ts is held to this contract. A new rule needs no edit here.

/** Longer than any rule waits before it believes a recovery. */
const SETTLED = 20 * MINUTE;

const optedOut = (object) => marked(object, { annotations: { 'driftbell.io/ignore': 'true' } });
const ruleOf = ({ scope }) => scope.split('|')[0];
const nameOf = ({ cluster, kind, metadata }) => `${cluster} ${kind} ${metadata.namespace ?? ''}/${metadata.name}`;
const isAbout = (object, { subject }) => nameOf(object) === nameOf({ ...subject, metadata: subject });
const endings = (t) => t.resolved.map(({ key, resolution }) => `${resolution} ${key}`);
const isRule = (value) =>
  typeof value?.name === 'string' && typeof value.targets === 'function' && typeof value.evaluate === 'function';

/** Frozen all the way down, so that even a write which changes nothing throws. */
function frozen(value) {
  if (typeof value !== 'object' || value === null || Object.isFrozen(value)) return value;
  const isCollection = value instanceof Map || value instanceof Set;
  for (const method of isCollection ? ['set', 'add', 'delete', 'clear'] : []) {
    Object.defineProperty(value, method, { value: () => expect.unreachable(`a rule called ${method} on its input`) });
  }
  Object.freeze(value);
  for (const each of isCollection ? value.values() : Object.values(value)) frozen(each);
  return value;
}

/** What a rule answers for each of its targets, with no engine in between. */
function evaluationsOf(rule, { cache, settings, selfStatus, issueIndex }, now) {
  const scopes = new Set<string>();
  for (const cluster of cache.values()) {
    rule.sharedInputs?.(cluster, cache);
    for (const target of rule.fixedTargets ?? []) scopes.add(scopeOf(rule, cluster.name, target));
    for (const fact of [...cluster.facts.values()].flatMap((facts) => [...facts.values()])) {
      const ofChange = rule.targetsOfChange?.(fact, fact, cluster, cache) ?? [];
      for (const [name, target] of [...rule.targets(fact, cluster, cache), ...ofChange]) {
        scopes.add(scopeOf(rule, name, target));
      }
    }
  }
  return [...scopes].map((scope) => {
    const { cluster, target } = partsOf(scope);
    const lookUps = {
      issueAt: (key) => issueIndex.byKey.get(key),
      issuesInScope: () => issuesUnder(issueIndex, 'byScope', scope),
      issuesCoveredBy: (key) => issuesUnder(issueIndex, 'byCause', key),
      firstCoveredBy: (key) => issuesUnder(issueIndex, 'byCause', key)[0],
      recoveredAt: () => undefined,
    };
    const context = { cache, cluster: cache.get(cluster), settings, selfStatus, now, ...lookUps };
    return { scope, cluster, ...rule.evaluate(target, context) };
  });
}

/** For the tests that only read it. */
const fleet = troubledFleet();

const resultsOf = (rule) =>
  evaluationsOf(rule, fleet.engine() as any, fleet.now()).flatMap(({ scope, cluster, results }) =>
    results.map((result) => ({ ...result, scope, cluster })),
  );

describe('the list', () => {
  test('exports only rules', () => {
    expect(Object.entries(listed).filter(([, value]) => !isRule(value))).toEqual([]);
  });

  test('has every rule that a file in src/rules defines', async () => {
    const folder = fileURLToPath(new URL('../../../src/rules/', import.meta.url));
    const files = readdirSync(folder, { recursive: true, encoding: 'utf8' }).filter((file) => file.endsWith('.ts'));
    const defined = new Map();
    for (const file of files) {
      for (const [name, value] of Object.entries(await import(folder + file))) {
        if (isRule(value)) defined.set(value, `${name} in ${file}`);
      }
    }
    const forgotten = [...defined].filter(([rule]) => !RULES.includes(rule)).map(([, where]) => where);
    expect(forgotten, 'add a line to src/rules/index.ts').toEqual([]);
    expect(defined.size).toBe(RULES.length);
  });

  // Stored issues hold these names. The fleet must also keep each rule busy, or the tests below prove nothing of it.
  test.each([
    'application',
    'coverage',
    'flux',
    'flux-controller',
    'flux-outage',
    'flux-progress',
    'ignore',
    'outage',
    'self',
    'stale',
    'warning',
    'warning-rollup',
    'application-set',
    'hydration',
    'progressive-sync',
    'rollout',
    'same-error',
  ])('still has the rule %s, which opens an issue in the fleet', (name) => {
    const open = fleet.issues().filter(({ state }) => state === 'open');
    expect(open.map(ruleOf)).toContain(name);
  });
});

describe.each(RULES.map((rule) => [rule.name, rule] as const))('the rule %s', (name, rule) => {
  test('has a name of its own that fits in a scope, a known order and a reason', () => {
    expect(name).toMatch(/^[^|\s]+$/);
    expect(RULES.filter((other) => other.name === name)).toHaveLength(1);
    expect(RULE_ORDER).toContain(rule.order ?? 'normal');
    // The reasons of custom rules come from the configuration.
    expect(Object.keys(rule.reasons).length > 0).toBe(rule !== listed.customRule);
  });

  test.each(Object.entries(rule.reasons))('defines %s in full, and as any other rule does', (reason, definition) => {
    expect(reason).toMatch(/^[A-Z][A-Za-z0-9]*[a-z][A-Za-z0-9]*$/);
    expect(definition.category).toMatch(/^[a-z]+$/);
    expect(definition.for).toSatisfy((ms) => Number.isSafeInteger(ms) && ms >= 0);
    expect(SEVERITIES).toContain(definition.severity);
    // Each is a cell of the table in docs/rules.md.
    for (const text of [definition.when, definition.action]) expect(text).toMatch(/^\S.*[^.\s]$/);
    expect(REASON_DEFINITIONS.get(reason), 'share one definition').toBe(definition);
  });

  test('finds only its own reasons, under keys that start with the cluster and the category', () => {
    const categories = Object.values(rule.reasons).map(({ category }) => category);
    for (const { key, cluster, finding } of resultsOf(rule)) {
      const [keyCluster, category] = key.split('/');
      expect(keyCluster, key).toBe(cluster);
      expect(categories, key).toContain(category);
      if (!finding) continue;
      expect(Object.keys(rule.reasons), key).toContain(finding.reason);
      expect([finding.subject.cluster, rule.reasons[finding.reason].category], key).toEqual([cluster, category]);
    }
  });

  // By it the engine finds the queued scope whose issue could cover one that is about to be sent.
  test("names an object's own target as it evaluates it", () => {
    for (const { key, scope, finding } of resultsOf(rule)) {
      if (!rule.ownTarget || !finding || isRollup(finding)) continue;
      expect(rule.ownTarget(finding.subject), key).toBe(partsOf(scope).target);
    }
  });

  // Two scopes with one key would open and close each other's issue.
  test('answers for keys that no other rule or target answers for', () => {
    const all = RULES.flatMap(resultsOf);
    for (const { key, scope } of resultsOf(rule)) {
      expect(
        all.filter((other) => other.key === key && other.scope !== scope).map((other) => other.scope),
        key,
      ).toEqual([]);
    }
  });

  test('changes none of its inputs, and answers alike whatever the wall clock says', () => {
    const { cache, settings, selfStatus, issueIndex } = fleet.engine();
    const inputs = () => frozen(structuredClone({ cache, settings, selfStatus, issueIndex }));
    const first = evaluationsOf(rule, inputs(), fleet.now());
    onTestFinished(() => void vi.useRealTimers());
    vi.setSystemTime(0);
    expect(evaluationsOf(rule, inputs(), fleet.now())).toEqual(first);
  });
});

describe.each(REASONS)('the reason %s', (reason) => {
  test('can be configured and matched', () => {
    const { category } = REASON_DEFINITIONS.get(reason)!;
    const config = ConfigFile.parse({
      rules: { [reason]: { for: '3m', severity: 'info', enabled: 'true' } },
      routes: [{ match: { reason, category }, to: 'console' }],
    });
    expect(config.rules[reason]).toEqual({ for: 3 * MINUTE, severity: 'info', enabled: true });
    expect(config.routes[0].match).toEqual({ reason: [reason], category: [category] });
  });

  test('closes its issues as no longer checked when it is disabled', () => {
    const clusters = fleet.issues().flatMap((issue) => (issue.reason === reason ? issue.subject.cluster : []));
    const t = troubledFleet(CLUSTERS.filter((cluster) => cluster === 'busy' || clusters.includes(cluster)));
    const engine = t.engine();
    const { rules } = ConfigFile.parse({ rules: { [reason]: { enabled: 'false' } } });
    // As after a reload, which evaluates everything again.
    engine.settings = { ...engine.settings, rules: { ...engine.settings.rules, ...rules } };
    engine.sharedInputs = undefined;
    const open = t.issues().filter((issue) => issue.reason === reason && issue.state === 'open');
    t.wait(SETTLED);
    expect(t.issue(reason)).toBeUndefined();
    // An issue may live on under another reason that also holds.
    const closed = open.filter(({ id }) => !t.issues().some((issue) => issue.id === id));
    expect(endings(t)).toEqual(expect.arrayContaining(closed.map(({ key }) => `excluded ${key}`)));
    expect(endings(t).filter((ending) => !ending.startsWith('excluded'))).toEqual([]);
  });
});

describe('targets', () => {
  /** What a worker that starts now, and so evaluates everything, would find out of date. */
  function missedBy(t) {
    const { settings, cache, selfStatus, issueIndex } = t.engine();
    const fresh = { ...createEngine(settings), selfStatus };
    for (const { name, facts, watchStatus } of cache.values()) {
      fresh.cache.get(name)!.watchStatus = watchStatus;
      for (const [kind, byRef] of facts) for (const [ref, fact] of byRef) applyFact(fresh, name, kind, ref, fact);
    }
    for (const [key, issue] of issueIndex.byKey) applyIssue(fresh, key, issue);
    const gist = (issue) =>
      JSON.stringify(issue && [issue.reason, issue.state, issue.clearSince, issue.affected, issue.description]);
    return evaluate(fresh, t.now(), ISSUE_STAGES)
      .filter(({ before, live }) => gist(before) !== gist(live))
      .map(({ key, before, live }) => `${ruleOf((before ?? live)!)}: ${key} is ${gist(before)}, not ${gist(live)}`);
  }

  test.each(FLEET.map((object) => [nameOf(object), object]))('cover every change to %s', (_, object) => {
    const t = troubledFleet([object.cluster]);
    const current = () =>
      object.kind === 'Application'
        ? { ...object, status: { ...object.status, reconciledAt: timestamp(t.now()) } }
        : object;
    const bare = { ...object, metadata: { ...object.metadata, labels: {}, annotations: {} }, data: {}, status: {} };
    const changes = {
      'opted out': () => t.put(optedOut(current())),
      'opted in again': () => t.put(current()),
      emptied: () => t.put(bare),
      restored: () => t.put(current()),
      deleted: () => t.remove(object),
      'created again': () => t.put(current()),
    };
    for (const [what, change] of Object.entries(changes)) {
      change();
      // Enough for the rules that run on a period, and too little for a comparison to hide a missing target.
      t.wait(5 * SECOND);
      expect.soft(missedBy(t), what).toEqual([]);
    }
  });
});

describe('losing sight resolves nothing', () => {
  function expectNoneEnds(lose) {
    const t = troubledFleet();
    const before = t.issues().map(({ id }) => id);
    lose(t);
    t.wait(SETTLED);
    expect(endings(t)).toEqual([]);
    expect(t.issues().map(({ id }) => id)).toEqual(expect.arrayContaining(before));
  }

  describe.each(['forbidden', 'blind'])('when a watch is %s', (state) => {
    test.each(WATCHED_KINDS)('for %s', (kind) => {
      expectNoneEnds((t) => CLUSTERS.forEach((cluster) => t.feed(kind, state, cluster)));
    });
  });

  test('when no watcher runs', () => expectNoneEnds((t) => t.stopWatching()));
});

describe('an issue does not end as recovered', () => {
  const subjects = FLEET.filter((object) => fleet.issues().some((issue) => isAbout(object, issue)));

  describe.each(subjects.map((object) => [nameOf(object), object]))('when %s', (_, object) => {
    test.each([
      ['is deleted', (t) => t.remove(object)],
      ['opts out', (t) => t.put(optedOut(object))],
    ])('%s', (_what, change) => {
      const t = troubledFleet([object.cluster]);
      change(t);
      t.wait(SETTLED);
      const recovered = t.resolved.filter((issue) => isAbout(object, issue) && issue.resolution === 'recovered');
      expect(recovered.map(({ key }) => key)).toEqual([]);
    });
  });
});

describe('objectRule', () => {
  const definition = {
    category: 'naming',
    for: 0,
    severity: 'info',
    when: 'It is a draft',
    action: 'Finish it',
  } as const;
  const draftRule = (options = {}) =>
    objectRule({
      name: 'draft',
      kinds: ['Application', 'Deployment'],
      reasons: { Draft: definition },
      check: (fact) =>
        fact.labels?.draft
          ? found({
              reason: 'Draft',
              ...about(fact),
              description: { what: 'It has been a draft', action: 'Finish it.' },
            })
          : CLEAR,
      ...options,
    });

  const labels = { draft: 'yes' };
  const shop = application('shop', { reconciledAt: START, labels });
  const finished = application('shop', { reconciledAt: START });
  const web = deployment('web', { labels });
  const keys = (t) => t.issues().flatMap(({ reason, key }) => (reason === 'Draft' ? key : []));
  const drafts = (t) => t.resolved.flatMap(({ reason, resolution }) => (reason === 'Draft' ? resolution : []));

  beforeAll(() => void REASON_DEFINITIONS.set('Draft', definition));
  afterAll(() => void REASON_DEFINITIONS.delete('Draft'));

  /** The engine reads the registry, so the rule is on it for one test. */
  function running(objects, options = {}) {
    RULES.push(draftRule(options));
    onTestFinished(() => void RULES.pop());
    return timeline({}, objects);
  }

  test("ends the key in the rule's name, and looks only at its kinds", () => {
    const t = running([shop, web, appProject('default', { labels })]);
    expect(keys(t)).toEqual([
      'default/naming/Application/argocd/shop/draft',
      'default/naming/Deployment/shop/web/draft',
    ]);
  });

  test('takes the key from keyOf', () => {
    const t = running([shop], { keyOf: ({ cluster, name }) => `${cluster}/naming/${name}` });
    expect(keys(t)).toEqual(['default/naming/shop']);
  });

  test('clears an object that appliesTo no longer accepts', () => {
    const t = running([shop], { appliesTo: (fact) => !fact.labels?.old });
    t.put(marked(shop, { labels: { old: 'yes' } }));
    t.wait(SETTLED);
    expect(drafts(t)).toEqual(['recovered']);
  });

  test.each([
    ['an Application', shop, shop],
    ["an Application's project", shop, appProject()],
    ["an Application's namespace", shop, namespace('argocd')],
    ['a Deployment', web, web],
    ["a Deployment's namespace", web, namespace('shop')],
  ])('stops checking at once when %s opts out, and starts again when it opts in', (_, object, holder) => {
    const t = running([object, holder]);
    t.put(optedOut(holder));
    expect([keys(t), drafts(t)]).toEqual([[], ['excluded']]);
    t.put(holder);
    expect(keys(t)).toHaveLength(1);
  });

  test('believes a deletion only from a live watch', () => {
    const t = running([web]);
    t.feed('Deployment', 'forbidden');
    t.remove(web);
    t.wait(SETTLED);
    expect(drafts(t)).toEqual([]);
    t.feed('Deployment', 'live');
    expect(drafts(t)).toEqual(['deleted']);
  });

  test('ends the issue of an object that a namesake has replaced', () => {
    const withUid = (uid) => ({ ...web, metadata: { ...web.metadata, uid } });
    const t = running([withUid('first')]);
    t.put(withUid('second'));
    expect([drafts(t), t.issue('Draft')?.uid]).toEqual([['deleted'], 'second']);
  });

  test.each([
    ['waits for a stalled controller before it believes a recovery', {}, []],
    ['does not wait for a stalled controller if it reads only the spec', { readsOnlySpec: true }, ['recovered']],
  ])('%s', (_, options, whileStalled) => {
    const t = running([shop, controllerStatefulSet()], options);
    t.put(controllerStatefulSet({ ready: 0 }));
    t.put(finished);
    t.wait(SETTLED);
    expect(drafts(t)).toEqual(whileStalled);
    t.put(controllerStatefulSet());
    t.wait(SETTLED);
    expect(drafts(t)).toEqual(['recovered']);
  });
});
