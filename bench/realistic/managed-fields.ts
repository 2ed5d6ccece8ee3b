/** The lists whose items have owners of their own, and the field that tells the items apart. */
const LIST_KEYS: Record<string, string> = {
  containers: 'name',
  env: 'name',
  ports: 'containerPort',
  ownerReferences: 'uid',
  podIPs: 'ip',
  conditions: 'type',
};

function isMap(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** Go writes a map in this order, and so all of a custom resource. */
export function withSortedKeys<Value>(value: Value): Value {
  if (Array.isArray(value)) return value.map(withSortedKeys) as Value;
  if (!isMap(value)) return value;
  const entries = Object.entries(value).toSorted(([a], [b]) => (a < b ? -1 : 1));
  return Object.fromEntries(entries.map(([key, each]) => [key, withSortedKeys(each)])) as Value;
}

function owned(value: unknown, listKey?: string): object {
  if (Array.isArray(value) && listKey) {
    const items = value.map((item) => [`k:${JSON.stringify({ [listKey]: item[listKey] })}`, owned(item)]);
    return { '.': {}, ...Object.fromEntries(items) };
  }
  return isMap(value) ? { '.': {}, ...fieldsOf(value) } : {};
}

function fieldsOf(object: object): object {
  const entries = Object.entries(object).filter(([, value]) => value !== undefined);
  return Object.fromEntries(entries.map(([key, value]) => [`f:${key}`, owned(value, LIST_KEYS[key])]));
}

/** The entry of `managedFields` for a manager that wrote `fields`. */
export function managedBy(manager: string, apiVersion: string, time: string, fields: object, subresource?: string) {
  const fieldsV1 = withSortedKeys(fieldsOf(fields));
  return { manager, operation: 'Update', apiVersion, time, fieldsType: 'FieldsV1', fieldsV1, subresource };
}
