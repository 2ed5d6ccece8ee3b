import { installNamespaces } from '../../argocd/install.ts';
import { whyItFailed } from '../../lib/failure.ts';
import { by, factAt, factsOf, lookUp, type Cache, type Cluster } from '../../model/cluster.ts';
import { isWorkload, refOf, type ApplicationFact, type Fact } from '../../model/facts.ts';
import { issueKey, noteAbout, type Category, type NotChecked } from '../../model/issue.ts';
import { UNKNOWN, type Answer, type Evaluation } from '../../model/result.ts';
import { unfinishedIn } from '../application-set.ts';
import { applicationTarget, evaluateObject } from '../object-rule.ts';
import { NO_STATUS, subjectOf, type Context, type Rule } from '../rule.ts';
import { withSameErrorKeys } from '../same-error/keys.ts';
import { staleCauseOf, unlessFrozen } from '../stale/frozen.ts';
import { COMPARISON_REASONS, evaluateComparison } from './comparison.ts';
import { DRIFT_REASONS, evaluateDrift } from './drift.ts';
import { evaluateHealth, HEALTH_REASONS, healthTransitions } from './health.ts';
import { evaluateSync, SYNC_REASONS } from './sync.ts';
import { explainedBy, listersOf } from './unhealthy.ts';

const REASONS = { ...DRIFT_REASONS, ...COMPARISON_REASONS, ...SYNC_REASONS, ...HEALTH_REASONS };

type ApplicationReason = keyof typeof REASONS;

const CATEGORY_CHECKS: [Category, (app: ApplicationFact, context: Context) => Answer<ApplicationReason>][] = [
  ['comparison', evaluateComparison],
  ['sync', evaluateSync],
  ['drift', evaluateDrift],
  ['health', evaluateHealth],
];

function evaluateApplication(app: ApplicationFact, context: Context): Evaluation<ApplicationReason> {
  const frozenBy = staleCauseOf(app, context);
  let failures: NotChecked[] | undefined;
  const results = CATEGORY_CHECKS.map(([category, check]) => {
    let answer: Answer<ApplicationReason> = UNKNOWN;
    try {
      answer = check(app, context);
    } catch (error) {
      // A broken sync window must not hide that the Application is Degraded.
      (failures ??= []).push(noteAbout(app, `its ${category} is unknown: ${whyItFailed(error)}`));
    }
    return withSameErrorKeys<ApplicationReason>(
      {
        key: issueKey(category, subjectOf(app)),
        uid: app.uid,
        transitions:
          category === 'health' ? healthTransitions(app, answer, context) : app.history?.transitions?.[category],
        ...unlessFrozen(answer, frozenBy),
      },
      context,
    );
  });
  if (app.sync !== 'Unknown' || app.health || app.conditions || app.createdAt !== undefined)
    return { results, failures };
  return { results, failures, notChecked: [{ what: `Application ${refOf(app)}`, why: NO_STATUS }] };
}

function affectedApplications(fact: Fact, cluster: Cluster, cache: Cache): Fact[] {
  const listers = (): Fact[] =>
    listersOf(fact, cluster, cache).filter(({ sync, health }) => sync !== 'Synced' || health !== 'Healthy');
  if (fact.kind === 'Application') return [fact, ...listers()];
  if (isWorkload(fact)) return listers();
  if (fact.kind === 'ApplicationSet') {
    const unfinished = unfinishedIn(fact).flatMap((name) => factAt(cluster, 'Application', fact.namespace, name) ?? []);
    return [...unfinished, ...listers()];
  }
  if (fact.kind === 'Pod') return explainedBy(fact, cluster, cache);
  if (fact.kind !== 'AppProject') return [];
  const globals = factAt(cluster, 'ConfigMap', fact.namespace, 'argocd-cm')?.globalProjects;
  const isGlobal = globals?.some(({ name }) => name === fact.name);
  return isGlobal ? [...factsOf(cluster, 'Application')] : lookUp(cluster, by.project(fact.name));
}

export const applicationRule: Rule<ApplicationReason> = {
  name: 'application',
  reasons: REASONS,
  targets: (fact, cluster, cache) => affectedApplications(fact, cluster, cache).map((app) => [app.cluster, refOf(app)]),
  // A parent with thousands of children reads only their health.
  targetsOfChange: (before, after) =>
    before.kind === 'Application' && after.kind === 'Application' && before.health === after.health
      ? [[after.cluster, refOf(after)]]
      : undefined,
  ownTarget: applicationTarget,
  sharedInputs(cluster) {
    const optedOut = lookUp(cluster, by.optedOutNamespace).map(({ name }) => name);
    const configs = [...factsOf(cluster, 'ConfigMap')];
    return [{ summary: JSON.stringify([[...installNamespaces(cluster)].sort(), optedOut.sort(), configs]) }];
  },
  evaluate: (ref, context) => evaluateObject('Application', ref, context, evaluateApplication),
};
