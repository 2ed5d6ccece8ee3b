import { parsedJson } from '../lib/fields.ts';
import { perObject } from '../lib/memo.ts';
import { LAST_APPLIED } from './compare.ts';
import { itemKeysOf } from './item-keys.ts';
import { childOf, isMapping, valueAt, type Mapping, type Path } from './path.ts';

/** One entry of `managedFields`. `at` is that manager's last write to the object; the scale subresource has none. */
export type Entry = { manager: string; at?: number; applied: boolean; fields: Mapping };

export const ARGO_MANAGER = 'argocd-controller';

/** `argocd-server` is not among them: it writes what a person edits in the UI. */
export function isArgo(manager: string): boolean {
  return manager === ARGO_MANAGER || manager === 'argocd-application-controller';
}

function readEntries(object: Mapping): Entry[] {
  const entries = valueAt(object, ['metadata', 'managedFields']);
  if (!Array.isArray(entries)) return [];
  return entries.filter(isMapping).flatMap(({ manager, time, operation, subresource, fieldsV1 }) => {
    if (typeof manager !== 'string' || !isMapping(fieldsV1) || subresource === 'status') return [];
    const at = typeof time === 'string' ? Date.parse(time) || undefined : undefined;
    return [{ manager, at, applied: operation === 'Apply', fields: fieldsV1 }];
  });
}

/** An entry, and its FieldsV1 node for some part of the object. */
type Claim = { entry: Entry; node: Mapping };

/** A part of an object, with the entries that name it. `whole` are those of them that name nothing inside it. */
type Part = { value: unknown; claims: Claim[]; owners: Entry[]; whole: Entry[]; children: Map<string | number, Part> };

function isLeaf(node: Mapping): boolean {
  for (const _ in node) return false;
  return true;
}

function partOf(value: unknown, claims: Claim[]): Part {
  const whole = claims.filter(({ node }) => isLeaf(node)).map(({ entry }) => entry);
  return { value, claims, owners: claims.map(({ entry }) => entry), whole, children: new Map() };
}

/** Parts are read as they are asked for, and kept, since many paths go through the same ones. */
const rootOf = perObject((object: Mapping): Part => {
  const claims = readEntries(object).map((entry) => ({ entry, node: entry.fields }));
  return { ...partOf(object, claims), whole: [] };
});

export function entriesOf(object: unknown): Entry[] {
  return isMapping(object) ? rootOf(object).owners : [];
}

function stepInto({ value, claims, children }: Part, step: string | number): Part {
  const known = children.get(step);
  if (known) return known;
  const inner = childOf(value, step);
  const field = typeof step === 'string' ? `f:${step}` : undefined;
  const inside: Claim[] = [];
  for (const { entry, node } of claims) {
    const key = field ?? (inner !== undefined && Array.isArray(value) && itemKeysOf(node, value).keyAt(Number(step)));
    const child = key && childOf(node, key);
    if (isMapping(child)) inside.push({ entry, node: child });
  }
  const part = partOf(inner, inside);
  children.set(step, part);
  return part;
}

/** The entries that name this very field, and those that own the nearest list or mapping around it as a whole. */
function ownership(object: unknown, path: Path): { exact: Entry[]; around: Entry[] } {
  let around: Entry[] = [];
  if (!isMapping(object)) return { exact: [], around };
  let part = rootOf(object);
  for (const step of path) {
    if (part.whole.length > 0 && (Array.isArray(part.value) || valueAt(object, path) !== undefined))
      around = part.whole;
    if (part.claims.length === part.whole.length) return { exact: [], around };
    part = stepInto(part, step);
  }
  return { exact: part.owners, around };
}

export function ownersOf(object: unknown, path: Path): Entry[] {
  const { exact, around } = ownership(object, path);
  return exact.length > 0 ? exact : around;
}

/** Whether the list that holds this item is replaced as a whole, and not merged by key. */
export function isInAtomicList(object: unknown, item: Path): boolean {
  return ownership(object, item).around.length > 0;
}

function addLeaves(node: Mapping, value: unknown, path: Path, leaves: Path[]): void {
  // "." on a list item says that this manager added the item, which is then one change and not one for each field.
  const isWholeItem = typeof path.at(-1) === 'number' && Object.hasOwn(node, '.');
  const keys = isWholeItem ? [] : Object.keys(node);
  if (keys.length === 0 && path.length > 0) leaves.push([...path]);
  for (const key of keys) {
    const step = Array.isArray(value) ? (itemKeysOf(node, value).positionOf(key) ?? -1) : key.slice(2);
    const [inner, child] = [childOf(value, step), node[key]];
    if (inner === undefined || !isMapping(child)) continue;
    path.push(step);
    addLeaves(child, inner, path, leaves);
    path.pop();
  }
}

export function pathsOwnedBy({ fields }: Entry, object: unknown): Path[] {
  const leaves: Path[] = [];
  addLeaves(fields, object, [], leaves);
  return leaves;
}

const lastAppliedIn = perObject((object: Mapping): Mapping | undefined => {
  const path = ['metadata', 'annotations', LAST_APPLIED];
  const manifest = parsedJson(valueAt(object, path));
  if (!isMapping(manifest)) return undefined;
  const writtenAt = ownersOf(object, path).reduce((latest, { at = 0 }) => Math.max(latest, at), 0);
  const isOutdated = entriesOf(object).some(
    ({ manager, applied, at = 0 }) => isArgo(manager) && applied && at >= writtenAt,
  );
  return isOutdated ? undefined : manifest;
});

/** What was last applied client-side. Undefined if a server-side apply by Argo CD has outdated it. */
export function lastAppliedOf(object: unknown): Mapping | undefined {
  return isMapping(object) ? lastAppliedIn(object) : undefined;
}
