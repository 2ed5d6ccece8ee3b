import fc from 'fast-check';
import { afterEach, expect, test, vi } from 'vitest';
import type { Engine } from '../../../src/engine/engine.ts';
import { evaluate } from '../../../src/engine/evaluate.ts';
import { partsOf } from '../../../src/engine/work-queue.ts';
import { isVisible } from '../../../src/model/watch.ts';
import { RULES } from '../../../src/rules/registry.ts';
import { ISSUE_STAGES } from '../../../src/service/pipeline.ts';
import { tracked } from '../../support/managers.ts';
import { application, argocdConfigMap, deployment, IN_CLUSTER, pod, referenceTo } from '../../support/objects.ts';
import { MINUTE, SECOND, START, timeline } from '../../support/timeline.ts';

afterEach(() => void vi.restoreAllMocks());

const CLUSTERS = [{ name: 'hub' }, ...['east', 'west'].map((name) => ({ name, destinations: [name] }))];

const on = (cluster, object) => ({ ...object, cluster });
const workload = (name) => tracked(deployment(name), name);

function app(name, cluster, options = {}) {
  const destination = { namespace: 'shop', ...(cluster === 'hub' ? { server: IN_CLUSTER } : { name: cluster }) };
  return application(name, { reconciledAt: START, destination, manages: [workload(name)], ...options });
}

function crashing(name, by = 'owner') {
  const owner = { apiVersion: 'apps/v1', kind: 'ReplicaSet', metadata: { name: `${name}-5d4f8c7b9` } };
  const sign =
    by === 'owner' ? { ownerReferences: [referenceTo(owner)] } : { labels: { 'app.kubernetes.io/instance': name } };
  return pod(`${name}-5d4f8c7b9-${by}`, { waiting: 'CrashLoopBackOff', since: START, ...sign });
}

/** The scopes that are evaluated while `act` runs. */
function evaluatedBy(act) {
  const spies = RULES.map((rule) => [rule.name, vi.spyOn(rule, 'evaluate')] as const);
  act();
  const scopes = spies.flatMap(([name, spy]) =>
    spy.mock.calls.map(([target, { cluster }]) => `${name} ${cluster.name} ${target}`),
  );
  return [...new Set(scopes)];
}

test.each(['owner', 'label'])('a pod that is known by its %s has only its own Application evaluated', (by) => {
  const apps = ['cart', 'web', 'till'].map((name) => app(name, 'east', { health: 'Degraded' }));
  const t = timeline({ clusters: CLUSTERS }, apps);
  const scopes = evaluatedBy(() => t.put(on('east', crashing('web', by))));
  expect(scopes).toEqual(['application hub argocd/web']);
  const explained = t.issues().filter((issue) => JSON.stringify(issue).includes('CrashLoopBackOff'));
  expect(explained.map(({ subject }) => subject.name)).toEqual(['web']);
});

test.each(['Deployment', 'Application'])("a change of one cluster's %s watch has no other evaluated", (kind) => {
  const fleet = CLUSTERS.flatMap(({ name }) => [app(name, name), on(name, workload(name))]);
  const t = timeline({ clusters: CLUSTERS }, fleet);
  const scopes = evaluatedBy(() => ['blind', 'live'].forEach((state) => t.feed(kind, state, 'east')));
  expect(scopes).toEqual(expect.arrayContaining(['application hub argocd/east', 'coverage east Deployment/shop/east']));
  expect(scopes.filter((scope) => !scope.includes('east') && scope !== 'stale hub ')).toEqual([]);
});

test('a workload is no longer in doubt once the cluster that cannot be read turns out to be a spoke', () => {
  const t = timeline({ clusters: CLUSTERS }, [app('cart', 'east'), on('east', workload('orphan'))]);
  t.feed('Application', 'blind', 'west');
  const isInDoubt = () => t.notChecked().some(({ what }) => what.includes('orphan'));
  expect(isInDoubt()).toBe(true);
  t.put(app('till', 'west'));
  expect(isInDoubt()).toBe(false);
});

/** The notes on a cluster that cannot be seen are old, whenever they were made. */
function notesOf({ notes, cache }: Engine) {
  return new Map([...notes].filter(([scope]) => isVisible(cache.get(partsOf(scope).cluster)!.watchStatus)));
}

test('evaluating only what changed gives what evaluating everything would', () => {
  const cluster = fc.constantFrom('hub', 'east', 'west');
  const name = fc.constantFrom('cart', 'web');
  const health = fc.constantFrom('Healthy', 'Degraded', 'Degraded');
  const namespace = (called, ignore) => ({
    apiVersion: 'v1',
    kind: 'Namespace',
    metadata: { name: called, annotations: { 'driftbell.io/ignore': String(ignore) } },
  });
  const object = fc.oneof(
    { weight: 3, arbitrary: fc.tuple(name, cluster, health).map(([a, b, c]) => app(a, b, { health: c })) },
    fc.tuple(cluster, name, health).map(([a, b, c]) => on(a, app(b, 'hub', { health: c }))),
    fc.tuple(cluster, name).map(([a, b]) => on(a, workload(b))),
    fc.tuple(cluster, name, fc.constantFrom('owner', 'label')).map(([a, b, c]) => on(a, crashing(b, c))),
    fc.tuple(cluster, fc.constantFrom('shop', 'argocd'), fc.boolean()).map(([a, b, c]) => on(a, namespace(b, c))),
    fc
      .tuple(cluster, fc.constantFrom('label', 'annotation'))
      .map(([a, b]) => on(a, argocdConfigMap({ 'application.resourceTrackingMethod': b }))),
  );
  const watch = fc.tuple(
    fc.constantFrom('Application', 'Deployment', 'Pod', 'ConfigMap'),
    fc.constantFrom('live', 'live', 'live', 'blind', 'forbidden'),
    cluster,
  );
  const step = fc.oneof(
    { weight: 3, arbitrary: fc.record({ put: object }) },
    fc.record({ remove: object }),
    { weight: 2, arbitrary: fc.record({ watch }) },
    fc.record({ wait: fc.constant(10 * MINUTE) }),
  );
  const start = CLUSTERS.flatMap((each) => ['cart', 'web'].map((called) => on(each.name, workload(called))));
  fc.assert(
    fc.property(fc.array(step, { minLength: 1, maxLength: 25, size: 'max' }), (script: any[]) => {
      const t = timeline({ clusters: CLUSTERS }, start, { step: 10 * MINUTE });
      for (const each of script) {
        if (each.put) t.put(each.put);
        if (each.remove) t.remove(each.remove);
        if (each.watch) t.feed(each.watch[0], each.watch[1], each.watch[2]);
        // The stale rule runs by the clock.
        t.wait(each.wait ?? 2 * SECOND);
        const notes = notesOf(t.engine());
        t.engine().sharedInputs = undefined;
        expect(evaluate(t.engine(), t.now(), ISSUE_STAGES)).toEqual([]);
        expect(notesOf(t.engine())).toEqual(notes);
      }
    }),
    { seed: 20260302, numRuns: 20 },
  );
}, 300_000);
