import { number } from '../lib/fields.ts';
import type { Side } from './compare.ts';
import { childOf, isMapping, type Path } from './path.ts';

/** What ignore rules have deleted from a value, which itself stays as it is. `left` are the positions that a list still has. */
export type Hidden = { isGone: boolean; children: Map<string | number, Hidden>; left?: number[] };

type Selected = { parent?: Hidden; step?: string | number; node: Hidden };

export function nothingHidden(): Hidden {
  return { isGone: false, children: new Map() };
}

/** Both pointers and jq may count from the end of a list. */
function positionsAt(left: number[], step: unknown): number[] {
  if (isMapping(step)) return left.slice(number(step.start), number(step.end));
  const isPosition = typeof step !== 'object' && /^-?\d+$/.test(`${step as string}`);
  const position = isPosition ? left.at(Number(step)) : undefined;
  return position === undefined ? [] : [position];
}

function select(value: unknown, at: Selected, path: unknown[], depth: number, found: Selected[]): void {
  const { node } = at;
  if (node.isGone) return;
  const wanted = path[depth];
  if (wanted === undefined) return void found.push(at);
  let steps: Path = typeof wanted === 'string' ? [wanted] : [];
  if (Array.isArray(value)) steps = positionsAt((node.left ??= [...value.keys()]), wanted);
  for (const step of steps) {
    const inner = childOf(value, step);
    if (inner === undefined) continue;
    const child = node.children.get(step) ?? nothingHidden();
    node.children.set(step, child);
    select(inner, { parent: node, step, node: child }, path, depth + 1, found);
  }
}

/** Deletes these paths at once. Their list positions count only what is still there. Returns whether any existed. */
export function hide(value: unknown, hidden: Hidden, paths: unknown[][]): boolean {
  const found: Selected[] = [];
  for (const path of paths) select(value, { node: hidden }, path, 0, found);
  for (const { node } of found) node.isGone = true;
  for (const list of new Set(found.map(({ parent }) => parent))) {
    if (!list?.left) continue;
    // Each pointer deletes one item, and a pass over the list for each of many would be slow.
    if (found.length === 1) list.left.splice(list.left.indexOf(found[0]?.step as number), 1);
    else list.left = list.left.filter((position) => !list.children.get(position)?.isGone);
  }
  return found.length > 0;
}

/** The value without what is hidden. Parts in which nothing is hidden are not copied. */
export function without(value: unknown, hidden: Hidden | undefined): unknown {
  if (hidden?.isGone) return undefined;
  if (!hidden?.children.size) return value;
  const { children, left = [] } = hidden;
  if (Array.isArray(value)) return left.map((position) => without(value[position], children.get(position)));
  const entries = Object.entries(value as object).filter(([key]) => !children.get(key)?.isGone);
  return Object.fromEntries(entries.map(([key, child]) => [key, without(child, children.get(key))]));
}

/** What is left of one side of a difference. */
export function visiblePart({ path, value }: Side, whole: Hidden): unknown {
  const hidden = path.reduce<Hidden | undefined>((at, step) => (at?.isGone ? at : at?.children.get(step)), whole);
  return without(value, hidden);
}
