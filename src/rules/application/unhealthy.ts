import { explained } from '../../argocd/error-text.ts';
import { groupBy } from '../../lib/multimap.ts';
import { someOf } from '../../lib/text.ts';
import {
  by,
  clustersAt,
  factsUnder,
  objectId,
  liveFactAt,
  lookUp,
  namesFrom,
  remoteHubsOf,
  type Cache,
  type Cluster,
} from '../../model/cluster.ts';
import { listedOn } from '../../model/destination.ts';
import {
  instanceLabelsOf,
  isUnhealthy,
  isWorkloadKind,
  namespacesOf,
  refOf,
  type ApplicationFact,
  type Condition,
  type PodFact,
  type WorkloadFact,
} from '../../model/facts.ts';
import type { Subject } from '../../model/issue.ts';
import { objectAt, subjectName } from '../../model/resource.ts';
import { canRead, isVisible, watchState } from '../../model/watch.ts';
import type { Context } from '../rule.ts';

export const ABORTED_ACTION =
  'The old version still serves. Fix the new one and commit, or retry the Rollout if its analysis was wrong.';

/** Only pods on the destination cluster: a workload of the same name elsewhere says nothing about this Application. */
function failingPods(app: ApplicationFact, context: Context): PodFact[] {
  const pods = new Set<PodFact>();
  for (const cluster of destinationsOf(app, context)) {
    if (!cluster.facts.get('Pod')?.size) continue;
    const labelled = namespacesOf(app).flatMap((namespace) =>
      instanceLabelsOf(app).map((instance) => by.failingPodsLabelled(namespace, instance)),
    );
    for (const indexKey of labelled.concat(app.workloads?.map(by.failingPodsOf) ?? []))
      for (const pod of lookUp<PodFact>(cluster, indexKey))
        if (canRead(cluster.watchStatus, 'Pod', pod.namespace)) pods.add(pod);
  }
  return [...pods].sort((a, b) => (a.name < b.name ? -1 : 1));
}

/** The unhealthy Applications, in any cluster, that a pod may explain: they list its workload, or its label names them. */
export function explainedBy(pod: PodFact, cluster: Cluster, cache: Cache): ApplicationFact[] {
  const { namespace, workload, instance } = pod;
  const [kind = '', name = ''] = workload?.split('/') ?? [];
  const listers = workload ? listersOf({ kind, namespace, name }, cluster, cache) : [];
  const apps = listers.filter(isUnhealthy);
  for (const hub of instance ? [cluster, ...remoteHubsOf(cluster, cache)] : [])
    for (const app of lookUp<ApplicationFact>(hub, by.unhealthy(instance ?? ''))) {
      if (apps.includes(app) || !namespacesOf(app).includes(namespace)) continue;
      if (clustersAt(listedOn(app), hub, cache).includes(cluster)) apps.push(app);
    }
  return apps;
}

/** One line for each problem, the commonest first. */
function podLines(pods: PodFact[]): string[] {
  return [...groupBy(pods, ({ problem = '' }) => problem)]
    .sort(([, a], [, b]) => b.length - a.length)
    .map(([problem, group]) => {
      const names = group.map(({ name }) => name);
      return `${problem} in ${names.length === 1 ? 'pod' : 'pods'} ${someOf(names, 3)}`;
    });
}

/** The clusters that an Application deploys to, as far as they are visible. */
export function destinationsOf(
  app: ApplicationFact,
  { cluster, cache }: Pick<Context, 'cluster' | 'cache'>,
): Cluster[] {
  return clustersAt(listedOn(app), cluster, cache).filter(({ watchStatus }) => isVisible(watchStatus));
}

/** The Applications, in any cluster, that list an object of this cluster. */
export function listersOf(object: Omit<Subject, 'cluster'>, cluster: Cluster, cache: Cache): ApplicationFact[] {
  const key = objectId(object.kind, refOf(object));
  const listers: ApplicationFact[] = [];
  for (const hub of [cluster, ...remoteHubsOf(cluster, cache)])
    for (const destination of namesFrom(hub, cluster))
      for (const manager of factsUnder(hub.index, by.listing(destination, key)))
        if (manager.kind === 'Application') listers.push(manager);
  return listers;
}

export function failingWorkloads(app: ApplicationFact, context: Pick<Context, 'cluster' | 'cache'>): WorkloadFact[] {
  return destinationsOf(app, context).flatMap((cluster) =>
    (app.workloads ?? []).flatMap((key) => {
      const { kind, namespace, name } = objectAt(key);
      const workload = isWorkloadKind(kind) ? liveFactAt(cluster, kind, namespace, name) : undefined;
      return workload?.problem ? workload : [];
    }),
  );
}

export function hasBlindWorkload(app: ApplicationFact, context: Context): boolean {
  const workloads = (app.workloads ?? []).map(objectAt);
  return destinationsOf(app, context).some(({ watchStatus }) =>
    workloads.some(
      ({ kind, namespace }) => isWorkloadKind(kind) && watchState(watchStatus, kind, namespace) === 'blind',
    ),
  );
}

type Problem = Condition & { resource: string };

const PROBLEM_WORDS: Record<string, string> = {
  RolloutAborted: 'was aborted',
  FailedCreate: 'cannot create its pods',
  Degraded: 'is Degraded',
};

function problemLine({ resource, type, message }: Problem): string {
  return `${resource} ${PROBLEM_WORDS[type] ?? `has ${type}`}${explained(message).why}`;
}

type HealthCauses = { lines: string[]; action?: string; signatures?: string[] };

/** Why an Application is unhealthy, most telling first, and what to do about the first. */
export function healthCauses(app: ApplicationFact, context: Context): HealthCauses {
  const problems: Problem[] = failingWorkloads(app, context).flatMap((workload) =>
    workload.problem ? { ...workload.problem, resource: subjectName(workload) } : [],
  );
  const { healthProblem } = app;
  if (healthProblem && !problems.some(({ resource }) => resource === healthProblem.resource))
    problems.push(healthProblem);
  // A missed deadline only says that the pods did not start, and they say why.
  const isSymptom = ({ type, signatures }: Problem): boolean =>
    type === 'ProgressDeadlineExceeded' || (type === 'Degraded' && !signatures);
  const failed = problems.filter((problem) => !isSymptom(problem));
  const pods = podLines(failingPods(app, context));
  const lines = [...failed.map(problemLine), ...pods, ...problems.filter(isSymptom).map(problemLine)];
  if (failed[0]?.type === 'RolloutAborted') return { lines, action: ABORTED_ACTION };
  if (failed[0]) return { lines, action: 'Fix the cause in the error.', signatures: failed[0].signatures };
  return { lines, action: pods[0] && "Read those pods' events and logs, and roll back if the last change caused it." };
}
