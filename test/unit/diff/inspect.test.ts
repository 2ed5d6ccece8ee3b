import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { readApplicationIgnores } from '../../../src/argocd/ignore-differences.ts';
import { compare, LAST_APPLIED } from '../../../src/diff/compare.ts';
import { inspect } from '../../../src/diff/inspect.ts';
import { safeValue } from '../../../src/diff/values.ts';
import { appliesTo } from '../../../src/model/ignore-rule.ts';
import { changed, jq, pod, rule, synced } from '../../support/diff.ts';

describe('the recordings of ignore rules', () => {
  test.for([
    ['ignore-differences', 'login', /^set \/spec\/replicas kubectl/],
    ['ignore-differences', 'profile', /^set \S+\/0\/image kubectl-set$/],
    ['ignore-differences', 'sessions', /^set \/spec\/replicas replica-tuner$/],
    ['ssd-ignore-image-hand-edited', 'web', /^set \S+\/0\/image kubectl-set$/],
    ['ssd-ignore-image-manager', 'web', /^set \S+\/0\/image kubectl-set$/],
  ] as const)('%s: the edit of %s is found, and hidden as Argo CD hid it', async ([file, name, edit]) => {
    const { items } = parse(readFileSync(`test/fixtures/evidence/${file}.yaml`, 'utf8'));
    const app = items.find(({ kind }) => kind === 'Application');
    const live = items.find(({ kind, metadata }) => kind === 'Deployment' && metadata.name === name);
    const target = { ...live.metadata, group: 'apps', kind: 'Deployment' };
    const rules = readApplicationIgnores(app.spec)!.filter((each) => appliesTo(each, target));
    expect(app.status.sync.status).toBe('Synced');
    expect(await changed(live)).toEqual([expect.stringMatching(edit)]);
    expect(await inspect(live, rules, jq)).toMatchObject({ fields: [], ignoredFields: 1 });
  });
});

describe('what is blamed', () => {
  test('defaults, added fields, respelt quantities and dropped zero values are not', async () => {
    const applied = pod({ name: 'a', tty: false, env: [], resources: { limits: { cpu: 0.5, memory: '1024Mi' } } });
    const resources = { limits: { cpu: '500m', memory: '1Gi' } };
    const live = pod({ name: 'sidecar' }, { name: 'a', imagePullPolicy: 'Always', env: [{ name: 'X' }], resources });
    expect(await changed(synced(applied, live))).toEqual([]);
  });

  test("a value that a webhook rewrote during Argo CD's own write is not", async () => {
    const owned = { 'f:spec': { 'f:replicas': {} } };
    const [applied, live] = [{ spec: { replicas: 1 } }, { spec: { replicas: 2 } }];
    expect(await changed(synced(applied, live, { 'argocd-controller': owned }))).toEqual([]);
    expect(await changed(synced(applied, live, { 'argocd-server': owned }))).toEqual([
      'set /spec/replicas argocd-server',
    ]);
  });

  test('a removed field is, with no manager', async () => {
    const live = synced(
      pod({ name: 'a', env: [{ name: 'X' }, { name: 'Y' }] }),
      pod({ name: 'a', env: [{ name: 'Y' }] }),
    );
    expect(await inspect(live, [], jq)).toMatchObject({
      fields: [{ change: 'removed', label: 'containers[a].env[X]' }],
    });
  });

  test.for([
    [
      { automated: { prune: true, selfHeal: true }, retry: { limit: 2 } },
      { retry: { limit: 2 } },
      'syncPolicy.automated',
    ],
    [{ automated: { prune: true } }, { automated: null }, 'syncPolicy.automated'],
    [{ automated: {} }, {}, 'syncPolicy.automated'],
    [{ automated: { prune: false } }, {}, 'syncPolicy.automated'],
    [{ automated: { prune: true, selfHeal: true } }, { automated: { selfHeal: true } }, 'syncPolicy.automated.prune'],
    [{ automated: { prune: true }, syncOptions: ['a=b'] }, undefined, 'syncPolicy'],
  ])('from %j to %j, the outermost field that went is %s', async ([was, is, label]) => {
    const app = (syncPolicy) => ({ apiVersion: 'argoproj.io/v1alpha1', spec: { project: 'a', syncPolicy } });
    const { fields } = await inspect(synced(app(was), app(is)), [], jq);
    expect(fields).toMatchObject([{ change: 'removed', label: `spec.${label as string}` }]);
  });

  test('a list that went is named once, in a container that has moved too', async () => {
    const applied = pod({ name: 'a', env: [{ name: 'X' }, { name: 'Y' }] });
    const { fields } = await inspect(synced(applied, pod({ name: 'sidecar' }, { name: 'a' })), [], jq);
    expect(fields).toMatchObject([{ change: 'removed', label: 'containers[a].env' }]);
  });

  test('an empty mapping that the API server drops from a built-in kind is not', async () => {
    const applied = { apiVersion: 'apps/v1', spec: { template: { spec: { nodeSelector: {} } } } };
    expect(await changed(synced(applied, { apiVersion: 'apps/v1', spec: { template: { spec: {} } } }))).toEqual([]);
  });

  test('an item added to a list that is owned as a whole is', async () => {
    const managers = { editor: { 'f:spec': { 'f:routes': {} } } };
    const live = synced(
      { spec: { routes: [{ name: 'a' }] } },
      { spec: { routes: [{ name: 'a' }, { name: 'b' }] } },
      managers,
    );
    expect(await changed(live)).toEqual(['set /spec/routes/1 editor']);
    expect(await changed(live, [rule({ managers: ['editor'] })])).toEqual([]);
  });

  test("after another tool's apply, the annotation is not taken for Git", async () => {
    const live = synced(
      { spec: { replicas: 7 } },
      { spec: { replicas: 7, paused: true } },
      {
        'argocd-controller': { 'f:spec': { 'f:paused': {} } },
        'kubectl-client-side-apply': {
          'f:metadata': { 'f:annotations': { [`f:${LAST_APPLIED}`]: {} } },
          'f:spec': { 'f:replicas': {} },
        },
      },
    );
    expect(await inspect(live, [], jq)).toMatchObject({
      basis: 'managedFields',
      fields: [{ label: 'replicas', to: 7, manager: 'kubectl-client-side-apply' }],
    });
  });

  test('nothing is, on an object that Argo CD never wrote', async () => {
    const metadata = { managedFields: [{ manager: 'helm', fieldsV1: { 'f:spec': { 'f:replicas': {} } } }] };
    expect(await changed({ metadata, spec: { replicas: 2 } })).toBe('it has no record of what Argo CD applied');
  });

  test.for([
    [['spec', 'replicas'], 3, 3],
    [['spec', 'containers', 0, 'image'], 'ghcr.io/a/b:1@sha256:ab12', 'ghcr.io/a/b:1@sha256:ab12'],
    [['spec', 'containers', 0, 'resources', 'limits', 'cpu'], '250m', '250m'],
    [['spec', 'containers', 0, 'image'], 'user:hunter2@host/app', undefined],
    [['spec', 'containers', 0, 'env', 0, 'value'], 'hunter2', undefined],
    [['data', 'image'], 'hunter2', undefined],
    [['spec', 'source', 'helm', 'valuesObject', 'containers', 0, 'image'], 'hunter2', undefined],
    [['spec', 'values', 'spec', 'replicas'], 3, undefined],
  ] as const)('the value at %j, %j, is shown as %j', ([path, value, shown]) => {
    expect(safeValue([...path], value)).toBe(shown);
  });

  test('no shape of object makes it throw', async () => {
    const json = fc.jsonValue({ maxDepth: 3 });
    await fc.assert(
      fc.asyncProperty(json, json, json, async (applied, spec, fieldsV1) => {
        const live = synced({ spec: applied }, { spec }, { editor: { 'f:spec': fieldsV1 } });
        const rules = [rule({ pointers: ['/spec/0', '/spec/-1/x'], managers: ['editor'] })];
        expect((await inspect(live, rules, jq)).fields).toBeInstanceOf(Array);
        expect(compare(live, structuredClone(live))).toEqual([]);
      }),
      { seed: 5, numRuns: 200 },
    );
  });
});

