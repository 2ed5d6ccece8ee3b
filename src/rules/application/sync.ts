import { explained } from '../../argocd/error-text.ts';
import {
  currentRefusal,
  hasFailedOperation,
  isRunning,
  syncError,
  syncFailure,
  syncReading,
} from '../../kinds/application/signals.ts';
import { count } from '../../lib/text.ts';
import { HOUR, MINUTE } from '../../lib/time.ts';
import type { ApplicationFact } from '../../model/facts.ts';
import { issueKey } from '../../model/issue.ts';
import { objectAt } from '../../model/resource.ts';
import { CLEAR, found, UNKNOWN, type Answer } from '../../model/result.ts';
import { configuredFor } from '../overrides.ts';
import { about, subjectOf, type Context, type Reasons } from '../rule.ts';
import { clustersOfChildren } from './children.ts';
import { admissionDenied } from './denial.ts';
import { healthCauses } from './unhealthy.ts';

export const SYNC_REASONS = {
  AdmissionDenied: {
    category: 'sync',
    for: 2 * MINUTE,
    severity: 'critical',
    when: 'A policy refused a resource, in a sync, its retries or the server-side diff. It outlasts a false `Synced`',
    action: 'Fix the manifest or get an exception, then sync',
  },
  OperationFailed: {
    category: 'sync',
    for: 2 * MINUTE,
    severity: 'critical',
    when: 'The last sync failed and it is not Synced, or a hook of the current revision failed. Dry runs do not count',
    action: 'Fix the cause and sync: auto-sync does not retry a failed revision',
  },
  OperationStuck: {
    category: 'sync',
    for: HOUR,
    severity: 'warning',
    when: 'A sync is still running or retrying',
    action: 'Fix what it waits for, or terminate it',
  },
  DeletionStuck: {
    category: 'sync',
    for: 30 * MINUTE,
    severity: 'warning',
    when: 'An Application or a Flux object is still terminating',
    action: 'Find the resource that holds the finalizer',
  },
} satisfies Reasons;

type SyncReason = keyof typeof SYNC_REASONS;

function failedOperation(app: ApplicationFact): Answer<SyncReason> {
  const operation = hasFailedOperation(app) ? app.operation : undefined;
  const { why, details } = explained(operation?.message ?? syncError(app)?.message);
  return found({
    ...about(app),
    reason: 'OperationFailed',
    signatures: syncFailure(app)?.signatures,
    description: {
      what: `${app.name} has been failing to sync`,
      why: operation?.failedHook ? ` (${operation.failedHook})${why}` : why,
      action: `Fix the cause, then sync again${app.automated ? ': auto-sync does not retry a revision that has failed' : ''}.`,
      resource: operation?.failedHook,
      details: [
        ...(operation?.failedHook ? [`${operation.failedHook} failed`] : []),
        ...(operation?.failedResources ? [`Failed to sync: ${operation.failedResources}`] : []),
        ...details,
      ],
    },
    // While nothing can be compared, no one can tell whether the failure still matters.
    causeKeys: app.sync === 'Unknown' ? [issueKey('comparison', subjectOf(app))] : [],
  });
}

function actionOnRunning(message: string | undefined, retries: number | undefined): string {
  if (message?.includes('blocked by sync window')) return 'Wait for the window to open, or terminate the operation.';
  if (retries) return 'Fix the cause in the error. If that takes a commit, terminate the operation too.';
  return 'See which resource or hook the sync is waiting for. Fix that, or terminate the operation.';
}

/** The issues of what a sync wave waits for: a child Application, or the Application's own resources once they fail. */
function awaitedKeys(app: ApplicationFact, context: Context): string[] {
  const name = /argoproj\.io\/Application\/(\S+)/.exec(app.operation?.message ?? '')?.[1];
  const child = app.children?.map(objectAt).find((each) => each.kind === 'Application' && each.name === name);
  const ofChild = clustersOfChildren(app, context).flatMap(({ name: cluster }) =>
    child ? ['sync', 'health'].map((category) => issueKey(category, { ...child, cluster })) : [],
  );
  return [...ofChild, ...(app.health === 'Degraded' ? [issueKey('health', subjectOf(app))] : [])];
}

function runningOperation(app: ApplicationFact, context: Context): Answer<SyncReason> {
  const { issueAt, now } = context;
  const { startedAt, message, retries } = app.operation ?? {};
  const stuckAt =
    (startedAt ?? now) + (configuredFor('OperationStuck', app, context).for ?? SYNC_REASONS.OperationStuck.for);
  const issue = issueAt(issueKey('sync', subjectOf(app)));
  // A retry is neither a recovery nor a new fault, so the issue stays as it is until the retry ends or gets stuck.
  if (issue?.state === 'open' && issue.reason !== 'OperationStuck' && now < stuckAt) {
    return { answer: 'unknown', reviewAt: stuckAt };
  }
  const { why, details } = explained(message);
  const waitsForHealth = !retries && (message?.startsWith('waiting for healthy state') ?? false);
  return found({
    ...about(app),
    reason: 'OperationStuck',
    signatures: syncFailure(app)?.signatures,
    timerFrom: startedAt,
    description: {
      what: `${app.name} has been ${retries ? 'retrying a sync' : 'syncing'}`,
      why,
      action: actionOnRunning(message, retries),
      details: [
        ...(retries ? [`${count(retries, 'attempt')} failed so far`] : []),
        ...details,
        ...(waitsForHealth ? healthCauses(app, context).lines.slice(0, 3) : []),
      ],
    },
    causeKeys: waitsForHealth ? awaitedKeys(app, context) : [],
  });
}

function stuckDeletion(app: ApplicationFact): Answer<SyncReason> {
  return found({
    ...about(app),
    reason: 'DeletionStuck',
    timerFrom: app.deletingSince,
    description: {
      what: `${app.name} has been terminating`,
      why: app.finalizers ? `, held by ${app.finalizers.join(', ')}` : '',
      action: 'Find the resource that will not go. Remove the finalizer only if what is left may stay.',
    },
    causeKeys: [issueKey('comparison', subjectOf(app))],
  });
}

export function evaluateSync(app: ApplicationFact, context: Context): Answer<SyncReason> {
  const refusal = currentRefusal(app);
  if (refusal) return admissionDenied(app, refusal);
  const { signal } = syncReading(app);
  if (signal === 'bad') return failedOperation(app);
  if (signal !== 'busy') return signal === 'clear' ? CLEAR : UNKNOWN;
  return isRunning(app) && !app.operation?.dryRun ? runningOperation(app, context) : stuckDeletion(app);
}

/** An Application that cannot be compared or synced drifts as a result, so those issues cover its drift. */
export function failureKeys(app: ApplicationFact): string[] {
  return [issueKey('comparison', subjectOf(app)), issueKey('sync', subjectOf(app))];
}
