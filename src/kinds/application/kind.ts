import { readApplicationIgnores } from '../../argocd/ignore-differences.ts';
import { outageIn } from '../../argocd/outage-text.ts';
import { upToDenial } from '../../argocd/policy-text.ts';
import type { ErrorReader } from '../../argocd/read-error.ts';
import { hostOf, publicUrl, sourcesOf } from '../../argocd/sources.ts';
import { readSubscribers } from '../../argocd/subscribers.ts';
import { duration, fields, flag, items, nonEmpty, text, texts, time, type Fields } from '../../lib/fields.ts';
import { by } from '../../model/cluster.ts';
import { destinationName, listedOn } from '../../model/destination.ts';
import {
  instanceLabelsOf,
  isUnhealthy,
  type ApplicationFact,
  type Condition,
  type Destination,
  type FactHistory,
  type ObjectFact,
  type Outage,
} from '../../model/facts.ts';
import type { KindModule } from '../kind.ts';
import { managerIndexKeys, mayGoByBareName } from '../manager.ts';
import { annotationsOf, pastLimitsIn } from '../metadata.ts';
import { applicationDeployments } from './deployments.ts';
import { readHealthProblem, readUnhealthy } from './health.ts';
import { applicationHistory } from './history.ts';
import { readOperation, revisionOf } from './operation.ts';
import { readRefusal, readUndeployed } from './refusal.ts';
import { boundedName, entryRef, readChildren, readDestination, readListing } from './resources.ts';
import { readDrySource, readSources } from './revisions.ts';
import {
  comparisonError,
  comparisonReading,
  currentRefusal,
  driftReading,
  healthReading,
  progressReading,
  syncFailure,
  syncReading,
} from './signals.ts';

const CONDITIONS_KEPT = 50;
const LONGEST_CONDITION_TYPE = 316;
const DRIFTED_KEPT = 20;

function readAutomated(spec: Fields): ApplicationFact['automated'] {
  const { automated } = fields(spec.syncPolicy);
  const { enabled, prune, selfHeal } = fields(automated);
  return automated && enabled !== false ? { prune: prune === true, selfHeal: selfHeal === true } : undefined;
}

/** The type becomes an issue's reason. A longer one than any that Argo CD would add has no name of its own. */
function conditionName(type: string): string {
  return type.length <= LONGEST_CONDITION_TYPE ? type : 'UnknownError';
}

function readConditions(conditions: Fields[], readError: ErrorReader): Condition[] {
  return conditions
    .filter(({ type }) => /^\w+Error$/.test(text(type) ?? ''))
    .slice(0, CONDITIONS_KEPT)
    .map(({ type, message, lastTransitionTime }) => ({
      type: conditionName(String(type)),
      ...readError(message),
      since: time(lastTransitionTime),
    }));
}

function readOutage(conditions: Fields[], spec: Fields, destination: Destination): Outage | undefined {
  const errors = conditions.filter(({ type }) => type === 'ComparisonError' || type === 'InvalidSpecError');
  if (errors.length === 0) return undefined;
  const urls = sourcesOf(spec).map(({ repoURL }) => text(repoURL) ?? '');
  return errors.map(({ message }) => outageIn(text(message) ?? '', urls, destinationName(destination))).find(Boolean);
}

function readDrifted(resources: Fields[]): ApplicationFact['drifted'] {
  const drifted = resources.filter(({ status }) => status === 'OutOfSync');
  if (drifted.length === 0) return undefined;
  const first = drifted.slice(0, DRIFTED_KEPT).map((entry) =>
    Object.assign(entryRef(entry), {
      prune: flag(entry.requiresPruning),
      missing: flag(fields(entry.health).status === 'Missing'),
    }),
  );
  return {
    total: drifted.length,
    toPrune: drifted.filter(({ requiresPruning }) => flag(requiresPruning)).length,
    first,
  };
}

function readHydration(spec: Fields, operation: Fields, readError: ErrorReader): ApplicationFact['hydration'] {
  const { phase, message, startedAt, finishedAt } = operation;
  if (phase !== 'Failed' && phase !== 'Hydrating') return undefined;
  const source = readDrySource(spec, operation);
  if (phase === 'Hydrating') return { type: phase, message: '', since: time(startedAt), source };
  const blockedBy = /cannot hydrate because application ([\w./-]{1,320}) /i.exec(text(message) ?? '')?.[1];
  const error = readError(message);
  const signatures = blockedBy ? undefined : error.signatures;
  return { type: phase, message: error.message, signatures, since: time(finishedAt ?? startedAt), source, blockedBy };
}

