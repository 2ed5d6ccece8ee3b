import { LAST_APPLIED } from '../../src/diff/compare.ts';
import type { Jq } from '../../src/diff/ignore.ts';
import { inspect } from '../../src/diff/inspect.ts';
import { MOST_CHANGES, MOST_FIELDS, MOST_LEVELS, MOST_MANAGERS } from '../../src/diff/limits.ts';
import { ARGO_MANAGER } from '../../src/diff/managers.ts';
import { isMapping, valueAt, type Mapping } from '../../src/diff/path.ts';
import { predictChanges } from '../../src/diff/predict.ts';
import { removingPatch } from '../../src/diff/three-way.ts';
import type { IgnoreRule } from '../../src/model/ignore-rule.ts';
import { isInSource, pathsAt } from '../../src/ownership/field.ts';
import { copyOf, fieldCases, shapeCases, type Case, type Effort } from './case.ts';
import { KB, times } from './inputs.ts';

/** A spec of about `size` fields, of which the first `changed` have another value. */
type Spec = (size: number, changed: number) => Mapping;

type Versions = { applied: Mapping; live: Mapping; rules: IgnoreRule[] };

/** `preflight` and `owner` take any object that the API server does. One of 1.5 MB has about this many fields. */
const FIELDS_IN_COMMANDS = 100_000;
const COMMAND_MS = 1500;

const valueOf = (index: number, changed: number): string => (index < changed ? 'b' : 'a');
const keys: Spec = (size, changed) =>
  Object.fromEntries(times(size, (index) => [`k${index}`, valueOf(index, changed)]));
const named = (size: number, changed: number): Mapping[] =>
  times(size / 3, (index) => ({ name: `n${index}`, value: valueOf(index, changed) }));

const SPECS: Record<string, Spec> = {
  'a mapping': keys,
  'named items': (size, changed) => ({ list: named(size, changed) }),
  'items in reverse': (size, changed) => ({ list: changed ? named(size, changed).reverse() : named(size, 0) }),
  'items removed': (size, changed) => ({ list: named(size, 0).slice(changed) }),
  ports: (size, changed) => ({ list: times(size / 3, (port) => ({ port, value: valueOf(port, changed) })) }),
  'a set': (size, changed) => ({ list: times(size, (index) => `${valueOf(index, changed)}${index}`) }),
  'short lists': (size, changed) => ({
    list: named(size / 2, changed).map(({ name, value }) => ({ name, in: [{ name, value }] })),
  }),
  'a deep mapping': (size, changed) =>
    times(MOST_LEVELS - 8, String).reduce<Mapping>((inner) => ({ a: inner }), keys(size, changed)),
  'a long key': (size, changed) => ({ ['/'.repeat(85)]: keys(size, changed) }),
  'a huge key': (size, changed) => ({ ['/'.repeat(Math.min(size * 50, 190 * KB))]: keys(size, changed) }),
};

function itemKeyOf(item: unknown): string {
  if (!isMapping(item)) return `v:${JSON.stringify(item)}`;
  return `k:${JSON.stringify('port' in item ? { port: item.port, protocol: 'TCP' } : { name: item.name })}`;
}

function fieldsV1Of(value: unknown): Mapping {
  if (Array.isArray(value)) return Object.fromEntries(value.map((item) => [itemKeyOf(item), fieldsV1Of(item)]));
  if (!isMapping(value)) return {};
  return Object.fromEntries(Object.entries(value).map(([key, child]) => [`f:${key}`, fieldsV1Of(child)]));
}

type Plan = { size: number; changed: number; managers: number; hasLastApplied: boolean };

