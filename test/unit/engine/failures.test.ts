import { describe, expect, test } from 'vitest';
import { issueTable } from '../../../src/cli/issue-table.ts';
import { applyFact } from '../../../src/engine/engine.ts';
import { evaluate } from '../../../src/engine/evaluate.ts';
import { ISSUE_STAGES } from '../../../src/service/pipeline.ts';
import { digestText } from '../../../src/views/digest-text.ts';
import { showableDigest } from '../../../src/views/showable.ts';
import { sampleDigest, sampleIssue, section } from '../../support/channel-samples.ts';
import { application, appProject, deployment, timestamp } from '../../support/objects.ts';
import { HOUR, MINUTE, START, timeline } from '../../support/timeline.ts';

const app = (name, options = {}) => application(name, { reconciledAt: START, uid: name, ...options });
const degraded = (name, options = {}) => app(name, { health: 'Degraded', ...options });
const drifted = (name, options = {}) => app(name, { sync: 'OutOfSync', automated: { selfHeal: true }, ...options });
const failing = (name, options = {}, message = 'the chart is broken') =>
  app(name, { sync: 'Unknown', status: { conditions: [{ type: 'ComparisonError', message }] }, ...options });

const projectWith = (glob) => ({
  ...appProject('frozen'),
  spec: { syncWindows: [{ kind: 'deny', schedule: '0 0 1 1 *', duration: '1h', applications: [glob] }] },
});
const TOO_LONG = '*a'.repeat(33_000);

/** No API server sends this. It stands for any object on which our own reading throws. */
function unreadable(object) {
  const spec = Object.defineProperty({}, 'project', {
    enumerable: true,
    get() {
      throw new TypeError('hunter2 is not a function');
    },
  });
  return { ...object, spec };
}

const notes = (world) => world.notChecked().filter(({ what }) => /^App(lication|Project) /.test(what));
const logged = (world) => world.engine().failures.unlogged.map(({ what }) => what);

describe('a rule that throws', () => {
  test('a sync window with a 66,000-character glob leaves only that drift unchecked, until it is mended', () => {
    const shop = drifted('shop', { project: 'frozen', health: 'Degraded' });
    const world = timeline({}, [projectWith(TOO_LONG), shop, degraded('ledger')]);
    world.wait(HOUR);
    expect(world.heard().map((line) => line.replace(/^\w+ /, ''))).toEqual([
      'post HealthDegraded ledger',
      'post HealthDegraded shop',
    ]);
    expect(notes(world)).toEqual([
      {
        what: 'Application argocd/shop in default',
        why: expect.stringMatching(/its drift is unknown: .* longer than 1024/),
      },
    ]);
    expect(logged(world)).toEqual(['Application argocd/shop in default']);

    world.put(projectWith('other-*'));
    expect(world.heard().at(-1)).toBe('60m post OutOfSync shop');
    expect(notes(world)).toEqual([]);
  });

  test('it resolves nothing', () => {
    const world = timeline({}, [projectWith('x'), drifted('shop', { project: 'frozen' })]);
    world.wait(20 * MINUTE);
    world.put(projectWith(TOO_LONG));
    world.restartWorker();
    world.wait(HOUR);
    expect(world.heard()).toEqual(['15m post OutOfSync shop']);
  });

  test('on one member, it leaves the rollup of the others', () => {
    const poisoned = failing('a', { sync: 'OutOfSync', automated: {}, project: 'frozen' });
    const world = timeline({}, [projectWith(TOO_LONG), poisoned, ...['b', 'c', 'd'].map((name) => failing(name))]);
    world.wait(20 * MINUTE);
    expect(world.told.filter(({ did }) => did === 'post').map(({ issue }) => issue.affected)).toEqual([4]);
  });
});

