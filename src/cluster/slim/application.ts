import { isWorkloadKind } from '../../model/facts.ts';
import type { ApplicationFact, Condition, Destination, ObjectFact, Operation } from '../../model/facts.ts';
import { annotationsOf, duration, fields, flag, items, nonEmpty, text, time, type Fields } from './read.ts';

const DRIFTED_KEPT = 20;

function readDestination(destination: Fields): Destination {
  return {
    server: text(destination.server)?.replace(/\/\/[^/]*@/, '//'),
    name: text(destination.name),
    namespace: text(destination.namespace),
  };
}

function readAutomated(spec: Fields): ApplicationFact['automated'] {
  const { automated } = fields(spec.syncPolicy);
  const { enabled, prune, selfHeal } = fields(automated);
  return automated && enabled !== false ? { prune: prune === true, selfHeal: selfHeal === true } : undefined;
}

function readOperation(state: Fields): Operation | undefined {
  const phase = text(state.phase);
  if (phase === undefined) return undefined;
  return {
    phase,
    startedAt: time(state.startedAt),
    finishedAt: time(state.finishedAt),
    dryRun: flag(fields(fields(state.operation).sync).dryRun),
  };
}

function readConditions(status: Fields): Condition[] {
  return items(status.conditions).flatMap((condition) => {
    const type = text(condition.type);
    return type === undefined ? [] : { type, message: '', since: time(condition.lastTransitionTime) };
  });
}

function readDrifted(resources: Fields[]): ApplicationFact['drifted'] {
  const drifted = resources.filter(({ status }) => status === 'OutOfSync');
  if (drifted.length === 0) return undefined;
  const first = drifted.slice(0, DRIFTED_KEPT).map(({ group, kind, namespace, name }) => ({
    group: text(group) ?? '',
    kind: text(kind) ?? '',
    namespace: text(namespace) ?? '',
    name: text(name) ?? '',
  }));
  return { total: drifted.length, first };
}

/** An entry with no status is a copy that Argo CD does not manage, and a hook is not kept running. */
function readWorkloads(resources: Fields[], destination: Destination): string[] {
  return resources
    .filter(({ kind, status, hook }) => isWorkloadKind(text(kind) ?? '') && text(status) && hook !== true)
    .map(({ kind, namespace, name }) => `${text(kind)}/${text(namespace) ?? destination.namespace}/${text(name)}`);
}

export function slimApplication(metadata: ObjectFact, object: Fields): ApplicationFact {
  const spec = fields(object.spec);
  const status = fields(object.status);
  const annotations = annotationsOf(object);
  const verdict = fields(status.sync).status;
  const sync = verdict === 'Synced' || verdict === 'OutOfSync' ? verdict : 'Unknown';
  const resources = items(status.resources);
  const destination = readDestination(fields(spec.destination));
  return {
    ...metadata,
    kind: 'Application',
    project: text(spec.project) ?? 'default',
    destination,
    automated: readAutomated(spec),
    driftFor: duration(annotations['driftbell.io/drift-for']),
    paused: flag(annotations['argocd.argoproj.io/skip-reconcile']),
    sync,
    reconciledAt: time(status.reconciledAt),
    controllerNamespace: text(status.controllerNamespace),
    conditions: nonEmpty(readConditions(status)),
    operation: readOperation(fields(status.operationState)),
    drifted: readDrifted(resources),
    workloads: resources.length > 0 || sync !== 'Unknown' ? readWorkloads(resources, destination) : undefined,
  };
}
