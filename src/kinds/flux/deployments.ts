import { fields, items, text, type Fields } from '../../lib/fields.ts';
import { isFinal } from '../../model/deployment.ts';
import type { DeploymentHistory, DeploymentRecord } from '../../model/deployment-record.ts';
import type { FluxFact, FluxSourceFact } from '../../model/flux-facts.ts';
import { WAITING_REASONS } from '../../model/flux.ts';
import { addRecord, editable, following, keptOf, overtake } from '../deployment-records.ts';
import type { Observation } from '../kind.ts';

const LONGEST_REVISION = 400;

/** The last thing that Flux tried to apply. `changes` is undefined while it cannot be told whether it changes anything. */
type Attempt = Pick<DeploymentRecord, 'version' | 'chart' | 'isRollback'> & {
  branch?: string;
  revision: string;
  isApplied: boolean;
  changes?: boolean;
  /** What it leaves live. */
  content?: string;
};

/** Flux writes `main@sha1:SHA`, `TAG@sha256:DIGEST` or a chart's version, and before 2.0 `main/SHA`. */
function readRevision(written: string | undefined): { branch?: string; revision: string } | undefined {
  if (!written || written.length > LONGEST_REVISION) return undefined;
  const [, branch, sha, digest] =
    /^(?:(.*)[@/])?(?:(?:sha1:)?([0-9a-f]{7,40})|(sha\d+:[0-9a-f]+))$/.exec(written) ?? [];
  return { branch, revision: sha ?? digest ?? written };
}

/** From Flux 2.7, `status.history` has a digest of what each attempt built, and so tells when a commit changed nothing. */
function kustomizationAttempt(
  { ready, failure, revision: written }: FluxFact,
  status: Fields,
  live?: string,
): Attempt | undefined {
  const revision = readRevision(written);
  if (!revision) return undefined;
  const isApplied = ready === true && status.lastAppliedRevision === written;
  const attempt = { ...revision, version: revision.revision, isApplied };
  const [latest] = items(status.history);
  if (!latest) return { ...attempt, changes: true };
  const isBuilt = (fields(latest.metadata).revision ?? (isApplied && written)) === written;
  const content = isBuilt ? text(latest.digest) : undefined;
  return { ...attempt, content, changes: content ? content !== live : failure ? true : undefined };
}

/** A HelmRelease is upgraded only when its chart or its values change. */
function releaseAttempt({ ready, revision }: FluxFact, spec: Fields, status: Fields): Attempt | undefined {
  if (!revision || revision.length > LONGEST_REVISION) return undefined;
  const values = text(status.lastAttemptedConfigDigest);
  const releases = items(status.history);
  const [latest] = releases;
  const isLatest =
    latest?.chartVersion === revision && (latest.configDigest ?? values) === (values ?? latest.configDigest);
  const versions = releases.map(({ chartVersion }) => chartVersion);
  const replaced = versions.find((each) => each !== revision);
  const chart = fields(fields(spec.chart).spec);
  return {
    version: `${revision} ${values?.slice(-12) ?? ''}`,
    branch: text(chart.version),
    revision,
    chart: text(latest?.chartName) ?? text(chart.chart)?.split('/').at(-1),
    isRollback:
      (replaced !== undefined && versions.lastIndexOf(revision) > versions.lastIndexOf(replaced)) || undefined,
    isApplied: ready === true && (!latest || isLatest),
    changes: true,
  };
}

/** A failure stands while Flux tries again, since it does so for ever. */
function advance(record: DeploymentRecord, { failure }: FluxFact, { isApplied }: Attempt, now: number): void {
  if (isApplied) {
    const times = { startedAt: record.startedAt ?? now, syncedAt: now, endedAt: now };
    Object.assign(record, { state: 'succeeded', cause: undefined, error: undefined }, times);
  } else if (failure?.type === 'BuildFailed' && record.state !== 'failed') {
    Object.assign(record, { state: 'waiting', cause: 'ComparisonFailed', error: failure.message });
  } else if (failure && !WAITING_REASONS.includes(failure.type) && failure.wait?.on !== 'source') {
    const isHook = /TestFailed/.test(failure.type) || /(pre|post)-(install|upgrade)/.test(failure.message);
    const cause = failure.type === 'HealthCheckFailed' ? 'Degraded' : isHook ? 'HookFailed' : 'SyncFailed';
    const times = { startedAt: record.startedAt ?? now, endedAt: record.endedAt ?? now };
    Object.assign(record, { state: 'failed', cause, error: failure.message }, times);
  } else if (record.state === 'waiting' && !record.cause) Object.assign(record, { state: 'started', startedAt: now });
}

export function fluxDeployments(
  fact: FluxFact,
  object: Fields,
  previous: DeploymentHistory | undefined,
  { now }: Observation,
): DeploymentHistory {
  const [spec, status] = [fields(object.spec), fields(object.status)];
  const history = { ...previous };
  const attempt =
    fact.kind === 'HelmRelease' ? releaseAttempt(fact, spec, status) : kustomizationAttempt(fact, status, history.live);
  if (!previous) history.live = text(items(status.history)[0]?.digest);
  if (!attempt || (previous && attempt.changes === undefined)) return history;
  const { version, revision, chart, isRollback } = attempt;
  const records = editable(history.records);
  const isUnrendered = fact.failure?.type === 'BuildFailed';
  // A build that failed before this commit is not its doing.
  const changes = attempt.changes && !(isUnrendered && history.isUnrendered);
  if (previous && version !== history.compared) {
    // A commit that changes nothing here carries on the attempt before it.
    for (const record of records) if (changes || (attempt.content && record.state === 'waiting')) overtake(record, now);
    if (changes) addRecord(records, { version, revision, chart, isRollback, initiatedBy: 'automated', seenAt: now });
  }
  const open = records.findLast((record) => !isFinal(record));
  if (open) advance(open, fact, attempt, now);
  return {
    follows: [following(history.follows?.[0], attempt.branch, revision)],
    chart,
    compared: version,
    live: attempt.content ?? history.live,
    isUnrendered: (fact.progress ? history.isUnrendered : isUnrendered) || undefined,
    records: keptOf(records, now),
  };
}

/** When a source last fetched something new, which is all that shows of a commit that nothing applies. */
export function sourceRevisions(
  source: FluxSourceFact,
  _object: Fields,
  previous: DeploymentHistory | undefined,
  { now }: Observation,
): DeploymentHistory {
  const { branch, revision } = readRevision(source.revision) ?? {};
  const before = previous?.follows?.[0];
  const hasMoved = before !== undefined && revision !== undefined && revision !== before.revisions.at(-1);
  return { follows: [following(before, branch, revision)], movedAt: hasMoved ? now : previous?.movedAt };
}
