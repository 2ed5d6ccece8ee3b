import { fields, items, text, type Fields } from '../../lib/fields.ts';
import { isWorkloadKind } from '../../model/facts.ts';
import { isFluxObjectKind, type FluxWait } from '../../model/flux-facts.ts';
import { fluxKey } from '../../model/flux.ts';
import { objectKey } from '../../model/resource.ts';

// Reads from a Flux object's error which other objects it is waiting for.

/** The reason ArtifactFailed is also given for a wrong path or a broken chart, which is no fault of the source. */
const NO_ARTIFACT =
  /artifact not found|source is not ready|failed to download|is not ready|no artifact available|giving up after/i;
const SOURCE_REASONS = ['SourceNotReady', 'NoSourceArtifact', 'NoArtifact'];

const DEPENDENCY = /dependency '([^'/]{1,63})\/([^'/]{1,253})'/;
const HEALTH_CHECK = /(?:timeout waiting for|stalled resources): \[/;
/** `Kind/namespace/name status: 'InProgress'`. A cluster-scoped object has no namespace. */
const UNHEALTHY = /(?:^|, )(\w{1,63})\/(?:([\w-]{1,63})\/)?([^\s/]{1,253}) (?:status:|\(unknown status\))/g;

/** The key of an object that a spec refers to. Its namespace is the referrer's unless it names one. */
export function referenceTo(reference: unknown, from: Fields, usualKind?: string): string[] {
  const { kind = usualKind, namespace, name } = fields(reference);
  const home = text(namespace) ?? text(fields(from.metadata).namespace) ?? '';
  return typeof kind === 'string' && isFluxObjectKind(kind) && typeof name === 'string'
    ? [fluxKey({ kind, namespace: home, name })]
    : [];
}

function dependencyWait(message: string, object: Fields): FluxWait {
  const [, namespace, name] = DEPENDENCY.exec(message) ?? [];
  const isMissing = message.includes('not found');
  const references = name ? [{ namespace, name }] : isMissing ? [] : items(fields(object.spec).dependsOn);
  return { on: 'dependency', objects: references.flatMap((each) => referenceTo(each, object, text(object.kind))) };
}

/** Undefined if the check names anything but Flux objects and workloads, as no other issue would tell of that. */
function healthWait(message: string, object: Fields): FluxWait | undefined {
  const list = HEALTH_CHECK.exec(message);
  if (!list || fields(object.spec).kubeConfig) return undefined;
  const unhealthy = [...message.slice(list.index + list[0].length).matchAll(UNHEALTHY)];
  const objects = unhealthy.flatMap(([, kind = '', namespace = '', name = '']) =>
    isWorkloadKind(kind) ? objectKey({ kind, namespace, name }) : referenceTo({ kind, namespace, name }, object),
  );
  return objects.length > 0 && objects.length === unhealthy.length ? { on: 'health', objects } : undefined;
}

export function readWait(reason: string, message: string, object: Fields, sources: string[]): FluxWait | undefined {
  if (reason === 'DependencyNotReady') return dependencyWait(message, object);
  if (SOURCE_REASONS.includes(reason) || (reason === 'ArtifactFailed' && NO_ARTIFACT.test(message)))
    return { on: 'source', objects: sources };
  return healthWait(message, object);
}
