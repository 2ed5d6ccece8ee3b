import { withSortedKeys } from '../../test/support/watch-lines.ts';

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
