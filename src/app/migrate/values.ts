// Reads the values of the ConfigMap as Argo CD does.
import { fields, type Fields } from '../../lib/fields.ts';

/** YAML reads `12345` as a number, where Argo CD's user meant text. */
export function scalar(value: unknown): string | undefined {
  return (['string', 'number', 'boolean'].includes(typeof value) && String(value).trim()) || undefined;
}

export function scalars(value: unknown): string[] {
  return [value].flat().flatMap((each) => scalar(each) ?? []);
}

/** Reads a mapping as Go does, in any case, and keeps track of the keys that no one has asked for. */
export function keyReader(value: unknown): { take: (key: string) => unknown; rest: () => string[] } {
  const all: Fields = fields(value);
  const left = new Set(Object.keys(all));
  return {
    take(key) {
      const typed = Object.keys(all).find((each) => each.toLowerCase() === key.toLowerCase());
      left.delete(typed ?? key);
      return typed === undefined ? undefined : all[typed];
    },
    rest: () => [...left],
  };
}
