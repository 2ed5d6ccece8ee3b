import { childOf } from './path.ts';

/** The fields that identify an item in Kubernetes' own lists, the most specific first. */
const KEYS = ['containerPort', 'port', 'mountPath', 'devicePath', 'name', 'ip', 'topologyKey', 'uid'];

/** The position of each item by what identifies it, in the list's order. */
type Positions = Map<string, number>;

function positionsBy(key: string, list: unknown[]): Positions {
  const isPort = key === 'containerPort' || key === 'port';
  const positions: Positions = new Map();
  for (const [position, item] of list.entries()) {
    const id = childOf(item, key);
    positions.set(JSON.stringify(isPort ? [id, childOf(item, 'protocol') ?? 'TCP'] : id), position);
    if (positions.size <= position) break;
  }
  return positions;
}

/** How to match the items of these lists with each other. Undefined when they can only be matched by position. */
export function positionsIn(...lists: unknown[][]): Positions[] | undefined {
  for (const key of KEYS) {
    if (!lists.every((list) => list.every((item) => childOf(item, key) != null))) continue;
    const all = lists.map((list) => positionsBy(key, list));
    if (all.every(({ size }, index) => size === lists[index]?.length)) return all;
  }
  return undefined;
}
