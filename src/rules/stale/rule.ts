import {
  installIn,
  installNamespaceOf,
  installNamespaces,
  withoutOptedOut,
  type Install,
} from '../../argocd/install.ts';
import { stalenessOf, type Staleness } from '../../argocd/staleness.ts';
import { groupBy } from '../../lib/multimap.ts';
import { count, someOf } from '../../lib/text.ts';
import { MINUTE } from '../../lib/time.ts';
import { factsOf, isUnreadable } from '../../model/cluster.ts';
import { destinationName } from '../../model/destination.ts';
import type { ApplicationFact } from '../../model/facts.ts';
import { issueKey, noteAbout, type Issue, type NotChecked } from '../../model/issue.ts';
import {
  CLEAR,
  DELETED,
  EXCLUDED,
  found,
  UNKNOWN,
  type Answer,
  type Evaluation,
  type Result,
} from '../../model/result.ts';
import { canRead } from '../../model/watch.ts';
import { outageKey } from '../outage/keys.ts';
import { isEnabledFor } from '../overrides.ts';
import { nextTick, type Context, type Rule } from '../rule.ts';
import { evaluateFormerlyStale, idleApplication, staleApplication } from './application.ts';
import { evaluateReplicas, evaluateStall } from './controller.ts';
import { STALE_REASONS, type StaleReason } from './reasons.ts';
import {
  countAges,
  destinationSubject,
  installKey,
  installSubject,
  quorumOf,
  recovering,
  rollupOnset,
  type AgeCounts,
} from './rollup.ts';

/** No event says that a comparison has grown old, so staleness is evaluated periodically. */
const EVALUATE_EVERY = 2000;
/** A larger fleet is evaluated less often, so that this takes the same small share of a core. */
const APPLICATIONS_PER_STEP = 5000;

/** Clocks differ by less than this. */
const CLOCK_SKEW = 10 * MINUTE;
const AHEAD = 'its reconciledAt is in the future, so it cannot be told to be stale; check the clocks';

function staleNames({ stale }: AgeCounts): string[] {
  return [`Stale: ${someOf(stale.map(({ name }) => name).sort(), 8)}`];
}

function isEnabledOn(install: Install, reason: StaleReason, context: Context): boolean {
  const subject = installSubject(context.cluster.name, install.namespace);
  return isEnabledFor(reason, { subject, routingLabels: {} }, context);
}

function evaluateFleet(
  install: Install,
  fleet: AgeCounts,
  staleness: Staleness,
  context: Context,
): Answer<StaleReason> {
  const quorum = quorumOf(fleet, 'install');
  if (fleet.stale.length < quorum || !isEnabledOn(install, 'GitOpsComparisonsStale', context))
    return recovering(fleet, staleness);
  return found({
    reason: 'GitOpsComparisonsStale',
    subject: installSubject(context.cluster.name, install.namespace),
    routingLabels: {},
    onset: rollupOnset(fleet, quorum),
    affected: fleet.stale.length,
    objects: fleet.stale,
    description: {
      what: `Argo CD in ${install.namespace} has not compared ${fleet.stale.length} of ${count(fleet.eligible, 'Application')} with Git`,
      why: ', so their status cannot be trusted',
      action: "Read the application controller's logs, and restart it if it is idle.",
      details: staleNames(fleet),
    },
  });
}

/** The issue that a stalled controller and stale comparisons share. */
function evaluateInstall(
  install: Install,
  apps: ApplicationFact[],
  byAge: Answer<StaleReason>,
  context: Context,
): Answer<StaleReason> {
  const stall = evaluateStall(install, apps, context);
  if (stall.answer === 'found' && isEnabledFor(stall.finding.reason, stall.finding, context)) return stall;
  const issue = context.issueAt(installKey(context.cluster.name, install.namespace));
  if (issue?.reason !== 'GitOpsControllerStalled') return byAge;
  if (!isEnabledFor(issue.reason, issue, context)) return byAge.answer === 'found' ? byAge : EXCLUDED;
  // If we cannot read the controller's workload, only a fresh comparison shows that it is back.
  const isBack = stall.answer === 'clear' || apps.some((app) => (app.reconciledAt ?? 0) > issue.dueAt);
  if (!isBack) return UNKNOWN;
  return byAge.answer === 'gone' ? CLEAR : byAge;
}

function staleDestination(
  install: Install,
  destination: string,
  group: AgeCounts,
  context: Context,
): Answer<StaleReason> {
  return found({
    reason: 'DestinationStale',
    subject: destinationSubject(context.cluster.name, install.namespace, destination),
    routingLabels: { destination },
    onset: rollupOnset(group, quorumOf(group, 'destination')),
    affected: group.stale.length,
    objects: group.stale,
    causeKeys: [
      installKey(context.cluster.name, install.namespace),
      outageKey(context.cluster.name, { kind: 'Destination', name: destination }),
    ],
    description: {
      what: `Argo CD has not compared ${group.stale.length} of ${count(group.eligible, 'Application')} on ${destination} with Git`,
      why: ', so their status cannot be trusted',
      action: 'Find the controller shard that owns this cluster, read its logs, and restart it if it is idle.',
      details: staleNames(group),
    },
  });
}

