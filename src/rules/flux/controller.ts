import { groupBy } from '../../lib/multimap.ts';
import { count } from '../../lib/text.ts';
import { by, factAt, factsOf, lookUp, type Cluster } from '../../model/cluster.ts';
import { isWorkload, type Fact, type PodFact, type WorkloadFact } from '../../model/facts.ts';
import {
  FLUX_SOURCE_KINDS,
  isFluxObject,
  type FluxControllerName,
  type FluxObjectFact,
} from '../../model/flux-facts.ts';
import { SHARD_LABEL } from '../../model/flux.ts';
import { issueKey } from '../../model/issue.ts';
import { CLEAR, DELETED, EXCLUDED, found, UNKNOWN, type Answer, type Result } from '../../model/result.ts';
import { badSince, type Onset } from '../../model/transitions.ts';
import { canRead } from '../../model/watch.ts';
import { answerForMissing, subjectOf, type Context, type Rule } from '../rule.ts';
import { SHUTDOWN } from '../stale/controller.ts';
import { STALE_REASONS } from '../stale/reasons.ts';

const KINDS_OF: Record<FluxControllerName, readonly FluxObjectFact['kind'][]> = {
  'source-controller': FLUX_SOURCE_KINDS,
  'kustomize-controller': ['Kustomization'],
  'helm-controller': ['HelmRelease'],
};

type StallReason = 'GitOpsControllerStalled';

function kindsOf({ controller }: WorkloadFact): readonly FluxObjectFact['kind'][] {
  return controller?.flux ? KINDS_OF[controller.flux.name] : [];
}

function controllersIn(cluster: Cluster): WorkloadFact[] {
  return lookUp<WorkloadFact>(cluster, by.fluxController);
}

function isRunning({ controller }: WorkloadFact): boolean {
  return controller !== undefined && controller.ready > 0 && controller.desired > 0 && !controller.deleted;
}

function reconciles(workload: WorkloadFact, { kind, namespace, labels }: FluxObjectFact): boolean {
  const { shards, ownNamespaceOnly } = workload.controller?.flux ?? {};
  return (
    kindsOf(workload).includes(kind) &&
    (!ownNamespaceOnly || namespace === workload.namespace) &&
    (shards?.includes(labels?.[SHARD_LABEL] ?? '') ?? true)
  );
}

function stallKey(workload: WorkloadFact): string {
  return issueKey('stale', subjectOf(workload));
}

/** The Flux objects that a controller's state bears on. What uses a source downloads it from source-controller. */
export function objectsAffectedBy(workload: WorkloadFact, cluster: Cluster): FluxObjectFact[] {
  const isSourceController = workload.controller?.flux?.name === 'source-controller';
  const kinds = isSourceController ? Object.values(KINDS_OF).flat() : kindsOf(workload);
  return kinds.flatMap((kind) => [...factsOf(cluster, kind)]);
}

/** The issue, if any, that says this object's status is no longer kept up to date. */
export function stalledControllerOf(
  object: FluxObjectFact,
  { cluster, issueAt }: Pick<Context, 'cluster' | 'issueAt'>,
): string | undefined {
  const own = controllersIn(cluster).filter((workload) => reconciles(workload, object));
  const stalled = own.map(stallKey).filter((key) => issueAt(key));
  return own.some((workload) => isRunning(workload) && !issueAt(stallKey(workload))) ? undefined : stalled.sort()[0];
}

/** The keys of the issues that would explain why an artifact cannot be downloaded. */
export function sourceControllerKeys(cluster: Cluster): string[] {
  return controllersIn(cluster)
    .filter(({ controller }) => controller?.flux?.name === 'source-controller')
    .map(stallKey)
    .sort();
}

function onsetOf({ controller, history }: WorkloadFact): Onset | undefined {
  const seen = badSince(history?.transitions?.stalled);
  const at = controller?.flux?.unavailableSince;
  return at !== undefined && !seen?.exact ? { at, exact: true } : seen;
}

function stallCause({ namespace, name, controller, problem }: WorkloadFact, cluster: Cluster): [string, string] {
  if (controller?.deleted) return ['deleted', 'Install it again.'];
  if (controller?.desired === 0) return ['scaled to 0', 'Scale it back up.'];
  const pods = lookUp<PodFact>(cluster, by.failingPodsOf(`Deployment/${namespace}/${name}`));
  const [podProblem] = pods.flatMap((pod) => pod.problem ?? []).sort();
  const why = podProblem ?? problem?.message;
  return [why ? `no pod is Ready (${why})` : 'no pod is Ready', 'Read its events and logs.'];
}

/** Whether there may be objects of a kind that we cannot see. Saved files need not hold all that there are. */
function mayHaveUnseen(kind: FluxObjectFact['kind'], { watchStatus }: Cluster): boolean {
  return watchStatus.watches.some(
    (watch) => watch.isPartial ?? (watch.kind === kind && watch.state !== 'live' && watch.state !== 'absent'),
  );
}

