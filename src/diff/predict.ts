import type { IgnoreRule } from '../model/ignore-rule.ts';
import { compare, type Difference } from './compare.ts';
import { ignoreFilterFor, type Jq } from './ignore.ts';
import { entriesOf, ownersOf } from './managers.ts';
import type { Mapping, Path } from './path.ts';

/** `rulesFailed` means that a jq rule could not be evaluated, and that only the other kinds were applied. */
type Prediction = { changes: Difference[]; ignored: Difference[]; rulesFailed: boolean };

function isUnowned(object: Mapping, path: Path): boolean {
  return entriesOf(object).length > 0 && ownersOf(object, path).length === 0;
}

/** Defaults come and go with the fields around them, and no manager writes them. */
function isDefault({ before, after }: Difference, live: Mapping, predicted: Mapping): boolean {
  if (after.value === undefined) return typeof before.path.at(-1) === 'string' && isUnowned(live, before.path);
  return before.value === undefined && JSON.stringify(after.value) === '{}' && isUnowned(predicted, after.path);
}

/** A label or annotation that no manager wrote comes from a mutating webhook, and Argo CD's diff leaves it out. */
function isAddedByWebhook({ before, after }: Difference, predicted: Mapping): boolean {
  const isMetadata = after.path.at(-3) === 'metadata' && ['labels', 'annotations'].includes(String(after.path.at(-2)));
  return isMetadata && before.value === undefined && isUnowned(predicted, after.path);
}

/**
 * What a dry run would change. Ignore rules are applied afterwards, to both sides, so they cannot invalidate an object.
 */
export async function predictChanges(
  live: Mapping,
  predicted: Mapping,
  rules: IgnoreRule[],
  jq: Jq,
): Promise<Prediction> {
  const differences = compare(live, predicted).filter((each) => !isDefault(each, live, predicted));
  const sides = { before: live, after: predicted };
  const fullFilter = differences.length > 0 ? await ignoreFilterFor(sides, rules, jq) : () => false;
  const ignoreFilter =
    fullFilter ??
    (await ignoreFilterFor(
      sides,
      rules.map((rule) => ({ ...rule, jq: [] })),
      jq,
    ));
  const ignored = new Set(
    differences.filter((each) => ignoreFilter?.(each, 'before') === true || isAddedByWebhook(each, predicted)),
  );
  return { changes: differences.filter((each) => !ignored.has(each)), ignored: [...ignored], rulesFailed: !fullFilter };
}
