import yaml from 'js-yaml';
import parseDuration from 'parse-duration';
import { spend } from './expanded-size.ts';
import { LONGEST_DURATION } from './time.ts';

// Cluster objects are read leniently: a field of the wrong type is a missing field. These readers run for every
// watch event, where a schema library would cost as much as parsing the JSON.

export type Fields = Record<string, unknown>;

export function fields(value: unknown): Fields {
  return typeof value === 'object' && value !== null && !Array.isArray(value) ? (value as Fields) : {};
}

export function items(value: unknown): Fields[] {
  return Array.isArray(value) ? value.map(fields) : [];
}

export function text(value: unknown): string | undefined {
  return typeof value === 'string' && value !== '' ? value : undefined;
}

export function texts(value: unknown): string[] {
  return Array.isArray(value) ? value.filter((item) => typeof item === 'string') : [];
}

export function number(value: unknown): number | undefined {
  return typeof value === 'number' && Number.isFinite(value) ? value : undefined;
}

/** A number, or a text that holds one. Anything else is NaN, where `Number` throws on a mapping with a `toString` key. */
export function numeric(value: unknown): number {
  return typeof value === 'string' || typeof value === 'number' ? Number(value) : Number.NaN;
}

/** Undefined for anything but a text of valid JSON. */
export function parsedJson(json: unknown): unknown {
  try {
    return typeof json === 'string' ? JSON.parse(json) : undefined;
  } catch {
    return undefined;
  }
}

/** Kubernetes writes years of four digits. A later one, with a timer added, might be no date at all. */
const LAST_TIME = Date.UTC(10_000, 0);

export function time(value: unknown): number | undefined {
  const at = Date.parse(text(value) ?? '');
  return Math.abs(at) < LAST_TIME ? at : undefined;
}

export function textMap(value: unknown): Record<string, string> | undefined {
  const entries = Object.entries(fields(value)).filter(
    (entry): entry is [string, string] => typeof entry[1] === 'string',
  );
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

export function nonEmpty<Item>(list: Item[]): Item[] | undefined {
  return list.length > 0 ? list : undefined;
}

/** Accepts what Go's ParseBool accepts as true, because that is how Argo CD reads its annotations. */
export function flag(value: unknown): true | undefined {
  return value === true || /^(1|t|true)$/i.test(text(value) ?? '') ? true : undefined;
}

/** Go's syntax, with days. A bare number other than 0 is no duration: Argo CD then falls back to its default. One past `most` counts as that. */
export function duration(value: unknown, most = LONGEST_DURATION): number | undefined {
  const written = value === 0 ? '0' : (text(value)?.trim() ?? '');
  const isDuration = written.length <= 100 && /^(0|(\d+(\.\d+)?(ms|s|m|h|d))+)$/.test(written);
  return isDuration ? Math.min(most, parseDuration(written) ?? 0) : undefined;
}

const MOST_ALIAS_GROWTH = 100_000;

/** argocd-cm holds YAML inside its values. A broken one counts as absent, and so does one that its aliases blow up. */
export function embeddedYaml(value: unknown): unknown {
  try {
    const source = text(value) ?? '';
    // The parser refuses a second document, but only after it has read them all.
    if (source.split('\n---', 4).length > 3) return undefined;
    // With `json`, the last of two equal keys wins.
    const data = yaml.load(source, { schema: yaml.CORE_SCHEMA, json: true });
    return spend(data, source.length + MOST_ALIAS_GROWTH) < 0 ? undefined : data;
  } catch {
    return undefined;
  }
}
