import { hash } from 'node:crypto';
import { publicUrl, sourcesOf } from '../../argocd/sources.ts';
import { fields, items, nonEmpty, text, texts, time, type Fields } from '../../lib/fields.ts';
import { shortLine } from '../../lib/text.ts';
import { isFullSha, type DeploymentRecord } from '../../model/deployment-record.ts';
import type { ApplicationFact } from '../../model/facts.ts';
import { isAutomated } from './operation.ts';
import { hasFailedOperation } from './signals.ts';

// A version is what an Application's manifests are made from: a revision of each source, and the sources' parameters.

const LONGEST_REVISION = 200;
const LONGEST_USER = 100;
const HASH_LENGTH = 8;

export type Version = { id: string; revisions: string[]; sources: Fields[] };

/** A real sync: the running or the last operation, or an entry of the history. Times are by Argo CD's clock. */
export type Sync = {
  id: string;
  version: Version;
  phase: string;
  startedAt: number;
  finishedAt?: number;
  initiatedBy?: string;
  isAutomated: boolean;
  /** It is limited to some resources, as every self-heal is. */
  isPartial: boolean;
  results: Fields[];
};

export function shortHash(value: unknown): string {
  return hash('sha1', JSON.stringify(value), 'base64url').slice(0, HASH_LENGTH);
}

function revisionsIn({ revision, revisions }: Fields): string[] {
  return nonEmpty(texts(revisions)) ?? texts([revision]);
}

/** When Git or the manifests fail, Argo CD gives the name of the branch in place of a revision. */
function isResolved(revision: string, { chart, targetRevision }: Fields): boolean {
  if (revision.length > LONGEST_REVISION || revision === 'HEAD' || /[\s,*^~<>]/.test(revision)) return false;
  return revision !== targetRevision || text(chart) !== undefined || /^(sha256:)?[0-9a-f]{7,64}$/.test(revision);
}

/** `holder` may name the sources that the revisions are of. Undefined unless every revision is known. */
function versionOf(revisions: string[], holder: Fields, spec: Fields): Version | undefined {
  const own = nonEmpty(items(holder.sources)) ?? (text(fields(holder.source).repoURL) ? [fields(holder.source)] : []);
  const { drySource, syncSource } = fields(spec.sourceHydrator);
  const hydrated = drySource && [{ ...fields(drySource), targetRevision: fields(syncSource).targetBranch }];
  const sources: Fields[] = hydrated ? items(hydrated) : (nonEmpty(own) ?? sourcesOf(spec));
  if (revisions.length !== sources.length) return undefined;
  if (!revisions.every((revision, index) => isResolved(revision, sources[index] ?? {}))) return undefined;
  const parameters = shortHash(sources.map((source) => ({ ...source, targetRevision: undefined })));
  return { id: `${revisions.join(',')} ${parameters}`, revisions, sources };
}

export function comparedVersion(spec: Fields, status: Fields): Version | undefined {
  const sync = fields(status.sync);
  return versionOf(revisionsIn(sync), fields(sync.comparedTo), spec);
}

function readInitiator(value: unknown): Pick<Sync, 'initiatedBy' | 'isAutomated'> {
  if (isAutomated(value)) return { initiatedBy: 'automated', isAutomated: true };
  const user = text(fields(value).username);
  return { initiatedBy: user && shortLine(user, LONGEST_USER), isAutomated: false };
}

export function operationId({ operation }: ApplicationFact): string {
  return `${operation?.startedAt} ${operation?.phase} ${operation?.revision}`;
}

/** Undefined for a dry run, and while the revision is not known. */
export function readSync(app: ApplicationFact, spec: Fields, status: Fields): Sync | undefined {
  const { operation } = app;
  if (!operation || operation.dryRun) return undefined;
  const state = fields(status.operationState);
  const { sync, initiatedBy } = fields(state.operation);
  const [request, result] = [fields(sync), fields(state.syncResult)];
  const version =
    versionOf(revisionsIn(result), request, spec) ??
    versionOf(revisionsIn(request), request, spec) ??
    // One that fails early has no revision of its own.
    (hasFailedOperation(app) ? comparedVersion(spec, status) : undefined);
  return (
    version && {
      id: operationId(app),
      version,
      phase: operation.phase,
      startedAt: operation.startedAt ?? operation.finishedAt ?? 0,
      finishedAt: operation.finishedAt,
      ...readInitiator(initiatedBy),
      isPartial: items(request.resources).length > 0,
      results: items(result.resources),
    }
  );
}

/** The syncs in `status.history` that began after a time. It holds only those that were whole and succeeded. */
export function syncsInHistory(spec: Fields, status: Fields, after: number): Sync[] {
  return items(status.history).flatMap((entry) => {
    const startedAt = time(entry.deployStartedAt ?? entry.deployedAt) ?? 0;
    const version = startedAt > after && versionOf(revisionsIn(entry), entry, spec);
    if (!version) return [];
    const times = { startedAt, finishedAt: time(entry.deployedAt) ?? startedAt };
    const how = { ...readInitiator(entry.initiatedBy), isPartial: false, results: [] };
    return { id: `history ${startedAt}`, version, phase: 'Succeeded', ...times, ...how };
  });
}

/** People know the dry commit, and not the one that the hydrator made from it. */
export function dryRevision(revision: string, status: Fields): string {
  const { lastSuccessfulOperation, currentOperation } = fields(status.sourceHydrator);
  const operation = [currentOperation, lastSuccessfulOperation]
    .map(fields)
    .find((each) => each.hydratedSHA === revision);
  const dry = text(operation?.drySHA);
  return dry && isFullSha(dry) ? dry : revision;
}

/** Whether the revision was first deployed before the one that it replaces. */
function isOlder(revision: string, index: number, status: Fields): boolean {
  const deployed = items(status.history).map((entry) => revisionsIn(entry)[index]);
  const replaced = deployed.findLast((each) => each !== revision);
  return (
    replaced !== undefined && deployed.includes(revision) && deployed.indexOf(revision) < deployed.indexOf(replaced)
  );
}

/** Which commit or chart a version is a deployment of. Of several sources that have changed, a commit comes first. */
export function originOf(
  { id, revisions, sources }: Version,
  live: string | undefined,
  status: Fields,
): Pick<DeploymentRecord, 'version' | 'repoURL' | 'chart' | 'revision' | 'isRollback'> {
  const before = live?.split(' ')[0]?.split(',') ?? [];
  const all = [...revisions.keys()];
  const changed = all.filter((index) => revisions[index] !== before[index]);
  const candidates = nonEmpty(changed) ?? all;
  const index = candidates.find((each) => !sources[each]?.chart) ?? candidates[0] ?? 0;
  const [revision = '', url] = [revisions[index], text(sources[index]?.repoURL)];
  return {
    version: id,
    repoURL: url && publicUrl(url),
    chart: text(sources[index]?.chart),
    revision: dryRevision(revision, status),
    isRollback: (changed.length > 0 && isOlder(revision, index, status)) || undefined,
  };
}
