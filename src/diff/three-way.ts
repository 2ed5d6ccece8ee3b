import { fields } from '../lib/fields.ts';
import { compare } from './compare.ts';
import { positionsIn } from './lists.ts';
import { childOf, isMapping, isPath, type Mapping } from './path.ts';

function listOf(value: unknown): unknown[] {
  return Array.isArray(value) ? value : [];
}

/** `live` with the manifest laid over it, and without what has left the manifest since it was last applied. */
function merged(applied: unknown, manifest: unknown, live: unknown): unknown {
  if (isMapping(live) && isMapping(manifest ?? {}) && (manifest ?? applied) !== undefined) {
    const keys = new Set([...Object.keys(live), ...Object.keys(manifest ?? {})]);
    const entries = [...keys].map((key) => [
      key,
      merged(childOf(applied, key), childOf(manifest, key), childOf(live, key)),
    ]);
    return manifest == null ? undefined : Object.fromEntries(entries.filter(([, value]) => value !== undefined));
  }
  if (manifest === undefined) return applied === undefined ? live : undefined;
  const [inManifest, inApplied, inLive] =
    (Array.isArray(manifest) ? positionsIn(manifest, listOf(applied), listOf(live)) : undefined) ?? [];
  if (!inManifest || !inApplied || !inLive) return manifest ?? undefined;
  const itemAt = (list: unknown, position = -1): unknown => listOf(list)[position];
  return [
    ...[...inManifest].map(([id, at]) =>
      merged(itemAt(applied, inApplied.get(id)), itemAt(manifest, at), itemAt(live, inLive.get(id))),
    ),
    ...[...inLive].filter(([id]) => !inApplied.has(id) && !inManifest.has(id)).map(([, at]) => itemAt(live, at)),
  ];
}

/** The JSON merge patch that turns `live` into `wanted`. */
function patchTo(live: unknown, wanted: unknown): unknown {
  if (!isMapping(live) || !isMapping(wanted)) return wanted ?? null;
  const keys = new Set([...Object.keys(live), ...Object.keys(wanted)]);
  return Object.fromEntries([...keys].map((key) => [key, patchTo(childOf(live, key), childOf(wanted, key))]));
}

/**
 * A server-side apply removes only what its manager applied server-side. When fields have left a manifest that was
 * applied client-side, this gives the merge patch that removes them as the sync will. Otherwise it is undefined.
 */
export function removingPatch(applied: Mapping, manifest: Mapping, live: Mapping): Mapping | undefined {
  const hasRemoval = compare(applied, manifest).some(
    ({ before, after }) => after.value === undefined && !isPath(before.path, 'metadata', 'annotations'),
  );
  if (!hasRemoval) return undefined;
  // kubectl writes an annotation of its own, so it never removes all of them at once.
  const metadata = { annotations: {}, ...fields(manifest.metadata) };
  // With no version in the patch, a write that comes between our read and our dry run is no conflict.
  const bare = { ...fields(live.metadata) };
  for (const key of ['resourceVersion', 'managedFields']) delete bare[key];
  const current = { ...live, metadata: bare };
  return patchTo(current, merged(applied, { ...manifest, metadata }, current)) as Mapping;
}
