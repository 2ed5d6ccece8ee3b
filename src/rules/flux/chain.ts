import { fluxClaimsOf } from '../../model/claims.ts';
import { factAt } from '../../model/cluster.ts';
import { isWorkloadKind } from '../../model/facts.ts';
import { isFlux, type FluxObjectFact } from '../../model/flux-facts.ts';
import { failureOf, fluxKey, fluxObjectAt } from '../../model/flux.ts';
import { wasRouted } from '../../model/issue.ts';
import { objectAt, subjectName } from '../../model/resource.ts';
import { rolloutKey } from '../rollout.ts';
import { subjectOf, type Context } from '../rule.ts';
import { sourceControllerKeys } from './controller.ts';
import { readinessKey } from './keys.ts';
import { isChecked, isFailing, isStuck } from './problem.ts';
import { circleOf, objectsAt, sourcesOf } from './relations.ts';

/** The issues that cover an object's own if they exist, and what to say of the objects that it waits for. */
type Chain = { causeKeys: string[]; held: boolean; details: string[] };

function hasUnhealthyWorkload(object: FluxObjectFact, { cluster }: Context): boolean {
  const workloads = isFlux(object) ? (object.workloads ?? []).map(objectAt) : [];
  return workloads.some(
    ({ kind, namespace, name }) => isWorkloadKind(kind) && factAt(cluster, kind, namespace, name)?.problem,
  );
}

/** The Flux object whose issue would tell of an unhealthy resource: itself, or the failing release of a workload. */
function accountingFor(resource: string, context: Context): string | undefined {
  const { cluster, issueAt } = context;
  const { kind, namespace, name } = objectAt(resource);
  const workload = isWorkloadKind(kind) ? factAt(cluster, kind, namespace, name) : undefined;
  const release = workload && fluxClaimsOf(workload).find((claim) => claim.kind === 'HelmRelease');
  const key = release ? fluxKey(release) : resource;
  const object = fluxObjectAt(cluster, key);
  if (!object) return undefined;
  const willTell = release ? isFailing(object, context) : isChecked(object, context);
  return willTell || issueAt(readinessKey(cluster.name, key)) ? key : undefined;
}

/** The keys of the objects whose trouble would account for all of this one's. */
function awaitedBy(object: FluxObjectFact, context: Context): string[] {
  const { cluster } = context;
  const failure = failureOf(object);
  // While a health check runs, Flux does not say what it is waiting for.
  if (!failure) {
    const isChecking = object.progress?.type === 'Unknown' && !hasUnhealthyWorkload(object, context);
    return isChecking ? (object.healthChecks ?? []) : [];
  }
  const { on, objects = [] } = failure.wait ?? {};
  // A chart is looked up in its repository's index, so a stale index fails it in many wordings.
  if (on === 'source' || object.kind === 'HelmChart')
    return [...new Set([...(object.sources ?? []), ...sourcesOf(object, cluster).map(fluxKey)])];
  if (on !== 'health') return objects;
  const accounted = objects.flatMap((key) => accountingFor(key, context) ?? []);
  return accounted.length === objects.length ? accounted : [];
}

/** The issues of the Rollouts that a health check failed on, if it failed on nothing but aborted ones. */
function abortedRolloutKeys(object: FluxObjectFact, { cluster }: Context): string[] {
  const { on, objects = [] } = failureOf(object)?.wait ?? {};
  const rollouts = objects.map(objectAt).flatMap(({ kind, namespace, name }) => {
    const rollout = kind === 'Rollout' ? factAt(cluster, kind, namespace, name) : undefined;
    return rollout?.problem?.type === 'RolloutAborted' ? rollout : [];
  });
  return on === 'health' && rollouts.length === objects.length ? rollouts.map(subjectOf).map(rolloutKey) : [];
}

export function chainOf(object: FluxObjectFact, context: Context): Chain {
  const { cluster, issueAt } = context;
  const keyOf = (awaited: string): string => readinessKey(cluster.name, awaited);
  const failure = failureOf(object);
  // A suspended object's issue never opens, so it covers only if it was sent before.
  const mayCover = (key: string): boolean => {
    const issue = issueAt(keyOf(key));
    return (
      key !== fluxKey(object) && (!fluxObjectAt(cluster, key)?.paused || (issue !== undefined && wasRouted(issue)))
    );
  };
  const awaited = awaitedBy(object, context).filter(mayCover);
  const suspended = objectsAt(cluster, failure?.wait?.objects).filter(({ paused }) => paused);
  const circle = circleOf(object, cluster);
  return {
    causeKeys: [
      ...awaited.map(keyOf),
      ...abortedRolloutKeys(object, context),
      ...(failure?.wait?.on === 'source' ? sourceControllerKeys(cluster) : []),
    ],
    // Objects are evaluated in any order, and this one must not be sent before its cause has an issue.
    held: objectsAt(cluster, awaited).some(
      (each) => (isFailing(each, context) || isStuck(each, context)) && !issueAt(keyOf(fluxKey(each))),
    ),
    details: [
      ...suspended.map((each) => `${subjectName(each)} is suspended`),
      ...(circle.length > 0
        ? [`They wait for each other in a circle: ${[object, ...circle, object].map(({ name }) => name).join(' → ')}`]
        : []),
    ],
  };
}