describe('large resources', () => {
  const keys = (count, value) => Object.fromEntries(Array.from({ length: count }, (_, index) => [`k${index}`, value]));

  test('each of 900 changed list items is matched with its manager', async () => {
    const names = Object.keys(keys(900, 0));
    const env = (value) => ({ spec: { env: names.map((name) => ({ name, value })) } });
    const owned = (some) => ({
      'f:spec': { 'f:env': Object.fromEntries(some.map((name) => [`k:{"name":"${name}"}`, { 'f:value': {} }])) },
    });
    const live = synced(env('a'), env('b'), { tuner: owned(names.slice(0, -1)), editor: owned(names.slice(-1)) });
    expect(await changed(live, [rule({ managers: ['tuner'] })])).toEqual(['set /spec/env/899/value editor']);
  });

  test('one past a limit says why its fields are not known', async () => {
    expect(await changed(synced({ data: keys(8000, 'a') }, { data: keys(8000, 'b') }))).toBe(
      'it has more than 15,000 fields',
    );
    expect(await changed(synced({ data: keys(1001, 'a') }, { data: keys(1001, 'b') }))).toBe(
      'more than 1,000 of its fields have changed',
    );
    expect(await changed(synced({}, {}, keys(51, {})))).toBe('it has more than 50 field managers');
  });

  test('a large status, or the schema of a CRD, does not count', async () => {
    const live = synced({ spec: { a: 1 } }, { spec: { a: 2 }, status: keys(20_000, 1) });
    expect(await changed(live)).toEqual(['set /spec/a']);
    const managedFields = [
      { manager: 'argocd-controller', fieldsV1: { 'f:spec': { 'f:scope': {} } } },
      { manager: 'editor', fieldsV1: { 'f:spec': { 'f:versions': {} } } },
    ];
    const crd = {
      kind: 'CustomResourceDefinition',
      metadata: { managedFields },
      spec: { versions: [keys(20_000, 1)] },
    };
    expect(await changed(crd)).toEqual(['set /spec/versions editor']);
  });
});
