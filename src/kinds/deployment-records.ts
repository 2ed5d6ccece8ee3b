import { fields, nonEmpty, type Fields } from '../lib/fields.ts';
import { HOUR } from '../lib/time.ts';
import { isFinal } from '../model/deployment.ts';
import { RECORDS_KEPT_FOR, type DeploymentRecord, type Followed } from '../model/deployment-record.ts';
import type { Fact, FactHistory } from '../model/facts.ts';
import type { DeploymentObservation, KindModule, Observation } from './kind.ts';

// What Argo CD and Flux share in recording an object's deployments. The watcher keeps the records with the fact, so a
// whole sync can pass between two evaluations.

const RECORDS_KEPT = 10;
const REVISIONS_KEPT = 5;
/** An object that a list brings, and that an earlier list did not, is new if it is no older than this. */
const NEW_FOR = HOUR;

/** One that arrives with a past, as from a backup, is not new, however young it is. */
function isNew({ createdAt = 0 }: Fact, object: Fields, { now, watched }: Observation, hasListed: boolean): boolean {
  if (!watched) return hasListed && now - createdAt < NEW_FOR;
  const { sync, operationState, conditions } = fields(object.status);
  return fields(operationState).phase === 'Running' || (sync ?? conditions) == null;
}

/** If it throws, the fact is stored all the same, since alerts must not depend on it. */
export function recordDeployments(
  kind: KindModule,
  fact: Fact,
  object: Fields,
  previous: FactHistory | undefined,
  observation: DeploymentObservation,
  hasListed: boolean,
): void {
  if (!kind.deployments || !fact.history) return;
  const before = previous ? previous.deployments : isNew(fact, object, observation, hasListed) ? {} : undefined;
  try {
    fact.history.deployments = kind.deployments(fact, object, before, observation);
  } catch {
    // Only what was remembered can be at fault, so the next event starts afresh.
    fact.history.deployments = undefined;
  }
}

/** `revision` is undefined while it cannot be told. */
export function following(
  before: Followed | undefined,
  branch: string | undefined,
  revision: string | undefined,
): Followed {
  const revisions = before?.revisions ?? [];
  const isSame = revision === undefined || revisions.at(-1) === revision;
  return { branch, revisions: isSame ? revisions : [...revisions, revision].slice(-REVISIONS_KEPT) };
}

/** Adds a record. No two have the same `seenAt`, by which workers know them. */
export function addRecord(
  records: DeploymentRecord[],
  record: Omit<DeploymentRecord, 'state' | 'images'>,
): DeploymentRecord {
  const seenAt = Math.max(record.seenAt, (records.at(-1)?.seenAt ?? 0) + 1);
  const added: DeploymentRecord = { ...record, seenAt, state: 'waiting', images: [] };
  records.push(added);
  return added;
}

/** Ends a record because a later version has taken its place. A failure stays a failure. */
export function overtake(record: DeploymentRecord, now: number): void {
  if (isFinal(record)) return;
  const ending = { state: 'overtaken', cause: undefined, error: undefined, endedAt: now } as const;
  Object.assign(record, record.state === 'failed' ? { isReplaced: true } : ending);
}

/** Copies that may be changed. Those that have ended are never changed, and so are not copied. */
export function editable(records: DeploymentRecord[] = []): DeploymentRecord[] {
  return records.map((record) => (isFinal(record) ? record : { ...record }));
}

export function isKept(record: DeploymentRecord, now: number): boolean {
  return !isFinal(record) || now - (record.endedAt ?? 0) < RECORDS_KEPT_FOR;
}

/** The records that are worth storing, without what only one in progress needs. */
export function keptOf(records: DeploymentRecord[], now: number): DeploymentRecord[] | undefined {
  const kept = records.filter((record) => isKept(record, now));
  for (const record of kept)
    if (isFinal(record) && (record.imagesBefore ?? record.health ?? record.comparedFrom))
      Object.assign(record, {
        imagesBefore: undefined,
        healthBefore: undefined,
        health: undefined,
        comparedFrom: undefined,
      });
  return nonEmpty(kept.slice(-RECORDS_KEPT));
}
