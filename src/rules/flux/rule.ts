import { explained } from '../../argocd/error-text.ts';
import { by, lookUp, type Cluster } from '../../model/cluster.ts';
import { isWorkload, type Fact, type WorkloadFact } from '../../model/facts.ts';
import { isFlux, isFluxObject, type FluxFact, type FluxObjectFact } from '../../model/flux-facts.ts';
import { failureOf, fluxKey } from '../../model/flux.ts';
import { issueKey } from '../../model/issue.ts';
import { subjectName } from '../../model/resource.ts';
import {
  CLEAR,
  EXCLUDED,
  found,
  REPLACED,
  UNKNOWN,
  type Answer,
  type Evaluation,
  type Result,
} from '../../model/result.ts';
import { badSince } from '../../model/transitions.ts';
import { canRead } from '../../model/watch.ts';
import { evaluateObject, objectTarget, splitTarget, targetOf } from '../object-rule.ts';
import { isEnabledFor } from '../overrides.ts';
import { subjectOf, type Context, type Rule, type Target } from '../rule.ts';
import { withSameErrorKeys } from '../same-error/keys.ts';
import { unlessFrozen } from '../stale/frozen.ts';
import { aboutFlux } from './about.ts';
import { objectsAffectedBy, stalledControllerOf } from './controller.ts';
import { readinessKey } from './keys.ts';
import { isFailing, stuckAt } from './problem.ts';
import { evaluateReadiness } from './readiness.ts';
import { FLUX_REASONS, type FluxReason } from './reasons.ts';
import { circleOf, dependantsOf, sourcesOf, usersOf, waitersFor } from './relations.ts';

function evaluateSuspension(object: FluxObjectFact, { cluster }: Context): Answer<FluxReason> {
  if (!object.paused) return CLEAR;
  return found({
    reason: 'ReconcilePaused',
    ...aboutFlux(object, cluster),
    description: {
      what: `${subjectName(object)} has been suspended`,
      why: `, so Flux ${isFlux(object) ? 'neither applies nor checks it' : 'fetches nothing new from it'}`,
      action: 'Run "flux resume" on it, or delete it.',
    },
  });
}

/** Ready keeps its last value while a finalizer holds the object. */
function evaluateDeletion(object: FluxObjectFact, { cluster }: Context): Answer<FluxReason> {
  if (object.deletingSince === undefined) return CLEAR;
  return found({
    reason: 'DeletionStuck',
    ...aboutFlux(object, cluster),
    onset: { at: object.deletingSince, exact: true },
    causeKeys: [readinessKey(cluster.name, fluxKey(object))],
    description: {
      what: `${subjectName(object)} has been terminating`,
      action: "Read its controller's logs. Remove the finalizer only if what is left may stay.",
    },
  });
}

/** A failing source keeps its last artifact. This issue is covered by the source's, and leads it to the user's team. */
function evaluateStaleness(object: FluxFact, context: Context): Answer<FluxReason> {
  const { cluster } = context;
  if (object.paused) return EXCLUDED;
  if (failureOf(object)) return REPLACED;
  const sources = sourcesOf(object, cluster);
  const source = sources.findLast((each) => isFailing(each, context));
  if (!source) {
    if (!sources.every(({ kind, namespace }) => canRead(cluster.watchStatus, kind, namespace))) return UNKNOWN;
    return sources.length > 0 && !sources.some(failureOf) ? CLEAR : EXCLUDED;
  }
  return found({
    reason: 'FluxReadyStale',
    ...aboutFlux(object, cluster),
    onset: badSince(source.history?.transitions?.sync),
    causeKeys: [readinessKey(cluster.name, fluxKey(source))],
    description: {
      what: `Ready on ${subjectName(object)} has been stale`,
      why: `: ${subjectName(source)} is failing, so Flux applies only what it fetched before`,
      action: 'Fix the source.',
    },
  });
}

