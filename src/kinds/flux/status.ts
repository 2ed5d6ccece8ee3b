import type { ErrorReader } from '../../argocd/read-error.ts';
import { duration, fields, items, nonEmpty, number, text, time, type Fields } from '../../lib/fields.ts';
import { by } from '../../model/cluster.ts';
import type { FactHistory } from '../../model/facts.ts';
import type { FluxObjectFact, FluxStatus } from '../../model/flux-facts.ts';
import { failureOf, WAITING_REASONS } from '../../model/flux.ts';
import type { Reading } from '../../model/transitions.ts';
import type { KindModule, Observation } from '../kind.ts';
import { readWait } from './waiting.ts';

// What Kustomizations, HelmReleases and sources have in common: the Ready condition.

export function conditionOf(object: Fields, wanted: string): Fields {
  return items(fields(object.status).conditions).find(({ type }) => type === wanted) ?? {};
}

/** Whether a condition is about the spec as it is now. */
export function isCurrent(condition: Fields, object: Fields): boolean {
  const generation = number(fields(object.metadata).generation);
  // The status's own generation is not raised by a reconciliation that fails.
  const ofStatus = condition.status === 'False' ? undefined : number(fields(object.status).observedGeneration);
  const observed = number(condition.observedGeneration) ?? ofStatus;
  return generation === undefined || observed === undefined || observed >= generation;
}

/** In source-controller's URLs. It says nothing of the cause, and would make one error differ for each source. */
const ARTIFACT_PATH =
  /\/(?:gitrepository|ocirepository|helmchart|bucket)\/[\w-]{1,63}\/[\w.-]{1,253}\/[\w.:+-]{1,300}\.(?:tar\.gz|tgz)/g;

/** Each is present only while it is true. */
const SOURCE_FAILURES = ['FetchFailed', 'StorageOperationFailed', 'IncludeUnavailable', 'BuildFailed'];

/** Ready, unless a source is trying again: then another of its conditions still says what failed. */
export function readinessOf(object: Fields): Fields {
  const ready = conditionOf(object, 'Ready');
  if (ready.status === 'True' || ready.status === 'False') return ready;
  const failure = SOURCE_FAILURES.map((type) => conditionOf(object, type)).find(({ status }) => status === 'True');
  return failure ? { ...failure, status: 'False' } : ready;
}

/** Ready may say only that a rollback succeeded, or that the retries are used up. Another condition says what failed. */
function causeOf(ready: Fields, object: Fields): Fields {
  const isAftermath =
    /Succeeded$|^RetriesExceeded$/.test(text(ready.reason) ?? '') ||
    /retries exhausted|^Failed to \w+ after \d+ attempt/.test(text(ready.message) ?? '');
  if (!isAftermath) return ready;
  const conditions = ['Released', 'TestSuccess'].map((type) => conditionOf(object, type));
  return conditions.find(({ status }) => status === 'False') ?? ready;
}

function readProgress(ready: Fields, object: Fields, readError: ErrorReader): FluxStatus['progress'] {
  const timeout = duration(fields(object.spec).timeout);
  if (ready.status === undefined) {
    // The API server gives a new object this generation, so a manifest that was never applied has no age.
    const isUntouched = fields(object.status).observedGeneration === -1;
    return { type: 'Never', since: isUntouched ? time(fields(object.metadata).creationTimestamp) : undefined, timeout };
  }
  if (ready.status !== 'Unknown') return { type: 'Outdated', timeout };
  // Ready says only that a reconciliation is in progress. Reconciling says at which step.
  const message = readError.unsigned(conditionOf(object, 'Reconciling').message ?? ready.message);
  return { type: 'Unknown', message, since: time(ready.lastTransitionTime), timeout };
}

/** `sources` are the keys of what the object fetches from, nearest first. */
export function readStatus(object: Fields, sources: string[], readError: ErrorReader): FluxStatus {
  const ready = readinessOf(object);
  const common = {
    paused: fields(object.spec).suspend === true || undefined,
    sources: nonEmpty(sources),
    reportedAt: time(ready.lastTransitionTime),
  };
  if (!isCurrent(ready, object) || (ready.status !== 'True' && ready.status !== 'False'))
    return { ...common, progress: readProgress(ready, object, readError) };
  if (ready.status === 'True') return { ...common, ready: true };
  const cause = causeOf(ready, object);
  const type = text(cause.reason) ?? 'NotReady';
  const message = text(cause.message)?.replace(ARTIFACT_PATH, '/…') ?? '';
  const wait = readWait(type, message, object, sources);
  // "Source artifact not found" reads alike whichever source it is about.
  const error = readError(message, message.includes('artifact not found') ? sources.at(-1) : undefined);
  // A health check that times out says nothing of why, so only those that wait for the same resources share a cause.
  const signatures = wait?.on === 'health' ? error.signatures?.slice(-1) : error.signatures;
  return { ...common, failure: { type, ...error, signatures, since: common.reportedAt, wait } };
}

/** Each retry passes through Unknown, which says neither what failed nor since when. */
function remember(fact: FluxObjectFact, previous: FactHistory | undefined, { now, watched }: Observation): FactHistory {
  const transitions = previous?.transitions;
  if (!fact.progress) return { transitions, lastFailure: fact.failure };
  const { since } = fact.progress;
  const earlier = previous?.progressingSince;
  // While we were not watching it may have been Ready, and then its own time is the later one.
  const startedAt = watched && previous ? earlier : (since ?? earlier);
  return {
    transitions,
    lastFailure: previous?.lastFailure,
    progressingSince: fact.paused ? undefined : Math.min(startedAt ?? now, now),
  };
}

/** A healthy object is Unknown during each routine reconciliation too, so that is no transition. */
function signals({ ready, failure }: FluxObjectFact): Record<string, Reading> {
  if (failure)
    return {
      sync: { signal: 'bad', since: failure.since, exact: false, waiting: WAITING_REASONS.includes(failure.type) },
    };
  return ready ? { sync: { signal: 'clear' } } : {};
}

export function statusIndexKeys(fact: FluxObjectFact): string[] {
  const failure = failureOf(fact);
  const related = [...(fact.sources ?? []), ...(failure?.wait?.objects ?? []), ...(fact.healthChecks ?? [])];
  return [
    ...new Set(related.map(by.dependingOn)),
    ...(fact.progress ? [by.progressing(fact.kind)] : []),
    ...(failure?.host ? [by.unreachable(failure.host)] : []),
  ];
}

export const FLUX_STATUS: Pick<KindModule<FluxObjectFact>, 'remember' | 'signals' | 'errors'> = {
  remember,
  signals,
  errors: (fact) => [['sync', failureOf(fact)]],
};