function versionsOf(spec: Spec, { size, changed, managers, hasLastApplied }: Plan): Versions {
  const head = { apiVersion: 'apps/v1', kind: 'Deployment' };
  const applied = { ...head, metadata: { name: 'web' }, spec: spec(size, 0) };
  const edited = spec(size, changed);
  const entry = (manager: string, owned: unknown): Mapping => ({
    manager,
    operation: 'Update',
    time: '2026-03-02T08:50:00Z',
    fieldsV1: fieldsV1Of(owned),
  });
  const annotations = hasLastApplied ? { [LAST_APPLIED]: JSON.stringify(applied) } : {};
  const owned = hasLastApplied ? edited : spec(Math.min(size, changed / managers), changed);
  const managedFields = [
    entry(ARGO_MANAGER, { metadata: { annotations } }),
    ...times(managers, (index) => entry(`editor-${index}`, { spec: owned })),
  ];
  const pointers = times(Math.min(size, 200), (index) => (index % 2 ? '/spec/list/-1' : `/spec/k${index}`));
  return {
    applied,
    live: { ...head, metadata: { name: 'web', annotations, managedFields }, spec: edited },
    rules: [{ group: '*', kind: '*', pointers, jq: ['.spec.list[].name'], managers: ['other'], from: 'Application' }],
  };
}

/** jq runs in a thread of its own, with a time limit. This gives what it answers to the one expression above. */
const jq: Jq = async (_, input) => {
  const list = valueAt(input, ['spec', 'list']);
  return Array.isArray(list) ? list.map((_item, index) => ['spec', 'list', index, 'name']) : [];
};

async function runCommands({ applied, live, rules }: Versions): Promise<void> {
  await predictChanges(live, applied, rules, jq);
  removingPatch(live, applied, live);
  for (const path of pathsAt(live, '/spec/*/*')) isInSource(live, path);
}

function shapesOf(plans: Plan[], { longest }: Effort): Record<string, () => Versions> {
  const shapes = Object.entries(SPECS).flatMap(([name, spec]) =>
    plans.map((plan) => {
      const { size, changed, managers, hasLastApplied } = plan;
      let versions: Versions | undefined;
      const shape = `${name}, ${size} fields, ${changed} changed, ${managers} managers${hasLastApplied ? '' : ', server-side'}`;
      return [
        shape,
        () => copyOf((versions ??= versionsOf(spec, { ...plan, size: Math.min(size, longest) }))),
      ] as const;
    }),
  );
  return Object.fromEntries(shapes);
}

/** The live object, the applied one and each manager's entry all count as fields. */
function planOf(fields: number, changed: number, managers: number, hasLastApplied = true): Plan {
  const size = Math.floor((fields * 0.98 - (hasLastApplied ? 500 : 2500)) / (hasLastApplied ? 2 + managers : 1));
  return { size: size - (managers > 1 ? MOST_LEVELS : 0), changed, managers, hasLastApplied };
}

export function* diffCases(effort: Effort): Generator<Case> {
  const inspected = ({ live, rules }: Versions): unknown => inspect(live, rules, jq);
  const withinLimits = [MOST_CHANGES / 2, MOST_CHANGES - 1, MOST_FIELDS].flatMap((changed) => [
    planOf(MOST_FIELDS, changed, 1),
    planOf(MOST_FIELDS, changed, MOST_MANAGERS - 1),
    planOf(MOST_FIELDS, Math.min(changed, MOST_CHANGES * 2), 1, false),
  ]);
  yield* shapeCases('evidence', shapesOf(withinLimits, effort), inspected, effort);
  const whole = [planOf(FIELDS_IN_COMMANDS, FIELDS_IN_COMMANDS, 1)];
  yield* shapeCases('diffs in commands', shapesOf(whole, effort), runCommands, effort, COMMAND_MS);

  const small = versionsOf(SPECS['named items'] ?? keys, { size: 3, changed: 1, managers: 1, hasLastApplied: true });
  const both = async (live: Mapping): Promise<void> => {
    await inspected({ ...small, live });
    await runCommands({ ...small, live });
  };
  yield* fieldCases('fields of a resource', small.live, both, effort);
}
