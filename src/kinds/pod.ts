import { fields, items, text, time, type Fields } from '../lib/fields.ts';
import { CHART_INSTANCE_LABEL, DEFAULT_INSTANCE_LABEL } from '../model/claims.ts';
import { by } from '../model/cluster.ts';
import type { ObjectFact, PodFact } from '../model/facts.ts';
import type { KindModule } from './kind.ts';
import { isController } from './workload.ts';

const STARTING = ['ContainerCreating', 'PodInitializing'];

function containerProblem(container: Fields): string | undefined {
  const { waiting, terminated } = fields(container.state);
  const reason = text(fields(waiting).reason);
  if (reason && !STARTING.includes(reason)) {
    const killed = fields(fields(container.lastState).terminated).reason === 'OOMKilled';
    return killed ? `${reason} after OOMKilled` : reason;
  }
  const { exitCode, reason: ended } = fields(terminated);
  return exitCode ? (text(ended) ?? 'Error') : undefined;
}

/** Reasons only: a pod's messages can quote its environment. */
function problemOf(status: Fields, ready: boolean): string | undefined {
  if (ready || status.phase === 'Succeeded') return undefined;
  const containers = [...items(status.initContainerStatuses), ...items(status.containerStatuses)];
  const unscheduled = items(status.conditions).find(
    ({ type, status }) => type === 'PodScheduled' && status === 'False',
  );
  return (
    text(status.reason) ??
    containers.map(containerProblem).find(Boolean) ??
    text(unscheduled?.reason) ??
    (status.phase === 'Running' ? 'not Ready' : status.phase === 'Failed' ? 'Failed' : undefined)
  );
}

/** Avoids a watch on ReplicaSets and Jobs: each is named after its owner, with a suffix. */
function workloadOf({ labels }: ObjectFact, object: Fields): string | undefined {
  const owner = items(fields(object.metadata).ownerReferences).find(({ controller }) => controller === true);
  const [kind, name] = [text(owner?.kind), text(owner?.name)];
  if (!kind || !name) return undefined;
  const stem = name.slice(0, name.lastIndexOf('-'));
  if (kind === 'ReplicaSet') return `${labels?.['rollouts-pod-template-hash'] ? 'Rollout' : 'Deployment'}/${stem}`;
  return kind === 'Job' && /-\d{8,}$/.test(name) ? `CronJob/${stem}` : `${kind}/${name}`;
}

function podFact(metadata: ObjectFact, object: Fields): PodFact | undefined {
  const status = fields(object.status);
  const readiness = items(status.conditions).find(({ type }) => type === 'Ready');
  const ready = readiness?.status === 'True';
  const problem = problemOf(status, ready);
  const controller = isController(metadata);
  if (!controller && (!problem || metadata.deletingSince !== undefined)) return undefined;
  return {
    ...metadata,
    kind: 'Pod',
    labels: controller ? metadata.labels : undefined,
    controller: controller || undefined,
    ready,
    readyChangedAt: time(readiness?.lastTransitionTime),
    problem,
    workload: workloadOf(metadata, object),
    instance: metadata.labels?.[CHART_INSTANCE_LABEL] ?? metadata.labels?.[DEFAULT_INSTANCE_LABEL],
  };
}

export const podKind: KindModule<PodFact> = {
  apiVersion: 'v1',
  plural: 'pods',
  shortNames: ['po'],
  purpose: "Whether Argo CD's controller runs, and why an Application is unhealthy",
  toFact: podFact,
  indexKeys: (pod) => [
    ...(pod.controller ? [by.controller] : []),
    ...(pod.problem && pod.workload ? [by.failingPodsOf(pod.workload.replace('/', `/${pod.namespace}/`))] : []),
    ...(pod.problem && pod.instance ? [by.failingPodsLabelled(pod.namespace, pod.instance)] : []),
  ],
};