describe('an object that cannot be read', () => {
  test('it is not gone, not stale and not recovered, across restarts, and heals', () => {
    const world = timeline({}, [degraded('shop'), app('ledger')]);
    world.wait(20 * MINUTE);
    world.put(unreadable(app('shop')), degraded('ledger', { reconciledAt: world.now() }));
    world.relist();
    world.restartWorker();
    world.wait(2 * HOUR);
    expect(world.told.map(({ did, issue }) => `${did} ${issue.subject.name}`)).toEqual(['post shop', 'post ledger']);
    expect(notes(world)).toEqual([
      { what: 'Application argocd/shop in default', why: expect.stringMatching(/^it cannot be read: .*TypeError at /) },
    ]);
    expect(JSON.stringify(world.notChecked())).not.toContain('hunter2');
    expect(logged(world)).toHaveLength(1);

    world.put(app('shop', { reconciledAt: world.now() }));
    world.wait(10 * MINUTE);
    expect(world.heard().at(-1)).toMatch(/recovered HealthDegraded shop/);
    expect(notes(world)).toEqual([]);
  });

  test('once it is deleted, it is gone', () => {
    const world = timeline({}, [degraded('shop')]);
    world.wait(20 * MINUTE);
    world.put(unreadable(degraded('shop')));
    world.remove(unreadable(degraded('shop')));
    expect(world.heard().at(-1)).toBe('20m deleted HealthDegraded shop');
    expect(notes(world)).toEqual([]);
  });

  test.each(['the chart is broken', 'failed to list refs: dial tcp: connection refused'])(
    'the rollup of "%s" does not end when its members become unreadable',
    (message) => {
      const members = ['a', 'b', 'c'].map((name) => failing(name, {}, message));
      const world = timeline({}, members);
      world.wait(20 * MINUTE);
      world.put(...members.map(unreadable));
      world.wait(HOUR);
      expect(world.heard()).toHaveLength(1);
      expect(world.resolved).toEqual([]);
    },
  );

  test('a workload is not called left behind because its Application has never been read', () => {
    const annotations = { 'argocd.argoproj.io/tracking-id': 'shop:apps/Deployment:shop/web' };
    const web = deployment('web', { namespace: 'shop', annotations });
    expect(timeline({}, [app('other'), web]).issue('DanglingClaim')).toBeDefined();
    expect(timeline({}, [app('other'), unreadable(app('shop')), web]).issues()).toEqual([]);
  });

  test('a stored fact that cannot be indexed is treated alike', () => {
    const world = timeline({}, [degraded('shop')]);
    world.wait(20 * MINUTE);
    const fact = world.engine().cache.get('default').facts.get('Application').get('argocd/shop');
    const store = (stored) => applyFact(world.engine(), 'default', 'Application', 'argocd/shop', stored);
    world.freeze('shop');
    store({ ...fact, health: 'Healthy', repoURLs: 7 });
    world.wait(HOUR);
    expect(world.heard()).toHaveLength(1);
    expect(notes(world)).toHaveLength(1);
    store(fact);
    world.wait(MINUTE);
    expect(notes(world)).toEqual([]);
  });
});

test("when a rule's targets or shared inputs throw, the rest is evaluated", () => {
  const world = timeline({}, [degraded('ledger')]);
  const object = { cluster: 'default', namespace: 'argocd' };
  applyFact(world.engine(), 'default', 'ConfigMap', 'argocd/argocd-cm', {
    ...object,
    kind: 'ConfigMap',
    name: 'argocd-cm',
    cadence: {},
    globalProjects: 1n,
  });
  applyFact(world.engine(), 'default', 'AppProject', 'argocd/p', { ...object, kind: 'AppProject', name: 'p' });
  world.wait(20 * MINUTE);
  expect(world.heard()).toEqual([expect.stringContaining('post HealthDegraded ledger')]);
  expect(logged(world)).toEqual(['AppProject argocd/p in default', 'The application rule in default']);

  applyFact(world.engine(), 'default', 'ConfigMap', 'argocd/argocd-cm', undefined);
  world.wait(MINUTE);
  expect(world.engine().failures.byStep.size).toBe(0);
});