/** `refusal` holds the scrubbed form of a policy's message, so every other copy is cut before it is stored. */
function dropDenialText({ operation, conditions = [] }: ApplicationFact): void {
  if (operation?.message) operation.message = upToDenial(operation.message);
  for (const condition of conditions) {
    if (condition.type === 'SyncError' || condition.type === 'ComparisonError')
      condition.message = upToDenial(condition.message);
  }
}

export function applicationFact(
  metadata: ObjectFact,
  object: Fields,
  { readError, history: remembered }: { readError: ErrorReader; history?: FactHistory },
): ApplicationFact {
  const spec = fields(object.spec);
  const status = fields(object.status);
  const annotations = annotationsOf(object);
  const verdict = fields(status.sync).status;
  const sync = verdict === 'Synced' || verdict === 'OutOfSync' ? verdict : 'Unknown';
  const resources = items(status.resources);
  const destination = readDestination(fields(spec.destination));
  const conditions = items(status.conditions);
  const health = fields(status.health);
  const own: Omit<ApplicationFact, Exclude<keyof ObjectFact, 'pastLimits'>> = {
    kind: 'Application',
    project: boundedName(spec.project, 'project') ?? 'default',
    destination,
    repoURLs: nonEmpty(
      sourcesOf(spec)
        .flatMap(({ repoURL }) => text(repoURL) ?? [])
        .map(publicUrl),
    ),
    sources: readSources(spec, status),
    applicationSet: text(
      items(fields(object.metadata).ownerReferences).find(({ kind }) => kind === 'ApplicationSet')?.name,
    ),
    children: readChildren(resources, destination),
    hydration: readHydration(spec, fields(fields(status.sourceHydrator).currentOperation), readError),
    pastLimits: pastLimitsIn(annotations),
    ...readSubscribers(annotations),
    automated: readAutomated(spec),
    driftFor: duration(annotations['driftbell.io/drift-for']),
    paused: flag(annotations['argocd.argoproj.io/skip-reconcile']),
    sync,
    revision: revisionOf(fields(status.sync)),
    deployedRevision: revisionOf(items(status.history).at(-1) ?? {}),
    health: text(health.status),
    healthSince: health.status === 'Healthy' ? undefined : time(health.lastTransitionTime),
    unhealthy: readUnhealthy(resources, health.status),
    healthProblem: health.status === 'Degraded' ? readHealthProblem(resources, readError) : undefined,
    reconciledAt: time(status.reconciledAt),
    controllerNamespace: text(status.controllerNamespace),
    conditions: nonEmpty(readConditions(conditions, readError)),
    outage: readOutage(conditions, spec, destination),
    operation: readOperation(fields(status.operationState), readError),
    finalizers: metadata.deletingSince === undefined ? undefined : nonEmpty(texts(fields(object.metadata).finalizers)),
    ignores: readApplicationIgnores(spec),
    respectsIgnores: texts(fields(spec.syncPolicy).syncOptions).includes('RespectIgnoreDifferences=true') || undefined,
    drifted: readDrifted(resources),
  };
  // This runs for every event, and V8 is several times slower to add fields after a spread.
  const app: ApplicationFact = Object.assign(own, metadata, readListing(object));
  const hasNoErrors = !app.conditions && (app.operation?.phase ?? 'Succeeded') === 'Succeeded' && !remembered?.masked;
  if (hasNoErrors) return app;
  app.refusal = readRefusal(app, object, readError);
  if (app.refusal) dropDenialText(app);
  app.undeployed = readUndeployed(app, status);
  return app;
}

export const applicationKind: KindModule<ApplicationFact> = {
  apiVersion: 'argoproj.io/v1alpha1',
  plural: 'applications',
  shortNames: ['app', 'apps'],
  purpose: 'Sync status, health, errors, and the resources that each one deploys',
  // Most timers run on Applications, so this watch must notice a dead connection soonest.
  watchSeconds: 10,
  toFact: applicationFact,
  signals: (app) => ({
    drift: driftReading(app),
    comparison: comparisonReading(app),
    sync: syncReading(app),
    health: healthReading(app),
    progress: progressReading(app),
  }),
  remember: applicationHistory,
  deployments: applicationDeployments,
  errors: (app) => [
    ['comparison', comparisonError(app)],
    ['sync', currentRefusal(app) ?? syncFailure(app)],
    ['sync', app.hydration],
    ['health', app.healthProblem],
  ],
  indexKeys: (app) => [
    by.project(app.project),
    ...(app.outage ? [by.outage(app.outage)] : []),
    ...(isUnhealthy(app) ? instanceLabelsOf(app).map(by.unhealthy) : []),
    ...(mayGoByBareName(app) ? [by.bareName(app.name), by.installHome(app.namespace)] : []),
    ...managerIndexKeys(app),
    ...(app.children ?? []).map((child) => by.listing(listedOn(app), child)),
    ...(app.repoURLs ?? []).map((url) => by.repoHost(hostOf(url))),
  ],
};
