import { sourcesOf } from '../../argocd/sources.ts';
import { fields, items, nonEmpty, text, time, type Fields } from '../../lib/fields.ts';
import { isFinal } from '../../model/deployment.ts';
import {
  isFullSha,
  withLastingHealth,
  type DeploymentHistory,
  type DeploymentRecord,
} from '../../model/deployment-record.ts';
import type { ApplicationFact } from '../../model/facts.ts';
import { addRecord, editable, following, isKept, keptOf, overtake } from '../deployment-records.ts';
import type { DeploymentObservation } from '../kind.ts';
import { annotationsOf } from '../metadata.ts';
import { applySyncs, failureOf, hasFailed } from './deployment-syncs.ts';
import { begin, openRecord, overtakeOthers, type Update } from './deployment-update.ts';
import { imageChanges, readImages } from './images.ts';
import { isRunning, reportedComparisonError } from './signals.ts';
import {
  comparedVersion,
  dryRevision,
  operationId,
  readSync,
  shortHash,
  syncsInHistory,
  type Version,
} from './versions.ts';

// Works out from one update of an Application, and from what is remembered of it, what it is deploying.

const OUT_OF_SYNC_KEPT = 50;
const GENERATE_PATHS = 'argocd.argoproj.io/manifest-generate-paths';
/** With a shorter one, the others notice a commit while its success waits for them anyway. */
const LEAST_POLLING_PERIOD = 45_000;
const UNRENDERED = 'unrendered';

function isUnapplied({ state, syncedAt }: DeploymentRecord): boolean {
  return state === 'waiting' || (state === 'failed' && syncedAt === undefined);
}

function outOfSyncIn(status: Fields): string[] | undefined {
  const resources = items(status.resources).filter((resource) => resource.status === 'OutOfSync');
  const first = resources.slice(0, OUT_OF_SYNC_KEPT);
  return nonEmpty(first.map(({ group, kind, namespace, name }) => shortHash([group, kind, namespace, name])));
}

function applyOutOfSync(update: Update, compared: Version): void {
  const { history, records, status } = update;
  const outOfSync = outOfSyncIn(status) ?? [];
  const hasGrown = !history.outOfSync || outOfSync.some((resource) => !history.outOfSync?.includes(resource));
  const isNew = compared.id !== history.compared && compared.id !== history.live;
  history.outOfSync = outOfSync;
  const open = openRecord(update, compared.id);
  if (isNew && hasGrown && open?.isUncertain) {
    open.isUncertain = undefined;
    overtakeOthers(update, compared.id, (record) => open.startedAt !== undefined || isUnapplied(record));
  }
  if (isNew && !open && !(history.isEdited && !hasGrown)) {
    const isWaiting = records.some((record) => isUnapplied(record) && !isFinal(record));
    overtakeOthers(update, compared.id, (record) => (hasGrown ? isUnapplied(record) : record.isUncertain === true));
    if (hasGrown || isWaiting) begin(update, compared).isUncertain = !hasGrown || undefined;
  }
  const isEdit = compared.id === history.live || (history.isEdited && !hasGrown);
  history.isEdited = (isEdit && update.app.automated !== undefined) || undefined;
}

function applySynced(update: Update, compared: Version): void {
  const { app, history, now } = update;
  Object.assign(history, { outOfSync: undefined, isEdited: undefined });
  // Argo CD records an operation before the comparison that called for it.
  if (isRunning(app) && !app.operation?.dryRun) return;
  // Just after a sync to another revision, the verdict is still the one from before it.
  const { finishedAt = 0, revision, dryRun } = app.operation ?? {};
  const isOutdated = compared.id === history.compared && (app.reconciledAt ?? Infinity) <= finishedAt;
  if (isOutdated && revision !== app.revision && !dryRun) return;
  if (compared.id !== history.compared) overtakeOthers(update, compared.id, isUnapplied);
  history.live = compared.id;
  const record = openRecord(update, compared.id);
  // A failed sync can leave it Synced, so only a later sync of some resources mends that.
  const isApplied = record?.state === 'waiting' || (record?.syncedAt === undefined && record?.comparedFrom === 0);
  if (!record || !isApplied) return;
  overtakeOthers(update, compared.id, () => true);
  const cleared = { cause: undefined, error: undefined, endedAt: undefined, isUncertain: undefined };
  Object.assign(record, cleared, { state: 'started', startedAt: record.startedAt ?? now, syncedAt: now });
}

