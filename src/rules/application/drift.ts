import { projectOf } from '../../argocd/install.ts';
import { windowStateOf } from '../../argocd/sync-window.ts';
import { isArgo } from '../../diff/managers.ts';
import { loopsUntil } from '../../kinds/application/self-heal.ts';
import { isRunning } from '../../kinds/application/signals.ts';
import { count } from '../../lib/text.ts';
import { formatAge, HOUR, MINUTE } from '../../lib/time.ts';
import { liveFactAt } from '../../model/cluster.ts';
import type { ChangedField, Evidence } from '../../model/evidence.ts';
import type { ApplicationFact, SyncWindow } from '../../model/facts.ts';
import { issueKey } from '../../model/issue.ts';
import { CLEAR, found, UNKNOWN, type Answer } from '../../model/result.ts';
import { badSince } from '../../model/transitions.ts';
import { progressiveSyncKey, unfinishedIn } from '../application-set.ts';
import { configuredFor } from '../overrides.ts';
import { about, subjectOf, type Context, type Reasons } from '../rule.ts';
import { evidenceFor, isDeployed } from './evidence.ts';
import { evidenceLines } from './evidence-lines.ts';
import { HEALTH_REASONS } from './health.ts';
import { deletedResources, mayHaveLostResources } from './missing.ts';
import { failureKeys } from './sync.ts';

export const DRIFT_REASONS = {
  StuckDriftLoop: {
    category: 'drift',
    for: 0,
    severity: 'critical',
    when: 'Self-heal ran 4 times in 30 minutes, and it is out of sync again',
    action: 'Stop whatever undoes the heal, or ignore that field',
  },
  OutOfSyncManual: {
    category: 'drift',
    for: 24 * HOUR,
    severity: 'warning',
    when: 'Auto-sync is off',
    action: 'Review the diff, then sync or commit',
  },
  SyncWindowClosed: {
    category: 'drift',
    for: 24 * HOUR,
    severity: 'warning',
    when: "A project's sync window blocks auto-sync. The next reason's timer starts when it opens",
    action: 'Wait for the window, or sync by hand',
  },
  PrunePending: {
    category: 'drift',
    for: 24 * HOUR,
    severity: 'warning',
    when: 'Only pruning is left, and auto-prune is off',
    action: 'Sync with prune, or put the resources back in Git',
  },
  SelfHealOff: {
    category: 'drift',
    for: HOUR,
    severity: 'warning',
    when: 'It changed after this revision was synced, and self-heal is off',
    action: 'Sync to undo the change, or commit it',
  },
  OutOfSync: {
    category: 'drift',
    for: 15 * MINUTE,
    severity: 'warning',
    when: 'Any other drift',
    action: 'Read the diff and the last sync result',
  },
} satisfies Reasons;

type DriftReason = keyof typeof DRIFT_REASONS;

type Cause = [reason: DriftReason, why: string, action: string];

function windowCause({ project }: ApplicationFact, { kind, schedule, duration, timeZone }: SyncWindow): Cause {
  const window = `${kind} window "${schedule}" for ${formatAge(duration)}, ${timeZone}`;
  return [
    'SyncWindowClosed',
    `, and a sync window of project ${project} blocks auto-sync (${window})`,
    'Wait for the window, or sync by hand if the window allows that.',
  ];
}

function causeOf(app: ApplicationFact, blockedBy: SyncWindow | undefined, now: number): Cause {
  const { automated, drifted } = app;
  if (now < loopsUntil(app.history?.heals)) {
    return [
      'StuckDriftLoop',
      ', and something undoes every self-heal',
      'Find the controller or person that keeps changing it. Stop that, or ignore the field in the Application.',
    ];
  }
  if (!automated)
    return ['OutOfSyncManual', ', and auto-sync is off', 'Review the diff, then sync or commit the change.'];
  if (blockedBy) return windowCause(app, blockedBy);
  if (!automated.prune && drifted && drifted.toPrune === drifted.total) {
    return [
      'PrunePending',
      `: ${count(drifted.total, 'resource')} left Git, and auto-prune is off`,
      'Sync with prune to delete what is left, or put it back in Git.',
    ];
  }
  if (!automated.selfHeal && isDeployed(app)) {
    return [
      'SelfHealOff',
      ': it changed after this revision was synced, and self-heal is off',
      'Sync to undo the change, or commit it to Git.',
    ];
  }
  return [
    'OutOfSync',
    ', although auto-sync is on',
    'Open the diff and the last sync result to see why auto-sync has not fixed it.',
  ];
}

