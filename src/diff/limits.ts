import type { Mapping, Path } from './path.ts';

// The service inspects resources between its other work, so the work on one is bounded.

export const MOST_FIELDS = 15_000;
export const MOST_LEVELS = 100;
export const MOST_MANAGERS = 50;
export const MOST_CHANGES = 1000;
/** Long names above many fields are read again for each of them. */
const MOST_PATH_LENGTH = 100 * MOST_CHANGES;

/** Why a resource is too large to inspect, if it is. Only what would be read counts. */
export function whyTooLarge(resource: Mapping, applied: Mapping | undefined): string | undefined {
  const live: Mapping = { ...resource, status: undefined };
  // A manager owns a schema as a whole, so nothing in it is looked at.
  const objects = !applied && live.kind === 'CustomResourceDefinition' ? [live.metadata] : [live, applied];
  let fields = 0;
  function visit(value: unknown, depth: number): string | undefined {
    if (++fields > MOST_FIELDS) return `it has more than ${MOST_FIELDS.toLocaleString('en')} fields`;
    if (typeof value !== 'object' || value === null) return undefined;
    if (depth > MOST_LEVELS) return `it is nested deeper than ${MOST_LEVELS} levels`;
    for (const key of Array.isArray(value) ? value.keys() : Object.keys(value)) {
      const why = visit((value as Mapping)[key], depth + 1);
      if (why) return why;
    }
    return undefined;
  }
  return visit(objects, 0);
}

export function whyTooMany(changed: Path[]): string | undefined {
  if (changed.length > MOST_CHANGES) return `more than ${MOST_CHANGES.toLocaleString('en')} of its fields have changed`;
  let length = 0;
  for (const path of changed) for (const step of path) length += typeof step === 'string' ? step.length + 1 : 2;
  return length > MOST_PATH_LENGTH ? 'the names of its changed fields are too long' : undefined;
}