function evaluateAges(
  install: Install,
  apps: ApplicationFact[],
  staleness: Staleness,
  context: Context,
): Result<StaleReason>[] {
  const { cluster, issueAt } = context;
  const fleetKey = installKey(cluster.name, install.namespace);
  const fleet = countAges(apps, staleness, context);
  const byAge = evaluateFleet(install, fleet, staleness, context);
  const results: Result<StaleReason>[] = [{ key: fleetKey, ...evaluateInstall(install, apps, byAge, context) }];
  if (fleet.stale.length === 0) return results;

  // When a controller freezes, its Applications go stale over minutes. Narrower issues wait while a wider rollup forms.
  const fleetForming =
    isEnabledOn(install, 'GitOpsComparisonsStale', context) && fleet.ageing >= quorumOf(fleet, 'install');
  const isFleetRollup = fleetForming || results[0]?.answer === 'found' || issueAt(fleetKey) !== undefined;
  for (const [destination, members] of groupBy(apps, (app) => destinationName(app.destination))) {
    const subject = destinationSubject(cluster.name, install.namespace, destination);
    const key = issueKey('stale', subject);
    const group = countAges(members, staleness, context);
    const isOn = isEnabledFor('DestinationStale', { subject, routingLabels: { destination } }, context);
    const quorum = isOn ? quorumOf(group, 'destination') : Infinity;
    const isRollup = group.stale.length >= quorum && (!isFleetRollup || issueAt(key) !== undefined);
    results.push({
      key,
      ...(isRollup ? staleDestination(install, destination, group, context) : recovering(group, staleness)),
    });
    const waits = byAge.answer !== 'found' && !isRollup && (fleetForming || group.ageing >= quorum);
    for (const app of group.stale)
      results.push(
        staleApplication(
          app,
          [fleetKey, key, outageKey(cluster.name, { kind: 'Destination', name: destination })],
          waits,
        ),
      );
  }
  return results;
}

/** The answer for an existing issue that this evaluation gave no result for. */
function evaluateLeftover(
  issue: Issue,
  stalenessIn: Map<string, Staleness | undefined>,
  context: Context,
): Answer<StaleReason> {
  const { kind, namespace } = issue.subject;
  if (kind === 'Application') return evaluateFormerlyStale(issue, stalenessIn, context);
  if (!stalenessIn.has(namespace)) return DELETED;
  if (issue.reason === 'ControllerDegraded') return UNKNOWN;
  return stalenessIn.get(namespace) ? CLEAR : EXCLUDED;
}

function evaluateStaleness(_target: string, context: Context): Evaluation<StaleReason> {
  const { cluster, settings, now } = context;
  // The last fact of an unreadable Application grows old through no fault of Argo CD.
  const all = [...factsOf(cluster, 'Application')].filter((app) => !isUnreadable(cluster, app));
  const apps = all.filter((app) => canRead(cluster.watchStatus, 'Application', app.namespace));
  const fleets = groupBy(withoutOptedOut(apps, cluster), (app) => installNamespaceOf(app, cluster));
  const results: Result<StaleReason>[] = [];
  const notChecked: NotChecked[] = [];
  const stalenessIn = new Map<string, Staleness | undefined>();
  for (const namespace of new Set([...installNamespaces(cluster), ...fleets.keys()])) {
    const install = installIn(cluster, namespace);
    const fleet = fleets.get(namespace) ?? [];
    const staleness = stalenessOf(install, settings.staleAfter);
    stalenessIn.set(namespace, staleness);
    results.push(evaluateReplicas(install, context));
    const key = installKey(cluster.name, namespace);
    for (const app of fleet) {
      const idle = idleApplication(app, key);
      if (idle) results.push(idle);
      if ((app.reconciledAt ?? 0) > now + CLOCK_SKEW) notChecked.push(noteAbout(app, AHEAD));
    }
    if (staleness) {
      for (const result of evaluateAges(install, fleet, staleness, context)) results.push(result);
    } else {
      results.push({ key, ...evaluateInstall(install, fleet, EXCLUDED, context) });
      notChecked.push({
        what: `Staleness of Argo CD in ${cluster.name}/${namespace}`,
        why: 'timeout.reconciliation is 0, so an old comparison proves nothing',
      });
    }
  }

  const evaluated = new Set(results.map(({ key }) => key));
  for (const issue of context.issuesInScope()) {
    if (!evaluated.has(issue.key)) results.push({ key: issue.key, ...evaluateLeftover(issue, stalenessIn, context) });
  }
  // The Applications that we can no longer read may be the stale ones, so a partial count ends no rollup.
  const isPartial = apps.length < all.length;
  return {
    results: isPartial ? results.filter(({ answer }) => answer === 'found') : results,
    notChecked,
    evaluateAt: nextTick(now, EVALUATE_EVERY * (1 + Math.floor(all.length / APPLICATIONS_PER_STEP))),
  };
}

export const staleRule: Rule<StaleReason> = {
  name: 'stale',
  reasons: STALE_REASONS,
  order: 'rollup',
  fixedTargets: [''],
  targets: (fact) =>
    fact.kind === 'ConfigMap' || ('controller' in fact && fact.controller) ? [[fact.cluster, '']] : [],
  evaluate: evaluateStaleness,
};
