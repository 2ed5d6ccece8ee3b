import { positionsIn } from './lists.ts';
import { childOf, isMapping, type Path } from './path.ts';

/** One side of a difference. `value` is undefined where that side lacks the field. */
export type Side = { path: Path; value: unknown };

/** The two paths differ when a list item has moved. `reordered` means the same items in another order. */
export type Difference = { before: Side; after: Side; reordered?: true };

export const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';

const OWN_METADATA: Path = ['managedFields', 'resourceVersion', 'generation', 'creationTimestamp', 'uid'];
const OWN_ANNOTATIONS: Path = [
  LAST_APPLIED,
  'deployment.kubernetes.io/revision',
  'deprecated.daemonset.template.generation',
];

/** What servers and tools write for their own use, and no one means to deploy. */
export function isBookkeeping(path: Path): boolean {
  if (path.length === 1) return path[0] === 'apiVersion' || path[0] === 'status';
  if (path[0] !== 'metadata') return false;
  if (path.length === 2) return OWN_METADATA.includes(path[1] ?? '');
  return path.length === 3 && path[1] === 'annotations' && OWN_ANNOTATIONS.includes(path[2] ?? '');
}

/** Where a comparison is on each side. The two paths are copied only for a difference. */
type Walk = { before: Path; after: Path; found: Difference[] };

function differenceAt({ before, after }: Walk, old: unknown, fresh: unknown): Difference {
  return { before: { path: [...before], value: old }, after: { path: [...after], value: fresh } };
}

function down(
  walk: Walk,
  from: string | number,
  to: string | number,
  old: unknown,
  fresh: unknown,
  add = addDifferences,
): void {
  if (old === fresh) return;
  walk.before.push(from);
  walk.after.push(to);
  add(walk, old ?? undefined, fresh ?? undefined);
  walk.before.pop();
  walk.after.pop();
}

function addWhole(walk: Walk, old: unknown, fresh: unknown): void {
  walk.found.push(differenceAt(walk, old, fresh));
}

function addListDifferences(walk: Walk, old: unknown[] | undefined, fresh: unknown[] | undefined): void {
  const [olds, news] = [old ?? [], fresh ?? []];
  const [oldPositions, positions] = positionsIn(olds, news) ?? [];
  if (!oldPositions || !positions) {
    if (olds.length !== news.length) addWhole(walk, old, fresh);
    else for (let index = 0; index < olds.length; index++) down(walk, index, index, olds[index], news[index]);
    return;
  }
  let [last, isReordered] = [0, false];
  for (const [id, index] of oldPositions) {
    const position = positions.get(id);
    if (position === undefined) down(walk, index, news.length, olds[index], undefined, addWhole);
    else {
      isReordered ||= position < last;
      last = position;
      down(walk, index, position, olds[index], news[position]);
    }
  }
  for (const [id, position] of positions)
    if (!oldPositions.has(id)) down(walk, olds.length, position, undefined, news[position], addWhole);
  if (isReordered) walk.found.push({ ...differenceAt(walk, old, fresh), reordered: true });
}

function addDifferences(walk: Walk, old: unknown, fresh: unknown): void {
  if (old === fresh || isBookkeeping(walk.before)) return;
  if (Array.isArray(old ?? []) && Array.isArray(fresh ?? []))
    return addListDifferences(walk, old as unknown[] | undefined, fresh as unknown[] | undefined);
  const [olds, news] = [old ?? {}, fresh ?? {}];
  if (isMapping(olds) && isMapping(news)) {
    const [oldKeys, newKeys] = [Object.keys(olds), Object.keys(news)];
    for (const key of oldKeys) down(walk, key, key, olds[key], childOf(news, key));
    for (const key of newKeys) if (!Object.hasOwn(olds, key)) down(walk, key, key, undefined, news[key]);
    // An empty mapping can mean something, as `emptyDir: {}` does.
    if (oldKeys.length + newKeys.length > 0 || (old && fresh)) return;
  }
  addWhole(walk, old, fresh);
}

/** Every field that differs between two versions of an object. An added or removed list item is one difference. */
export function compare(before: unknown, after: unknown): Difference[] {
  const walk: Walk = { before: [], after: [], found: [] };
  addDifferences(walk, before, after);
  return walk.found;
}

/** Where to point at a difference: on the later side, unless the field is gone from it. */
export function differencePath({ before, after }: Difference): Path {
  return after.value === undefined ? before.path : after.path;
}