describe('a stage that throws', () => {
  function routeWith(throwsOn) {
    const world = timeline({}, []);
    world.setWorking(false);
    world.put(...['a', 'b', 'c'].map((name) => failing(name)));
    const route = ISSUE_STAGES.at(-1);
    const stages = ISSUE_STAGES.with(-1, (issue, context) => {
      if (throwsOn(issue, context.members)) throw new RangeError('odd');
      return route(issue, context);
    });
    for (const after of [0, 15 * MINUTE]) evaluate(world.engine(), START + after, stages);
    const routed = () =>
      world
        .issues()
        .filter(({ receivers }) => receivers.length > 0)
        .map(({ subject }) => subject.kind);
    return { world, routed };
  }

  test('on one member, the rollup is still routed, and the note goes when it works again', () => {
    const { world, routed } = routeWith((issue, members) =>
      [issue, ...members].some(({ subject }) => subject.name === 'a'),
    );
    expect(routed()).toEqual(['Error']);
    expect(notes(world).map(({ what }) => what)).toEqual(['Application argocd/a in default']);
    evaluate(world.engine(), START + 16 * MINUTE, ISSUE_STAGES);
    expect(notes(world)).toEqual([]);
  });

  test('on a rollup, its members are sent by themselves', () => {
    const { routed } = routeWith(({ subject }) => subject.kind === 'Error');
    expect(routed()).toEqual(['Application', 'Application', 'Application']);
  });
});

describe('odd values', () => {
  test('a drift-for of 999999999d is noted, and its issue still has a date', () => {
    const world = timeline({}, [drifted('shop', { annotations: { 'driftbell.io/drift-for': '999999999d' } })]);
    expect(timestamp(world.issue('OutOfSync').dueAt)).toBe('2036-02-28T09:00:00Z');
    expect(notes(world)).toEqual([
      { what: 'Application argocd/shop in default', why: expect.stringContaining('over 3650d') },
    ]);
    world.put(drifted('shop'));
    expect(notes(world)).toEqual([]);
  });

  test('a reconciledAt 30 days ahead is noted', () => {
    const world = timeline({}, [
      app('shop', { reconciledAt: START + 30 * 24 * HOUR }),
      app('ledger', { reconciledAt: START + MINUTE }),
    ]);
    expect(notes(world)).toEqual([
      { what: 'Application argocd/shop in default', why: expect.stringContaining('in the future') },
    ]);
  });

  test('a 240 KB subscriptions annotation is refused with a note, and the Application is still checked', () => {
    const annotations = { 'notifications.argoproj.io/subscriptions': '- a: b\n'.repeat(35_000) };
    const world = timeline({}, [degraded('shop', { annotations })]);
    expect(notes(world).map(({ why }) => why)).toEqual([expect.stringContaining('over 8192 characters')]);
    expect(world.issue('HealthDegraded')).toBeDefined();
  });
});

describe('long texts', () => {
  test('two 64 KB conditions that repeat the start of a quotation are read, and cut', () => {
    const message = 'error found in #1 byte of bigger context ...|'.repeat(1450);
    const conditions = ['ComparisonError', 'SyncError'].map((type) => ({ type, message }));
    const world = timeline({}, [app('shop', { sync: 'Unknown', status: { conditions } })]);
    expect(world.issue('ComparisonError').description.why).toBe(': …');
  });

  test('a 40 KB condition type is an UnknownError, which the table can print', () => {
    const conditions = [{ type: `${'a'.repeat(40_000)}Error`, message: 'odd' }];
    const world = timeline({}, [app('shop', { sync: 'Unknown', status: { conditions } })]);
    const table = issueTable({ issues: world.issues(), notChecked: [], now: START }, { width: 100, colour: false });
    expect(table).toContain('UnknownError');
    expect(table.length).toBeLessThan(1000);
  });
});

test('an issue that cannot be shown becomes a note in the digest, and the others are listed', () => {
  const odd = sampleIssue({ description: { what: 'odd', action: 'None.', details: 7 } });
  const digest = showableDigest(sampleDigest({ opened: section([odd, sampleIssue()]) }));
  expect(digest.opened.issues).toEqual([sampleIssue()]);
  expect(digestText(digest)).toMatch(/Application argocd.shop in prod.*cannot be shown/);
});