/** An outage, or an error that was there before, is not the commit's doing. */
function applyFailedComparison(update: Update): void {
  const { app, history, compared, records, now } = update;
  const error = reportedComparisonError(app) ?? (app.refusal?.during === 'diff' ? { message: undefined } : undefined);
  if (!error || app.outage || history.isUnrendered || history.compared === undefined) return;
  if (compared && [history.compared, history.live].includes(compared.id)) return;
  if (compared && openRecord(update, compared.id)) return;
  history.isUnrendered = true;
  const record = compared ? begin(update, compared) : addRecord(records, { version: UNRENDERED, seenAt: now });
  Object.assign(record, { cause: 'ComparisonFailed', error: error.message });
}

function applyComparison(update: Update): void {
  const { history, compared, verdict, records, now } = update;
  if (verdict === 'Unknown' || !compared) return applyFailedComparison(update);
  if (history.isUnrendered) {
    history.isUnrendered = undefined;
    for (const record of records.filter((each) => each.cause === 'ComparisonFailed' && !isFinal(each)))
      if (record.version === compared.id) Object.assign(record, { cause: undefined, error: undefined });
      else overtake(record, now);
  }
  if (verdict === 'OutOfSync') applyOutOfSync(update, compared);
  else applySynced(update, compared);
  history.compared = compared.id;
}

/** The hydrator names the dry commit that it cannot render. */
function applyHydration({ app, history, records, now }: Update, isFirstSight: boolean): void {
  const { type, source, message, blockedBy } = app.hydration ?? {};
  const version = source?.revision && isFullSha(source.revision) && !blockedBy ? `dry ${source.revision}` : undefined;
  for (const record of records)
    if (record.version.startsWith('dry ') && record.version !== version) overtake(record, now);
  if (type !== 'Failed' || !version || version === history.unhydrated) return;
  history.unhydrated = version;
  if (!isFirstSight) addRecord(records, { ...source, version, seenAt: now, cause: 'ComparisonFailed', error: message });
}

/** Just after a sync, the status still has the health of the version before it. */
function hasHealthOf(record: DeploymentRecord, { app, status, verdict, compared }: Update): boolean {
  const { comparedFrom = 0 } = record;
  const { reconciledAt = 0 } = app;
  if (verdict === 'Unknown') return false;
  if (reconciledAt >= comparedFrom) return true;
  // Within the sync's last second, the comparison must show by itself that it has seen the new objects.
  const hasChanged = (time(fields(status.health).lastTransitionTime) ?? 0) >= reconciledAt && app.health !== 'Healthy';
  const isSynced = verdict === 'Synced' && compared?.id === record.version;
  // Argo CD works out health again, when a resource changes, without moving `reconciledAt`.
  const isNewHealth = isSynced && (app.health === 'Progressing' || app.health !== record.healthBefore);
  if (!isNewHealth && (reconciledAt + 1 !== comparedFrom || !(isSynced || hasChanged))) return false;
  record.comparedFrom = reconciledAt;
  return true;
}

function applyHealth(update: Update, record: DeploymentRecord): void {
  const { app, now } = update;
  const health = hasHealthOf(record, update) ? app.health : undefined;
  const status = health === 'Healthy' || health === 'Degraded' ? health : undefined;
  const since = record.health && record.health.status === status ? Math.min(record.health.since, now) : now;
  record.health = status && { status, since };
  if (record.state === 'started') record.cause = health === 'Suspended' ? 'Suspended' : undefined;
  if (status === 'Degraded') record.error = app.healthProblem?.message;
  else if (record.state === 'started') record.error = undefined;
}

function applyImages({ app, status, history, records }: Update): void {
  const { operation } = app;
  const results = operation?.dryRun ? [] : items(fields(fields(status.operationState).syncResult).resources);
  const images = readImages(status, results);
  // A dry run or a sync that is starting erases the results of the last, and one that has begun does not have all its own.
  const isIncomplete = isRunning(app) || operation?.dryRun === true || (!operation && history.sync !== undefined);
  if (!history.images || !isIncomplete) history.images = images.all;
  const record = records.findLast((each) => each.startedAt !== undefined);
  if (!record?.imagesBefore || isFinal(record) || !operation) return;
  const mayRemove = images.applied.length === 0 || results.some((result) => result.status === 'Pruned');
  const changes = imageChanges(record.imagesBefore, images, mayRemove && record.health?.status === 'Healthy');
  if (changes.length > 0 || record.health) record.images = changes;
}

