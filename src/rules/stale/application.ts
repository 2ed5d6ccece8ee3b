import { installNamespaceOf, isOptedOut } from '../../argocd/install.ts';
import type { Staleness } from '../../argocd/staleness.ts';
import { comparisonError } from '../../kinds/application/signals.ts';
import { liveFactAt } from '../../model/cluster.ts';
import type { ApplicationFact } from '../../model/facts.ts';
import { issueKey, type Issue } from '../../model/issue.ts';
import {
  CLEAR,
  DELETED,
  EXCLUDED,
  found,
  UNKNOWN,
  type Answer,
  type Finding,
  type Result,
} from '../../model/result.ts';
import { about, answerForMissing, subjectOf, type Context } from '../rule.ts';
import type { StaleReason } from './reasons.ts';

function resultFor(
  app: ApplicationFact,
  finding: Omit<Finding<StaleReason>, 'subject' | 'routingLabels'>,
): Result<StaleReason> {
  return { key: issueKey('stale', subjectOf(app)), uid: app.uid, ...found({ ...about(app), ...finding }) };
}

export function staleApplication(app: ApplicationFact, causeKeys: string[], held: boolean): Result<StaleReason> {
  return resultFor(app, {
    reason: 'ComparisonStale',
    onset: { at: app.reconciledAt ?? 0, exact: true },
    causeKeys,
    held,
    description: {
      what: `${app.name} has not been compared with Git`,
      why: ', so its status cannot be trusted',
      action: "Refresh it, and search the application controller's logs for its name.",
    },
  });
}

/** An Application that Argo CD is not processing at all: it was told not to, or has never begun. */
export function idleApplication(app: ApplicationFact, installKey: string): Result<StaleReason> | undefined {
  if (app.paused) {
    const action = 'Remove the argocd.argoproj.io/skip-reconcile annotation, or delete the Application.';
    const description = {
      what: `${app.name} has been paused`,
      why: ', so Argo CD neither compares nor syncs it',
      action,
    };
    return resultFor(app, { reason: 'ReconcilePaused', description });
  }
  // With no creation time it is a manifest, not an object. With an error, that error is the cause.
  if (app.reconciledAt !== undefined || app.createdAt === undefined || comparisonError(app)) return undefined;
  return resultFor(app, {
    reason: 'NeverReconciled',
    onset: { at: app.createdAt, exact: true },
    causeKeys: [installKey],
    description: {
      what: `${app.name} has existed`,
      why: ', and Argo CD has never compared it',
      action: `Check that an Argo CD watches namespace ${app.namespace} (application.namespaces).`,
    },
  });
}

/** The answer for an Application that has a stale issue and is no longer found to be stale or idle. */
export function evaluateFormerlyStale(
  issue: Issue,
  stalenessIn: Map<string, Staleness | undefined>,
  context: Context,
): Answer<StaleReason> {
  const { cluster, now } = context;
  const { namespace, name } = issue.subject;
  const app = liveFactAt(cluster, 'Application', namespace, name);
  if (!app) return answerForMissing(cluster, 'Application', namespace, name);
  if (app.uid !== issue.uid) return DELETED;
  if (isOptedOut(app, cluster)) return EXCLUDED;
  if (issue.reason !== 'ComparisonStale') return CLEAR;
  const staleness = stalenessIn.get(installNamespaceOf(app, cluster));
  if (!staleness) return EXCLUDED;
  if (app.reconciledAt === undefined) return UNKNOWN;
  if (app.reconciledAt > issue.firstSeen) return CLEAR;
  // There was no new comparison. If the last one is now within the threshold, the threshold has been raised.
  return now - app.reconciledAt <= staleness.threshold ? EXCLUDED : UNKNOWN;
}
