import { DAY } from '../lib/time.ts';
import { factAt, type Cluster } from '../model/cluster.ts';
import { applicationKey, isFinal, type DeployedApplication } from '../model/deployment.ts';
import { healthCountsAt, RECORDS_KEPT_FOR, type DeploymentRecord } from '../model/deployment-record.ts';
import type { ManagerFact } from '../model/facts.ts';
import type { Subject } from '../model/issue.ts';
import { answerForMissing } from '../rules/rule.ts';
import { deployedApplication, endedAs } from './application.ts';
import { putDeployment, recordKey, setApplication, type Indexed } from './deployment-index.ts';
import { isLate } from './expected.ts';
import { isIgnored, type Fleet } from './followers.ts';
import { deploymentId, originKey, type Origin } from './origin.ts';
import { mayYetBeNamed, originOfRecord, recordsOf, unappliedOf } from './records.ts';
import type { Tracking } from './tracking.ts';

// Joins the records that the watchers keep of each object into one deployment for each commit.

/** A cause, such as a sync window or a frozen controller, can change with no update of the object. */
export const CHECK_OPEN_EVERY = 20_000;
export const CHECK_UNCOMPARED_EVERY = 2000;
/** One that is still waiting after this is not the deployment that someone means by the same revision today. */
const JOINS_WITHIN = DAY;

/** One run in progress. */
export type Run = Tracking & { fleet: Fleet; changed: Map<Indexed, Map<string, DeployedApplication>> };

export function changesTo({ changed }: Run, deployment: Indexed): Map<string, DeployedApplication> {
  const changes = changed.get(deployment) ?? new Map<string, DeployedApplication>();
  changed.set(deployment, changes);
  return changes;
}

function save(run: Run, deployment: Indexed, latest: DeployedApplication): void {
  const key = applicationKey(latest.subject);
  const before = deployment.applications.get(key);
  const application = { ...latest, receivers: before?.receivers };
  if (JSON.stringify(before) === JSON.stringify(application)) return;
  setApplication(run.index, deployment, application);
  changesTo(run, deployment).set(key, application);
}

/** An object takes its own place in a deployment only if it was waiting there. Otherwise it is deploying a second time. */
function deploymentFor({ index, fleet }: Run, origin: Origin, fact: ManagerFact, record: DeploymentRecord): Indexed {
  const { seenAt } = record;
  const joined = [...(index.byOrigin.get(originKey(origin)) ?? [])]
    .filter((deployment) => {
      const { head, applications, open } = deployment;
      const own = applications.get(applicationKey(fact));
      if (own) return own.state === 'waiting';
      if (head.isCompared && open === 0) return isLate(fact, record, deployment, fleet);
      return seenAt - head.seenAt < JOINS_WITHIN || head.uncompared !== undefined;
    })
    .sort((a, b) => a.head.seenAt - b.head.seenAt)[0];
  if (joined) return joined;
  let at = seenAt;
  while (index.byId.has(deploymentId(origin, at))) at++;
  return putDeployment(index, {
    id: deploymentId(origin, at),
    version: 0,
    ...origin,
    seenAt,
    receivers: [],
    applications: [],
  });
}

function isRecent({ seenAt, startedAt = 0, syncedAt = 0 }: DeploymentRecord, now: number): boolean {
  return now - Math.max(seenAt, startedAt, syncedAt) < RECORDS_KEPT_FOR;
}

function neverBegan({ state, startedAt }: DeploymentRecord): boolean {
  return state === 'overtaken' && startedAt === undefined;
}

/** Returns when the record is to be read again. */
function readRecord(run: Run, record: DeploymentRecord, fact: ManagerFact, cluster: Cluster): number {
  const { index, fleet, engine } = run;
  const { now } = fleet;
  const key = applicationKey(fact);
  let deployment = index.byRecord.get(recordKey(key, record.seenAt));
  const stored = deployment?.applications.get(key);
  if (stored && isFinal(stored)) return Infinity;
  if (!deployment) {
    if (neverBegan(record) || !isRecent(record, now) || isIgnored(fact, cluster)) return Infinity;
    const origin = originOfRecord(record, fact, cluster, fleet);
    if (!origin) return mayYetBeNamed(record, now) ? now + CHECK_UNCOMPARED_EVERY : Infinity;
    deployment = deploymentFor(run, origin, fact, record);
  }
  save(run, deployment, deployedApplication(record, fact, cluster, fleet, engine.settings));
  const { head } = deployment;
  // A person says more than `automated` does.
  const initiatedBy = (head.initiatedBy === 'automated' ? undefined : head.initiatedBy) ?? record.initiatedBy;
  if ((initiatedBy && initiatedBy !== head.initiatedBy) || (record.isRollback && !head.isRollback)) {
    Object.assign(head, {
      initiatedBy: initiatedBy ?? head.initiatedBy,
      isRollback: head.isRollback ?? record.isRollback,
    });
    changesTo(run, deployment);
  }
  if (isFinal(record)) return Infinity;
  const countsAt = healthCountsAt(record);
  if (countsAt > now) return Math.min(countsAt, now + CHECK_OPEN_EVERY);
  return now + (record.state === 'failed' ? CHECK_OPEN_EVERY : CHECK_UNCOMPARED_EVERY);
}

/** Returns when the object is to be read again. */
export function readObject(run: Run, subject: Subject): number {
  const { engine, index, fleet } = run;
  const { now } = fleet;
  const key = applicationKey(subject);
  const kind = subject.kind as ManagerFact['kind'];
  const cluster = engine.cache.get(subject.cluster);
  const fact = cluster && (factAt(cluster, kind, subject.namespace, subject.name) as ManagerFact | undefined);
  const records = cluster && fact ? recordsOf(fact, cluster, fleet) : [];
  let again = Infinity;
  if (cluster && fact) {
    // So that a new record can take the place of one that was waiting for the same commit.
    const ordered = records.toSorted((a, b) => Number(neverBegan(a)) - Number(neverBegan(b)));
    for (const record of ordered) again = Math.min(again, readRecord(run, record, fact, cluster));
    if (fact.kind !== 'Application' && unappliedOf(fact, cluster)) again = Math.min(again, now + CHECK_OPEN_EVERY);
  }
  for (const deployment of Array.from(index.byOpenApplication.get(key) ?? [])) {
    const application = deployment.applications.get(key);
    if (!application || records.some(({ seenAt }) => seenAt === application.seenAt)) continue;
    const isUnknown =
      cluster &&
      !fact &&
      (!cluster.watchStatus.watched ||
        answerForMissing(cluster, kind, subject.namespace, subject.name).answer === 'unknown');
    // Flux has resumed, and has yet to say what it makes of the commit.
    const isResuming =
      cluster && fact && fact.kind !== 'Application' && unappliedOf(fact, cluster)?.seenAt === application.seenAt;
    const isSameObject = fact && (fact.createdAt ?? 0) <= application.seenAt;
    if (isUnknown) again = Math.min(again, now + CHECK_OPEN_EVERY);
    else if (isResuming) save(run, deployment, { ...application, cause: undefined });
    else save(run, deployment, endedAs(application, isSameObject ? 'overtaken' : 'removed', now));
  }
  return again;
}
