import { hash } from 'node:crypto';
import { parseDenials } from '../../argocd/admission-text.ts';
import { withoutText } from '../../argocd/error-class.ts';
import { signaturesOf } from '../../argocd/error-signature.ts';
import type { ErrorReader } from '../../argocd/read-error.ts';
import { fields, items, nonEmpty, text, type Fields } from '../../lib/fields.ts';
import { groupBy } from '../../lib/multimap.ts';
import { objectionsOf, violationLine, type Denial, type ObjectName, type Refusal } from '../../model/admission.ts';
import type { ApplicationFact } from '../../model/facts.ts';
import { subjectName } from '../../model/resource.ts';
import { hasFailed, revisionOf } from './operation.ts';

const RESOURCES_KEPT = 3;

function nameOf({ kind, namespace, name }: Fields): ObjectName {
  return { kind: text(kind) ?? '', namespace: text(namespace) ?? '', name: text(name) ?? '' };
}

/** A message gives no namespace, and may say `deployments.apps` for the kind. The Application's list has both. */
function listedAs(named: ObjectName, byName: Map<string, ObjectName[]>): ObjectName {
  const stem = (kind: string): string => kind.toLowerCase().replace(/y$/, '');
  const isIt = ({ kind }: ObjectName): boolean => stem(named.kind).startsWith(stem(kind));
  const [only, another] = named.namespace ? [] : (byName.get(named.name) ?? []).filter(isIt);
  return only && !another ? only : named;
}

function denialsIn(message: unknown, status: Fields): Denial[] {
  let byName: Map<string, ObjectName[]> | undefined;
  return parseDenials(text(message) ?? '').map(({ resource, violations }) => ({
    resource:
      resource && listedAs(resource, (byName ??= groupBy(items(status.resources).map(nameOf), ({ name }) => name))),
    violations,
  }));
}

function conditionDenials(type: string, status: Fields): Denial[] | undefined {
  const conditions = items(status.conditions).filter((condition) => condition.type === type);
  return nonEmpty(conditions.flatMap(({ message }) => denialsIn(message, status)));
}

/** A webhook's message need not name the object, but the sync's result for that object does. */
function syncDenials({ operation }: ApplicationFact, status: Fields): Denial[] | undefined {
  if (operation === undefined || operation.dryRun) return conditionDenials('SyncError', status);
  if (operation.phase === 'Succeeded') return undefined;
  const { message, syncResult } = fields(status.operationState);
  const denials = items(fields(syncResult).resources)
    .filter(hasFailed)
    .flatMap((result) =>
      parseDenials(text(result.message) ?? '').map(({ violations }) => ({ resource: nameOf(result), violations })),
    );
  return nonEmpty(denials) ?? nonEmpty(denialsIn(message, status));
}

/** Reads the messages whole, before they are cut to length. */
export function readRefusal(app: ApplicationFact, object: Fields, readError: ErrorReader): Refusal | undefined {
  const status = fields(object.status);
  const inDiff = conditionDenials('ComparisonError', status);
  const denials = inDiff ?? syncDenials(app, status);
  if (!denials) return undefined;
  const objections = objectionsOf(denials, (violation, resource) => readError.policyText(violation, resource?.kind));
  const resources = [...new Set(denials.flatMap(({ resource }) => (resource ? subjectName(resource) : [])))];
  return {
    during: inDiff ? 'diff' : 'sync',
    resources: { first: resources.slice(0, RESOURCES_KEPT), total: resources.length },
    objections: readError.withholds ? objections.map(withoutText) : objections,
    signatures: signaturesOf(objections.map(violationLine).sort().join('; '), object),
  };
}

function sourcesJson({ source, sources }: Fields): string | undefined {
  return JSON.stringify(nonEmpty(items(sources)) ?? source);
}

/** With `revisionHistoryLimit: 0`, the last operation is the only record of a deployment. */
function deployments({ operation }: ApplicationFact, status: Fields): Fields[] {
  const state = fields(status.operationState);
  const isWhole = items(fields(fields(state.operation).sync).resources).length === 0;
  const isDeployment = operation?.phase === 'Succeeded' && !operation.dryRun && isWhole;
  return [...items(status.history).slice(-1), ...(isDeployment ? [fields(state.syncResult)] : [])];
}

/** The source counts as well as the revision, because a Helm value can change while the chart's version stays. */
export function readUndeployed(app: ApplicationFact, status: Fields): string | undefined {
  const wanted = sourcesJson(fields(fields(status.sync).comparedTo));
  const isWanted = (deployed: Fields): boolean =>
    revisionOf(deployed) === app.revision && (wanted === undefined || (sourcesJson(deployed) ?? wanted) === wanted);
  return deployments(app, status).some(isWanted) ? undefined : hash('sha1', `${app.revision} ${wanted}`, 'base64');
}
