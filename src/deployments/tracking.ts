import type { Engine } from '../engine/engine.ts';
import { HOUR } from '../lib/time.ts';
import { factsOf } from '../model/cluster.ts';
import { applicationKey, isFinal, type Deployment, type DeploymentChange } from '../model/deployment.ts';
import { RECORDS_KEPT_FOR } from '../model/deployment-record.ts';
import { isManager, MANAGER_KINDS, type Fact } from '../model/facts.ts';
import { isFluxObject } from '../model/flux-facts.ts';
import type { Subject } from '../model/issue.ts';
import { usersOf } from '../rules/flux/relations.ts';
import { subjectOf } from '../rules/rule.ts';
import {
  createDeploymentIndex,
  dropDeployment,
  putDeployment,
  setApplication,
  type DeploymentIndex,
} from './deployment-index.ts';

// A worker's copy of the deployments, and of what is still to be read.

/** All of it can be rebuilt from the engine and the stored deployments. */
export type Tracking = {
  engine: Engine;
  index: DeploymentIndex;
  /** The objects to read, by `applicationKey`: at once, and at a time. */
  queue: Map<string, Subject>;
  timers: Map<string, { subject: Subject; at: number }>;
  /** By id, when to look again at who has not been compared. */
  waits: Map<string, number>;
  /** No timer is due before this. */
  earliest: number;
};

export function enqueue({ queue }: Tracking, subject: Subject): void {
  queue.set(applicationKey(subject), subject);
}

function factChanged(tracking: Tracking, fact: Fact): void {
  if (isManager(fact)) {
    const { byOpenApplication } = tracking.index;
    const mayMatter = fact.kind !== 'Application' || fact.history?.deployments?.records;
    if (mayMatter || (byOpenApplication.size > 0 && byOpenApplication.has(applicationKey(fact))))
      enqueue(tracking, subjectOf(fact));
  } else if (isFluxObject(fact) && fact.history?.deployments?.movedAt) {
    const cluster = tracking.engine.cache.get(fact.cluster);
    const users = cluster ? usersOf(fact, cluster) : [];
    if (users.length === 1) for (const user of users) enqueue(tracking, subjectOf(user));
  }
}

/** It follows the engine's facts from now on. Apply the stored deployments before the first `trackDeployments`. */
export function createTracking(engine: Engine): Tracking {
  const index = createDeploymentIndex();
  const tracking = { engine, index, queue: new Map(), timers: new Map(), waits: new Map(), earliest: Infinity };
  engine.onFact = (fact) => factChanged(tracking, fact);
  for (const cluster of engine.cache.values())
    for (const kind of MANAGER_KINDS) for (const fact of factsOf(cluster, kind)) factChanged(tracking, fact);
  return tracking;
}

/** Past this, no record of it is read any more. */
function isPast({ endedAt = Infinity }: Pick<Deployment, 'endedAt'>, now: number): boolean {
  return now - endedAt > RECORDS_KEPT_FOR + HOUR;
}

/** Applies a deployment that another worker stored, or its removal. */
export function applyDeployment(tracking: Tracking, id: string, deployment: Deployment | undefined, now: number): void {
  if (!deployment || isPast(deployment, now)) return dropDeployment(tracking.index, id);
  putDeployment(tracking.index, deployment);
  if (deployment.endedAt !== undefined) return;
  for (const application of deployment.applications) if (!isFinal(application)) enqueue(tracking, application.subject);
  tracking.waits.set(id, 0);
  tracking.earliest = 0;
}

export function dropPast({ index }: Tracking, now: number): void {
  for (const { head } of index.byId.values()) if (isPast(head, now)) dropDeployment(index, head.id);
}

/** Takes over what routing and the store added. */
export function markStored({ index }: Tracking, stored: DeploymentChange[]): void {
  for (const { deployment, changed } of stored) {
    const { applications: _, ...head } = deployment;
    const indexed = index.byId.get(head.id);
    if (!indexed) continue;
    indexed.head = head;
    for (const application of changed) setApplication(index, indexed, application);
  }
}