/** A sync that is still running explains the drift that it set out to fix, but not an edit made since. */
function isEditedDuringSync(app: ApplicationFact, { resources }: Evidence): boolean {
  const { startedAt = Infinity, retries } = app.operation ?? {};
  if (!isRunning(app) || retries) return false;
  const onset = badSince(app.history?.transitions?.drift);
  const isEdit = ({ manager, at = 0 }: ChangedField): boolean =>
    manager !== undefined && !isArgo(manager) && at >= startedAt;
  // Argo CD dates an operation in whole seconds.
  return (
    (isDeployed(app) && onset?.exact === true && onset.at > startedAt + 1000) ||
    resources.some(({ fields: changed }) => changed?.some(isEdit))
  );
}

function causesOfDrift(app: ApplicationFact, evidence: Evidence, context: Context): string[] {
  const subject = subjectOf(app);
  const healthKey = issueKey('health', subject);
  // A resource is back a moment before Argo CD says Synced, so the drift stays covered until that issue has ended.
  const wasMissing =
    context.issueAt(healthKey)?.reason === 'HealthMissing' &&
    context.issueAt(issueKey('drift', subject))?.causeKeys.includes(healthKey);
  const isMissing =
    wasMissing === true ||
    (app.health === 'Missing' && app.automated) ||
    (app.health !== 'Degraded' && deletedResources(app, context).deleted.length > 0);
  const set =
    app.applicationSet === undefined
      ? undefined
      : liveFactAt(context.cluster, 'ApplicationSet', app.namespace, app.applicationSet);
  return [
    ...(isEditedDuringSync(app, evidence) ? [issueKey('comparison', subject)] : failureKeys(app)),
    ...(isMissing ? [healthKey] : []),
    // A progressive sync keeps its later steps out of sync on purpose, and is about to sync the current one.
    ...(set && unfinishedIn(set).includes(app.name) ? [progressiveSyncKey(subjectOf(set))] : []),
  ];
}

export function evaluateDrift(app: ApplicationFact, context: Context): Answer<DriftReason> {
  const { cluster, now } = context;
  if (app.sync !== 'OutOfSync') return app.sync === 'Synced' ? CLEAR : UNKNOWN;
  const windows = app.automated ? windowStateOf(app, cluster, now) : {};
  const [reason, why, action] = causeOf(app, windows.blockedBy, now);
  const { evidence, evidenceToRead, reviewAt = Infinity } = evidenceFor(app, context);
  const finding = {
    ...about(app),
    reason,
    description: { what: `${app.name} has been out of sync`, why, action, details: evidenceLines(evidence), evidence },
    evidenceToRead,
    causeKeys: causesOfDrift(app, evidence, context),
  };
  if (reason === 'StuckDriftLoop')
    return found({
      ...finding,
      causeKeys: failureKeys(app),
      reviewAt: Math.min(reviewAt, loopsUntil(app.history?.heals)),
    });
  const wait = app.driftFor ?? projectOf(app, cluster)?.driftFor;
  // Only evidence shows that a resource of a kind that we do not watch was deleted, and that has a shorter timer.
  const missingAfter = configuredFor('HealthMissing', app, context).for ?? HEALTH_REASONS.HealthMissing.for;
  const evidenceBy = mayHaveLostResources(app)
    ? (badSince(app.history?.transitions?.drift)?.at ?? now) + missingAfter
    : undefined;
  return found({
    ...finding,
    evidenceBy,
    wait,
    timerFrom: windows.openedAt,
    reviewAt: Math.min(reviewAt, windows.changesAt ?? Infinity),
  });
}
