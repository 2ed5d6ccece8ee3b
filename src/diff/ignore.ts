import type { IgnoreRule } from '../model/ignore-rule.ts';
import { compare, type Difference } from './compare.ts';
import { hide, nothingHidden, visiblePart, without, type Hidden } from './hidden.ts';
import { ownersOf } from './managers.ts';
import { stepsOf } from './path.ts';

/**
 * The paths that a jq expression selects. One that fails on this input selects none, as in Argo CD.
 * Undefined means that we cannot tell: it ran out of time, or our jq does not accept it.
 */
export type Jq = (expression: string, input: unknown) => Promise<unknown[][] | undefined>;

/** Whether Argo CD leaves a difference out. `live` says which side is the object in the cluster. */
type IgnoreFilter = (difference: Difference, live: 'before' | 'after') => boolean;

/** Argo CD deletes rule by rule, so each pointer or expression sees what those before it have left. */
async function hiddenIn(object: unknown, rules: IgnoreRule[], jq: Jq): Promise<Hidden | undefined> {
  const hidden = nothingHidden();
  let rest: unknown;
  for (const { pointers = [], jq: expressions = [] } of rules) {
    for (const pointer of pointers)
      if (pointer.includes('/') && hide(object, hidden, [stepsOf(pointer)])) rest = undefined;
    for (const expression of expressions) {
      const selected = await jq(expression, (rest ??= without(object, hidden) ?? {}));
      if (!selected) return undefined;
      if (hide(object, hidden, selected)) rest = undefined;
    }
  }
  return hidden;
}

/** `rules` are those that apply to this object. Undefined when a jq rule could not be evaluated. */
export async function ignoreFilterFor(
  sides: { before: unknown; after: unknown },
  rules: IgnoreRule[],
  jq: Jq,
): Promise<IgnoreFilter | undefined> {
  if (rules.length === 0) return () => false;
  const before = await hiddenIn(sides.before, rules, jq);
  const after = before && (await hiddenIn(sides.after, rules, jq));
  if (!before || !after) return undefined;
  const trusted = new Set(rules.flatMap(({ managers = [] }) => managers));
  return (difference, live) =>
    ownersOf(sides[live], difference[live].path).some(({ manager }) => trusted.has(manager)) ||
    // Wrapped, so that a field named `status` is not taken for the object's own.
    compare([[visiblePart(difference.before, before)]], [[visiblePart(difference.after, after)]]).length === 0;
}
