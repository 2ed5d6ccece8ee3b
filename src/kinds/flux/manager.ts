import type { ErrorReader } from '../../argocd/read-error.ts';
import { fields, items, nonEmpty, text, time, type Fields } from '../../lib/fields.ts';
import type { ObjectFact, ResourceRef } from '../../model/facts.ts';
import type { FluxFact, FluxKind } from '../../model/flux-facts.ts';
import { isWorkloadRef, objectKey } from '../../model/resource.ts';
import type { Reading } from '../../model/transitions.ts';
import type { KindModule } from '../kind.ts';
import { managerIndexKeys } from '../manager.ts';
import { fluxDeployments } from './deployments.ts';
import { conditionOf, FLUX_STATUS, isCurrent, readStatus, statusIndexKeys } from './status.ts';
import { referenceTo } from './waiting.ts';

/** Flux writes `namespace_name_group_kind`, with `__` for a colon in the name. Undefined when it is unreliable. */
export function readInventory(object: Fields): ResourceRef[] | undefined {
  const { inventory } = fields(object.status);
  if (inventory == null) return undefined;
  const entries: ResourceRef[] = [];
  for (const { id } of items(fields(inventory).entries)) {
    const [, namespace = '', name, group = '', kind] =
      /^([^_]*)_(.{1,1000})_([^_]*)_([^_]+)$/.exec(text(id) ?? '') ?? [];
    if (!name || !kind) return undefined;
    entries.push({ group, kind, namespace, name: name.replaceAll('__', ':') });
  }
  return entries;
}

/** For `spec.chart`, helm-controller makes a HelmChart beside the repository, and names it after the release. */
function sourcesOf({ namespace, name }: ObjectFact, object: Fields): string[] {
  const spec = fields(object.spec);
  const repository = fields(fields(spec.chart).spec).sourceRef;
  if (!repository) return referenceTo(spec.sourceRef ?? spec.chartRef, object);
  const chart = { namespace: fields(repository).namespace, name: `${namespace}-${name}` };
  return [...referenceTo(chart, object, 'HelmChart'), ...referenceTo(repository, object)];
}

/** With `spec.wait`, a Kustomization checks all that it applies, and ignores `spec.healthChecks`. */
function healthChecksOf(object: Fields, inventory: ResourceRef[] = []): string[] {
  const { wait, healthChecks, kubeConfig } = fields(object.spec);
  if (kubeConfig) return [];
  const checked = wait === true ? inventory.filter(({ group }) => group.endsWith('.fluxcd.io')) : items(healthChecks);
  return checked.flatMap((each) => referenceTo(each, object));
}

/** helm-controller leaves the condition as it was when drift detection is turned off. */
function readDrift(object: Fields, readError: ErrorReader): FluxFact['drift'] {
  const condition = conditionOf(object, 'Drifted');
  const { mode } = fields(fields(object.spec).driftDetection);
  if (mode === 'disabled') return undefined;
  if (condition.status === undefined || !isCurrent(condition, object)) return mode ? { state: 'unknown' } : undefined;
  if (condition.status !== 'True') return { state: 'none' };
  // A heading, and then a line for each resource.
  const lines = (text(condition.message) ?? '').split('\n').filter((line) => !/(:| excluded| unchanged)$/.test(line));
  return {
    state: 'drifted',
    message: readError.unsigned(lines.join('; ')),
    since: time(condition.lastTransitionTime),
    isCorrected: mode === 'enabled' || undefined,
  };
}

function driftSignals({ drift }: FluxFact): Record<string, Reading> {
  if (drift?.state === 'unknown') return {};
  return {
    drift: drift?.state === 'drifted' ? { signal: 'bad', since: drift.since, exact: false } : { signal: 'clear' },
  };
}

function fluxFact(kind: FluxKind, metadata: ObjectFact, object: Fields, readError: ErrorReader): FluxFact {
  const spec = fields(object.spec);
  const status = fields(object.status);
  const inventory = readInventory(object);
  return {
    ...metadata,
    kind,
    ...readStatus(object, sourcesOf(metadata, object), readError),
    revision: text(status.lastAttemptedRevision) ?? text(status.lastAppliedRevision),
    healthChecks: nonEmpty(healthChecksOf(object, inventory)),
    drift: kind === 'HelmRelease' ? readDrift(object, readError) : undefined,
    remote: spec.kubeConfig ? true : undefined,
    targetNamespace: text(spec.targetNamespace),
    workloads: inventory?.filter(isWorkloadRef).map(objectKey),
  };
}

export function fluxKind(kind: FluxKind, apiVersion: string, shortName: string): KindModule<FluxFact> {
  return {
    ...FLUX_STATUS,
    apiVersion,
    plural: `${kind.toLowerCase()}s`,
    shortNames: [shortName],
    purpose: 'Whether it is Ready, and the workloads that it deploys',
    toFact: (metadata, object, { readError }) => fluxFact(kind, metadata, object, readError),
    signals: (fact) => ({ ...FLUX_STATUS.signals?.(fact), ...driftSignals(fact) }),
    deployments: fluxDeployments,
    indexKeys: (fact) => [...managerIndexKeys(fact), ...statusIndexKeys(fact)],
  };
}
