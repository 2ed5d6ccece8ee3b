import type { Install } from '../../argocd/install.ts';
import { count } from '../../lib/text.ts';
import { MINUTE } from '../../lib/time.ts';
import type { ApplicationFact, PodFact, WorkloadFact } from '../../model/facts.ts';
import { issueKey, type Subject } from '../../model/issue.ts';
import { CLEAR, found, UNKNOWN, type Answer, type Result } from '../../model/result.ts';
import type { Onset } from '../../model/transitions.ts';
import { canRead } from '../../model/watch.ts';
import { subjectOf, type Context } from '../rule.ts';
import type { StaleReason } from './reasons.ts';
import { installKey } from './rollup.ts';

/** A controller's pod may still report for this long after its workload is deleted. */
export const SHUTDOWN = MINUTE;

/** All the controller workloads of an install, summed: dynamic sharding parks one at zero and runs another. */
type Controllers = { subject: Subject; workloads: WorkloadFact[]; pods: PodFact[]; desired: number; ready: number };

function selects({ controller }: WorkloadFact, { labels }: PodFact): boolean {
  return Object.entries(controller?.selector ?? {}).every(([key, value]) => labels?.[key] === value);
}

function sum(workloads: WorkloadFact[], field: 'desired' | 'ready'): number {
  return workloads.reduce((total, { controller }) => total + (controller?.deleted ? 0 : (controller?.[field] ?? 0)), 0);
}

/** Undefined for a hosted controller, and for one that we cannot see. */
function controllersOf(install: Install, { cluster }: Context): Controllers | undefined {
  const readable = ({ kind, namespace }: WorkloadFact | PodFact): boolean =>
    canRead(cluster.watchStatus, kind, namespace);
  // If one of two workloads cannot be read, it could be the one that is running.
  if (!install.workloads.every(readable)) return undefined;
  const present = install.workloads.filter(({ controller }) => !controller?.deleted);
  const workloads = (present.length > 0 ? present : install.workloads).toSorted(
    (a, b) => sum([b], 'desired') - sum([a], 'desired') || a.name.localeCompare(b.name),
  );
  const pods = install.pods.filter(
    (pod) => readable(pod) && (workloads.length === 0 || workloads.some((workload) => selects(workload, pod))),
  );
  const readyPods = pods.filter((pod) => pod.ready).length;
  const [workload] = workloads;
  if (workload) {
    const desired = sum(workloads, 'desired');
    const ready = Math.min(desired, pods.length > 0 ? readyPods : sum(workloads, 'ready'));
    return { subject: subjectOf(workload), workloads, pods, desired, ready };
  }
  const [pod] = pods;
  if (!pod) return undefined;
  const [kind = 'Pod', name = pod.name] = pod.workload?.split('/') ?? [];
  return { subject: { ...subjectOf(pod), kind, name }, workloads, pods, desired: pods.length, ready: readyPods };
}

/** The install stalled when the last of its controllers did. */
function stallOnset({ workloads, pods, desired }: Controllers): Onset | undefined {
  const transitions = workloads.flatMap(({ history }) => history?.transitions?.stalled?.slice(-1) ?? []);
  const stalls = transitions.filter(([, signal]) => signal === 'bad');
  const latest = (times: number[]): number | undefined => (times.length > 0 ? Math.max(...times) : undefined);
  const watchedAt = latest(stalls.filter(([, , timeSource]) => timeSource === 'watched').map(([at]) => at));
  const podAt = desired > 0 ? latest(pods.flatMap((pod) => pod.readyChangedAt ?? [])) : undefined;
  const at = podAt ?? watchedAt;
  if (at !== undefined) return { at, exact: true };
  const seenAt = latest(stalls.map(([seen]) => seen));
  return seenAt === undefined ? undefined : { at: seenAt, exact: false };
}

function stallCause({ workloads, pods, desired }: Controllers): [why: string, action: string] {
  if (workloads[0]?.controller?.deleted) return ['it was deleted', 'Reinstall the application controller.'];
  if (desired === 0) return ['it is scaled to 0', 'Scale the application controller back up.'];
  const problem = pods.find((pod) => pod.problem)?.problem;
  return [
    problem ? `no pod is Ready (${problem})` : 'no pod is Ready',
    "Read the application controller's events and logs.",
  ];
}

export function evaluateStall(install: Install, apps: ApplicationFact[], context: Context): Answer<StaleReason> {
  const controllers = controllersOf(install, context);
  if (!controllers) return UNKNOWN;
  if (controllers.ready > 0) return CLEAR;
  const onset = stallOnset(controllers);
  if (controllers.workloads[0]?.controller?.deleted) {
    // Either Argo CD was uninstalled, or something that we cannot see has taken over.
    const shutdownEndsAt = (onset?.at ?? context.now) + SHUTDOWN;
    if (apps.length === 0 || apps.some((app) => (app.reconciledAt ?? 0) > shutdownEndsAt)) return CLEAR;
  }
  const [why, action] = stallCause(controllers);
  return found({
    reason: 'GitOpsControllerStalled',
    subject: controllers.subject,
    routingLabels: {},
    onset,
    affected: apps.length,
    objects: apps,
    description: {
      what: `The Argo CD controller in ${install.namespace} has been down`,
      why: `: ${why}. The status of ${count(apps.length, 'Application')} is frozen`,
      action: `${action} Until it runs, nothing syncs and Synced means nothing.`,
    },
  });
}

/** Shards own whole clusters, so one Ready pod can hide a dead one. */
export function evaluateReplicas(install: Install, context: Context): Result<StaleReason> {
  const { name } = context.cluster;
  const key = issueKey('stale', { cluster: name, kind: 'Controller', namespace: install.namespace, name: '' });
  const controllers = controllersOf(install, context);
  if (!controllers || controllers.ready === 0) return { key, ...UNKNOWN };
  const { subject, ready, desired, pods } = controllers;
  if (ready >= desired) return { key, ...CLEAR };
  const unready = pods.filter((pod) => !pod.ready);
  const times = unready.flatMap((pod) => pod.readyChangedAt ?? []);
  return {
    key,
    ...found({
      reason: 'ControllerDegraded',
      subject,
      routingLabels: {},
      onset: times.length > 0 ? { at: Math.min(...times), exact: true } : undefined,
      causeKeys: [installKey(name, install.namespace)],
      description: {
        what: `The Argo CD controller in ${install.namespace} has been short of replicas`,
        why: `: ${ready} of ${desired} are Ready, so some clusters may go unwatched`,
        action: 'Read the events and logs of the replicas that are not Ready.',
        details: unready.map((pod) => `${pod.name}: ${pod.problem ?? 'not Ready'}`).sort(),
      },
    }),
  };
}