function evaluateController(workload: WorkloadFact, { cluster }: Context): Answer<StallReason> {
  const { namespace, name, controller } = workload;
  if (!canRead(cluster.watchStatus, 'Deployment', namespace))
    return answerForMissing(cluster, 'Deployment', namespace, name);
  if (isRunning(workload)) return CLEAR;
  const kinds = kindsOf(workload);
  const running = controllersIn(cluster).filter(isRunning);
  const own = kinds.flatMap((kind) => [...factsOf(cluster, kind)]).filter((object) => reconciles(workload, object));
  const frozen = own.filter((object) => !running.some((other) => reconciles(other, object)));
  const onset = onsetOf(workload);
  const unneeded = controller?.deleted ? DELETED : EXCLUDED;
  if (frozen.length === 0) {
    const isReplaced = running.some((other) => other.controller?.flux?.name === controller?.flux?.name);
    if (!kinds.some((kind) => mayHaveUnseen(kind, cluster)) || isReplaced) return unneeded;
    // With nothing known to be frozen, only a controller that is meant to run is worth an alert.
    if (controller?.deleted) return UNKNOWN;
  }
  // Something that we cannot see has taken over.
  if (controller?.deleted && frozen.some(({ reportedAt = 0 }) => reportedAt > (onset?.at ?? Infinity) + SHUTDOWN))
    return DELETED;
  const [why, action] = stallCause(workload, cluster);
  const noun = kinds.length > 1 ? 'source' : (kinds[0] ?? '');
  return found({
    reason: 'GitOpsControllerStalled',
    subject: subjectOf(workload),
    routingLabels: {},
    onset,
    affected: frozen.length,
    objects: frozen,
    description: {
      memberKind: 'Flux object',
      what: `Flux's ${name} in ${namespace} has been down`,
      why: `: ${why}. The status of ${frozen.length > 0 ? count(frozen.length, noun) : `every ${noun}`} is frozen`,
      action: `${action} Until it runs, no change in Git arrives and Ready means nothing.`,
    },
  });
}

function stateOf({ namespace, controller }: WorkloadFact): string {
  return `${namespace} ${controller?.deleted ? 'deleted' : controller?.desired === 0 ? 'scaled down' : 'not Ready'}`;
}

/** Controllers of one install that are down in the same way are one message: that of the first to go down. */
function evaluateControllers(context: Context): Result<StallReason>[] {
  const { cluster, issueAt, now } = context;
  const answers = controllersIn(cluster).map((workload) => ({ workload, ...evaluateController(workload, context) }));
  const down = answers
    .filter((each) => each.answer === 'found')
    .map(({ workload, finding }) => {
      const key = stallKey(workload);
      return { key, workload, finding, since: issueAt(key)?.firstSeen ?? finding.onset?.at ?? now };
    })
    .sort((a, b) => a.since - b.since || (a.key < b.key ? -1 : 1));
  const grouped = [...groupBy(down, ({ workload }) => stateOf(workload)).values()].flatMap((group) =>
    group.map(({ key, finding }, index) => {
      if (index > 0) return { key, ...found({ ...finding, causeKeys: group.slice(0, 1).map((first) => first.key) }) };
      const others = group.slice(1);
      const names = group.map(({ workload }) => workload.name).join(', ');
      const description = {
        ...finding.description,
        what: `Flux's ${names} in ${finding.subject.namespace} ${others.length > 0 ? 'have' : 'has'} been down`,
        details: others.map((other) => `${other.workload.name}${other.finding.description.why}`),
      };
      const objects = group.flatMap((each) => each.finding.objects ?? []);
      return { key, ...found({ ...finding, description, objects }) };
    }),
  );
  const rest = answers.filter(({ answer }) => answer !== 'found');
  return [...grouped, ...rest.map(({ workload, ...answer }) => ({ key: stallKey(workload), ...answer }))];
}

function concernsControllers(fact: Fact, cluster: Cluster): boolean {
  if (fact.kind !== 'Pod') return isFluxObject(fact) || (isWorkload(fact) && fact.controller?.flux !== undefined);
  const deployment = factAt(cluster, 'Deployment', fact.namespace, fact.workload?.split('/')[1] ?? '');
  return deployment?.controller?.flux !== undefined;
}

/** A Flux controller that is down leaves every status as it was. Opting out does not apply, as with Argo CD's. */
export const fluxControllerRule: Rule<StallReason> = {
  name: 'flux-controller',
  reasons: { GitOpsControllerStalled: STALE_REASONS.GitOpsControllerStalled },
  order: 'rollup',
  targets: (fact, cluster) => (concernsControllers(fact, cluster) ? [[cluster.name, '']] : []),
  evaluate: (_target, context) => ({ results: evaluateControllers(context), otherwise: EXCLUDED }),
};