function evaluateDrift(release: FluxFact, { cluster }: Context): Answer<FluxReason> {
  const { drift } = release;
  if (!drift) return EXCLUDED;
  if (drift.state !== 'drifted') return drift.state === 'none' && !release.paused ? CLEAR : UNKNOWN;
  return found({
    reason: 'HelmReleaseDrifted',
    ...aboutFlux(release, cluster),
    causeKeys: [readinessKey(cluster.name, fluxKey(release))],
    description: {
      what: `${subjectName(release)} has drifted`,
      ...explained(drift.message),
      action: drift.isCorrected
        ? 'Flux has not managed to undo it. Find what changes these resources, or add the fields to driftDetection.ignore.'
        : 'Put the change in Git, or set driftDetection.mode to "enabled" so that Flux undoes it.',
    },
  });
}

function evaluateFlux(object: FluxObjectFact, context: Context): Evaluation<FluxReason> {
  const { now } = context;
  const subject = subjectOf(object);
  const pauseKey = issueKey('stale', subject);
  const stalledBy = stalledControllerOf(object, context);
  const frozenBy = object.paused && isEnabledFor('ReconcilePaused', object, context) ? pauseKey : stalledBy;
  const readiness = evaluateReadiness(object, context);
  const { key, transitions } = readiness;
  const results: Result<FluxReason>[] = [
    { key: pauseKey, ...evaluateSuspension(object, context) },
    withSameErrorKeys({ key, transitions, ...unlessFrozen(readiness, frozenBy) }, context),
    { key: `${key}/deletion`, ...unlessFrozen(evaluateDeletion(object, context), stalledBy) },
  ];
  if (isFlux(object)) results.push({ key: `${pauseKey}/source`, ...evaluateStaleness(object, context) });
  if (object.kind === 'HelmRelease') {
    results.push({
      key: issueKey('drift', subject),
      transitions: object.history?.transitions?.drift,
      ...unlessFrozen(evaluateDrift(object, context), frozenBy),
    });
  }
  const dueAt = stuckAt(object, context) ?? now;
  return {
    results: results.map((result) => ({ ...result, uid: object.uid })),
    evaluateAt: dueAt > now ? dueAt : undefined,
  };
}

function affectedObjects(fact: Fact, cluster: Cluster): FluxObjectFact[] {
  if (isFluxObject(fact)) {
    const related = [dependantsOf, usersOf, sourcesOf, circleOf].flatMap((relation) => relation(fact, cluster));
    const claimants = fact.kind === 'HelmRelease' ? lookUp<WorkloadFact>(cluster, by.claiming(fact.kind, fact)) : [];
    const workloads = claimants.filter((workload) => workload.cluster === cluster.name);
    return [fact, ...related, ...waitersFor(workloads, cluster)];
  }
  if (!isWorkload(fact)) return [];
  if (fact.controller?.flux) return objectsAffectedBy(fact, cluster);
  // An unhealthy workload uncovers a Kustomization whose health check is still running.
  const checking = fact.problem ? lookUp<FluxObjectFact>(cluster, by.progressing('Kustomization')) : [];
  return [...checking, ...waitersFor([fact], cluster)];
}

/** All that a source's issue says of one of its users. */
function usageOf(user: FluxFact): string {
  return JSON.stringify([user.sources, user.paused, failureOf(user)?.wait, failureOf(user) !== undefined]);
}

/** Each user changes twice an interval, and a source may have thousands, so a routine change leaves it alone. */
function targetsOfChange(before: Fact, after: Fact, cluster: Cluster): Target[] | undefined {
  if (!isFlux(before) || !isFlux(after) || usageOf(before) !== usageOf(after)) return undefined;
  return affectedObjects(after, cluster).filter(isFlux).map(targetOf);
}

export const fluxRule: Rule<FluxReason> = {
  name: 'flux',
  reasons: FLUX_REASONS,
  targets: (fact, cluster) => affectedObjects(fact, cluster).map(targetOf),
  targetsOfChange,
  ownTarget: objectTarget,
  evaluate(target, context) {
    const [kind, ref] = splitTarget<FluxObjectFact['kind']>(target);
    return evaluateObject<FluxObjectFact['kind'], FluxReason>(kind, ref, context, evaluateFlux);
  },
};
