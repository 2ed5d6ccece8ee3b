import { parsedJson } from '../lib/fields.ts';
import { perObject } from '../lib/memo.ts';
import { childOf, isMapping, type Mapping } from './path.ts';

// FieldsV1 names a list item as `k:{"name":"x"}`, `v:"value"` or `i:3`. Each list is indexed once, so that
// finding an item does not search it.

/** A real list has one set of key fields, of which its items lack one or two at most. */
const MOST_NAMINGS = 4;
const MOST_KEY_FIELDS = 8;

/** One way to name the items of a list. `shapes` are the sets of key fields that its items have. */
type Naming = { ids: string[]; firstWith: Map<string, number>; shapes: string[][] };

/** What the keys of one FieldsV1 node name in a list. */
type ItemKeys = { positionOf(key: string): number | undefined; keyAt(position: number): string | undefined };

function idOf(item: unknown, names: string[]): string {
  return JSON.stringify(names.map((name) => childOf(item, name) ?? null));
}

function namingOf(ids: string[], shapes: string[][]): Naming {
  const firstWith = new Map<string, number>();
  for (let position = ids.length - 1; position >= 0; position--) firstWith.set(ids[position] ?? '', position);
  return { ids, firstWith, shapes };
}

function namingByFields(list: unknown[], names: string[]): Naming {
  const shapes = new Map<number, string[]>();
  for (const item of list) {
    const present = names.reduce((bits, name) => bits * 2 + Number(childOf(item, name) != null), 0);
    if (shapes.has(present) || shapes.size === MOST_NAMINGS) continue;
    shapes.set(
      present,
      names.filter((name) => childOf(item, name) != null),
    );
  }
  return namingOf(
    list.map((item) => idOf(item, names)),
    [...shapes.values()],
  );
}

const namingsOf = perObject<unknown[], Map<string, Naming>>(() => new Map());

/** The naming that a key uses, and the ids that it fits. A key field that an item lacks has its default, as `protocol` does. */
function idsNamedBy(wanted: unknown, list: unknown[]): [Naming, string[]] | undefined {
  const names = isMapping(wanted) ? Object.keys(wanted) : undefined;
  if (wanted === undefined || (names && names.length > MOST_KEY_FIELDS)) return undefined;
  const namings = namingsOf(list);
  const title = names ? `k${names.join('\n')}` : 'v';
  let naming = namings.get(title);
  if (!naming && namings.size < MOST_NAMINGS) {
    const values = (): string[] => list.map((item) => JSON.stringify(item));
    namings.set(title, (naming = names ? namingByFields(list, names) : namingOf(values(), [])));
  }
  if (!naming) return undefined;
  if (!names) return [naming, [JSON.stringify(wanted)]];
  const idIn = (shape: string[]): string =>
    JSON.stringify(names.map((name) => (shape.includes(name) ? childOf(wanted, name) : null)));
  return [naming, naming.shapes.map(idIn)];
}

function readKeys(node: Mapping, list: unknown[]): ItemKeys {
  const positions = new Map<string, number>();
  const byPosition = new Map<unknown, string>();
  const byId = new Map<Naming, Map<string, string>>();
  for (const key of Object.keys(node)) {
    if (!/^[kvi]:/.test(key)) continue;
    const wanted = /^v:"[\w./-]*"$/.test(key) ? key.slice(3, -1) : parsedJson(key.slice(2));
    // The API server writes no such key, and failing to parse thousands is slow.
    if (wanted === undefined) break;
    if (key.startsWith('i:')) {
      if (typeof wanted === 'number') positions.set(key, wanted);
      byPosition.set(wanted, key);
      continue;
    }
    const [naming, ids = []] = idsNamedBy(wanted, list) ?? [];
    if (!naming) continue;
    const keys = byId.get(naming) ?? new Map<string, string>();
    byId.set(naming, keys);
    for (const id of ids) {
      const position = naming.firstWith.get(id);
      if (position === undefined) continue;
      positions.set(key, Math.min(position, positions.get(key) ?? position));
      if (!keys.has(id)) keys.set(id, key);
    }
  }
  return {
    positionOf: (key) => positions.get(key),
    keyAt(position) {
      for (const [{ ids }, keys] of byId) {
        const key = keys.get(ids[position] ?? '');
        if (key !== undefined) return key;
      }
      return byPosition.get(position);
    },
  };
}

const readersOf = perObject((list: unknown[]) => perObject((node: Mapping) => readKeys(node, list)));

export function itemKeysOf(node: Mapping, list: unknown[]): ItemKeys {
  return readersOf(list)(node);
}
