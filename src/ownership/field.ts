import { perObject } from '../lib/memo.ts';
import { isArgo, lastAppliedOf, ownersOf } from '../diff/managers.ts';
import { childOf, isMapping, stepsOf, type Path } from '../diff/path.ts';

const FLUX_MANAGERS = ['kustomize-controller', 'helm-controller'];

/** The paths that a JSON pointer names. `*` stands for each key or item that is there; other steps need not exist. */
export function pathsAt(object: unknown, pointer: string): Path[] {
  function walk(value: unknown, [step, ...rest]: string[]): Path[] {
    if (step === undefined) return [[]];
    const names = step !== '*' ? [step] : isMapping(value) || Array.isArray(value) ? Object.keys(value) : [];
    return names
      .map((name) => (Array.isArray(value) && /^\d+$/.test(name) ? Number(name) : name))
      .flatMap((name) => walk(childOf(value, name), rest).map((path) => [name, ...path]));
  }
  return walk(object, stepsOf(pointer));
}

/** Of two items with one name, the first counts. */
const itemsByName = perObject(
  (list: unknown[]) => new Map(list.toReversed().map((item) => [childOf(item, 'name'), item])),
);

/** Items are matched by name where they have one, as a webhook may have put a sidecar before them. */
function isDeclared(source: unknown, live: unknown, [step, ...rest]: Path): boolean {
  if (source == null || step === undefined) return source != null;
  const item = childOf(live, step);
  const name = childOf(item, 'name');
  const isNamed = Array.isArray(source) && name !== undefined;
  return isDeclared(isNamed ? itemsByName(source).get(name) : childOf(source, step), item, rest);
}

/** Last-applied decides where there is one: after a client-side apply the manager also owns every default. */
export function isInSource(object: unknown, path: Path): boolean {
  const applied = lastAppliedOf(object);
  if (applied) return isDeclared(applied, object, path);
  return ownersOf(object, path).some(({ manager }) => isArgo(manager) || FLUX_MANAGERS.includes(manager));
}