/** What it did before we first saw it is no news, and nor is a sync that is running then. */
function applyFirstSight({ app, spec, status, compared, verdict, history }: Update): void {
  const current = readSync(app, spec, status);
  const last = syncsInHistory(spec, status, 0).at(-1);
  const live = current && !hasFailed(current) && !current.isPartial ? current : last;
  Object.assign(history, {
    compared: compared?.id ?? live?.version.id,
    live: verdict === 'Synced' && !isRunning(app) ? compared?.id : live?.version.id,
    outOfSync: verdict === 'OutOfSync' ? (outOfSyncIn(status) ?? []) : undefined,
    isEdited: (verdict === 'OutOfSync' && app.automated && compared && compared.id === live?.version.id) || undefined,
    isUnrendered: verdict === 'Unknown' && app.conditions ? true : undefined,
    sync: {
      id: operationId(app),
      startedAt: Math.max(app.operation?.startedAt ?? 0, last?.startedAt ?? 0),
      failure: current && failureOf(current),
    },
  });
}

function applyRevisions({ spec, status, compared, history, now }: Update, isFirstSight: boolean): void {
  const before = history.follows ?? [];
  history.follows = sourcesOf(spec).map(({ targetRevision }, index) => {
    const revision = compared?.revisions[index];
    return following(before[index], text(targetRevision) ?? 'HEAD', revision && dryRevision(revision, status));
  });
  if (
    !isFirstSight &&
    history.follows.some(({ revisions }, index) => revisions.at(-1) !== before[index]?.revisions.at(-1))
  )
    history.movedAt = now;
}

/** How Argo CD learns of its commits. `gap` is the time between its last two comparisons. */
function applyRefreshing({ history }: Update, object: Fields, gap: number, previous?: DeploymentHistory): void {
  history.hasPaths = text(annotationsOf(object)[GENERATE_PATHS]) ? true : undefined;
  const isUnchanged =
    history.compared === previous?.compared && !history.records?.some((each) => each.state === 'started');
  if (gap >= LEAST_POLLING_PERIOD && isUnchanged) history.isPolled = true;
}

// An update that changed nothing would change nothing again, but for the steps above that read a time. These two name them.

/** Until then, a later comparison can mean more than this one did. */
export function isComparedSinceSync({ reconciledAt = 0, operation }: ApplicationFact): boolean {
  return reconciledAt > (operation?.finishedAt ?? 0);
}

/** Whether the time now, or a comparison `gap` after the last, may change the history by itself. */
export function dependsOnTime({ isPolled, records = [] }: DeploymentHistory, gap: number, now: number): boolean {
  const awaitsHealth = (record: DeploymentRecord): boolean =>
    !isFinal(record) && (record.syncedAt ?? record.health) !== undefined;
  return (gap >= LEAST_POLLING_PERIOD && !isPolled) || records.some((each) => awaitsHealth(each) || !isKept(each, now));
}

export function applicationDeployments(
  app: ApplicationFact,
  object: Fields,
  previous: DeploymentHistory | undefined,
  { now, watched, reconciledBefore = Infinity }: DeploymentObservation,
): DeploymentHistory {
  const [spec, status] = [fields(object.spec), fields(object.status)];
  const verdict = app.sync === 'Synced' && app.history?.masked ? 'Unknown' : app.sync;
  const history = { ...previous };
  // What was Healthy for long enough has succeeded, whatever this update says. After a gap, no one knows how long it was.
  const records = editable(previous?.records).map((each) =>
    watched && !isFinal(each) ? withLastingHealth(each, now) : each,
  );
  const compared = comparedVersion(spec, status);
  const update: Update = { app, spec, status, compared, verdict, history, records, now, watched };
  if (!previous) applyFirstSight(update);
  applySyncs(update);
  applyComparison(update);
  applyHydration(update, !previous);
  for (const record of records) if (record.syncedAt !== undefined && !isFinal(record)) applyHealth(update, record);
  applyImages(update);
  applyRevisions(update, !previous);
  applyRefreshing(update, object, (app.reconciledAt ?? 0) - reconciledBefore, previous);
  history.records = keptOf(records, now);
  return history;
}
