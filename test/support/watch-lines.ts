/** Go writes a map in this order, and so all of a custom resource. */
export function withSortedKeys(value: any): any {
  if (Array.isArray(value)) return value.map(withSortedKeys);
  if (typeof value !== 'object' || value === null) return value;
  const keys = Object.keys(value).sort();
  return Object.fromEntries(keys.map((key) => [key, withSortedKeys(value[key])]));
}

/** A watch event as the API server writes one for a custom resource: compact, with the object's keys sorted. */
export function watchLine(object: object, type = 'MODIFIED') {
  return Buffer.from(JSON.stringify({ type, object: withSortedKeys(object) }));
}
