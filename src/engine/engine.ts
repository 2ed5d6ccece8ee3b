import { errorSignatures } from '../kinds/index.ts';
import { whyItFailed } from '../lib/failure.ts';
import { objectId, type Cache, type Cluster } from '../model/cluster.ts';
import type { EvidenceAnswer } from '../model/evidence.ts';
import { refOf, type Fact, type FactKind } from '../model/facts.ts';
import { distinctNotes, noteAbout, wasRouted, type Issue, type NotChecked, type Recovery } from '../model/issue.ts';
import type { ReceiverFailure, SelfStatus } from '../model/self-status.ts';
import type { Settings, Silence } from '../model/settings.ts';
import { isVisible } from '../model/watch.ts';
import { RULES } from '../rules/registry.ts';
import type { Rule, Target } from '../rules/rule.ts';
import { teamLabelOf } from '../rules/team.ts';
import { createCache } from './cache.ts';
import { forget, type EvidenceRequests } from './evidence-requests.ts';
import { createFailures, setFailures, type Failures } from './failures.ts';
import {
  applicationId,
  createIssueIndex,
  issuesUnder,
  possibleCauses,
  setIssue,
  type IssueIndex,
} from './issue-index.ts';
import { missingDiffs, stageFailureOf, unreadableObjects, unreadKinds } from './not-checked.ts';
import { forgetAll, noteChange, type SharedInputs } from './shared-inputs.ts';
import { objectsUnder } from './teams.ts';
import { refreshUnreadable, setFactIfReadable } from './unreadable.ts';
import type { WholeClusters } from './whole-clusters.ts';
import { createWorkQueue, enqueue, markUrgent, scopeOf, type WorkQueue } from './work-queue.ts';

/**
 * Facts, issues, and the queue of scopes to evaluate. All of it can be rebuilt from the stored facts and issues.
 * A worker keeps one as its mirror of the store; `scan` fills one and throws it away.
 */
export type Engine = {
  settings: Settings;
  cache: Cache;
  issueIndex: IssueIndex;
  /** By key, the issues that recovered so lately that they could recur. */
  recoveries: Map<string, Recovery>;
  workQueue: WorkQueue;
  wholeClusters: WholeClusters;
  /** As of the last evaluation. Undefined means that every scope is to be evaluated anyway. */
  sharedInputs?: SharedInputs;
  notes: Map<string, NotChecked[]>;
  failures: Failures;
  /** The facts for which a rule could not say what to evaluate, by step, and when it was last asked. */
  untargeted: { facts: Map<string, Fact>; triedAt: number };
  silences: Map<string, Silence>;
  selfStatus?: SelfStatus;
  /** Absent when issues should not wait for evidence. */
  evidenceRequests?: EvidenceRequests;
  /** Told of each fact that is applied, or removed. It must not throw. */
  onFact?: (fact: Fact) => void;
};

export function createEngine(settings: Settings): Engine {
  return {
    settings,
    cache: createCache(settings.clusters),
    issueIndex: createIssueIndex(),
    recoveries: new Map(),
    workQueue: createWorkQueue(),
    wholeClusters: { waiting: new Set(), heldNames: new Set(), held: createWorkQueue() },
    notes: new Map(),
    failures: createFailures(),
    untargeted: { facts: new Map(), triedAt: 0 },
    silences: new Map(),
  };
}

/** `previous` is the fact that this one replaces. If it `isNews`, the object's own scopes go before any backlog. */
export function enqueueScopesOf(engine: Engine, fact: Fact, previous?: Fact, isNews = false): void {
  const { cache, workQueue, issueIndex } = engine;
  const cluster = cache.get(fact.cluster);
  if (!cluster) return;
  // The rollup of an error must see what became of a member before that member's issue ends.
  const hadError = errorSignatures(previous ?? fact).length > 0;
  // A parent keeps its place behind the children whose issues may cover its own.
  const isUrgent = isNews && !('children' in fact && fact.children);
  const failed: NotChecked[] = [];
  for (const rule of RULES) {
    let targets: Target[];
    try {
      targets =
        (previous && rule.targetsOfChange?.(previous, fact, cluster, cache)) ??
        (previous
          ? rule.targets(previous, cluster, cache).concat(rule.targets(fact, cluster, cache))
          : rule.targets(fact, cluster, cache));
    } catch {
      targets = targetsAfterFailure(engine, rule, fact, cluster, failed);
    }
    const urgentTarget = isUrgent && targets.length > 0 && rule.order !== 'last' ? rule.ownTarget?.(fact) : undefined;
    for (const [name, target] of targets) {
      const scope = scopeOf(rule, name, target);
      enqueue(workQueue, scope);
      if (target === urgentTarget && name === fact.cluster) markUrgent(workQueue, scope);
      if (hadError) for (const issue of issuesUnder(issueIndex, 'byScope', scope)) enqueueCauses(engine, issue);
    }
  }
  setUntargeted(engine, fact, failed);
}

/** It may be only the previous fact that throws. What depended on that is unknown, so all the rule's issues are evaluated. */
function targetsAfterFailure(engine: Engine, rule: Rule, fact: Fact, cluster: Cluster, failed: NotChecked[]): Target[] {
  try {
    const targets = rule.targets(fact, cluster, engine.cache);
    for (const scope of engine.issueIndex.byScope.keys())
      if (scope.startsWith(`${rule.name}|`)) enqueue(engine.workQueue, scope);
    return targets;
  } catch (error) {
    failed.push(noteAbout(fact, `the ${rule.name} rule: ${whyItFailed(error)}`));
    return [];
  }
}

function setUntargeted({ failures, untargeted }: Engine, fact: Fact, failed: NotChecked[]): void {
  if (failed.length === 0 && untargeted.facts.size === 0) return;
  const step = `targets ${fact.cluster} ${objectId(fact.kind, refOf(fact))}`;
  setFailures(failures, step, failed);
  if (failed.length > 0) untargeted.facts.set(step, fact);
  else untargeted.facts.delete(step);
}

/** Enqueues what depends on the objects that have become unreadable, or readable again. */
export function applyUnreadable(engine: Engine, cluster: Cluster): void {
  const changed = refreshUnreadable(cluster);
  if (changed.length === 0) return;
  setFailures(engine.failures, `read ${cluster.name}`, unreadableObjects(cluster));
  for (const id of changed) {
    const [kind, ...ref] = id.split('/');
    const fact = cluster.facts.get(kind as FactKind)?.get(ref.join('/'));
    if (fact) enqueueScopesOf(engine, fact);
    // An object that was deleted while unreadable has no fact to say what depends on it.
    else if (!cluster.unreadable.has(id) && engine.sharedInputs) forgetAll(engine.sharedInputs, engine.cache);
  }
}

function enqueueCauses({ issueIndex, workQueue }: Engine, issue: Issue): void {
  for (const key of possibleCauses(issue).concat(issue.coveredBy ?? [])) {
    const cause = issueIndex.byKey.get(key);
    if (cause) enqueue(workQueue, cause.scope);
  }
}

/** Enqueues what may take its team from this object. */
function enqueueUnder(engine: Engine, fact: Fact): void {
  const under = objectsUnder(fact, engine);
  for (const each of under) enqueueScopesOf(engine, each);
  for (const app of [fact, ...under].filter(({ kind }) => kind === 'Application'))
    for (const { scope } of issuesUnder(engine.issueIndex, 'byApplication', applicationId(app)))
      enqueue(engine.workQueue, scope);
}

/** Applies a fact, or its removal. */
export function applyFact(engine: Engine, clusterName: string, kind: FactKind, ref: string, fact?: Fact): void {
  const cluster = engine.cache.get(clusterName);
  if (!cluster) return;
  const unindexed = cluster.unindexed.size;
  const { previous, current } = setFactIfReadable(cluster, kind, ref, fact);
  if (current?.pastLimits ?? previous?.pastLimits) {
    const notes = current?.pastLimits?.map((why) => noteAbout(current, why));
    setFailures(engine.failures, `limits ${clusterName} ${objectId(kind, ref)}`, notes ?? []);
  }
  const changed = current ?? previous;
  if (changed) engine.onFact?.(changed);
  if (cluster.unindexed.size !== unindexed) engine.sharedInputs?.toCheck.add(cluster);
  if (changed && engine.sharedInputs) {
    noteChange(engine.sharedInputs, cluster, engine.cache, previous, current);
    enqueueScopesOf(engine, changed, current && previous, true);
    const isRelabelled = teamLabelOf(previous, engine.settings) !== teamLabelOf(current, engine.settings);
    // Everything is evaluated anyway once the cluster can be seen.
    if (isRelabelled && isVisible(cluster.watchStatus)) enqueueUnder(engine, changed);
  }
  if (previous && !current) setUntargeted(engine, previous, []);
}

/** Enqueues nothing: only the stale rule reads the time of a comparison, and that rule runs periodically. */
export function applyReconciledAt({ cache }: Engine, clusterName: string, ref: string, reconciledAt: number): void {
  const app = cache.get(clusterName)?.facts.get('Application')?.get(ref);
  if (app?.kind === 'Application') app.reconciledAt = reconciledAt;
}

/** Applies the evidence read from an Application's resources, or its removal. */
export function applyEvidence(engine: Engine, clusterName: string, app: string, answer?: EvidenceAnswer): void {
  const cluster = engine.cache.get(clusterName);
  if (answer) cluster?.evidence.set(app, answer);
  else cluster?.evidence.delete(app);
  const fact = cluster?.facts.get('Application')?.get(app);
  if (fact && engine.sharedInputs) enqueueScopesOf(engine, fact, fact, true);
}

function causeState(issue: Issue | undefined): string | undefined {
  if (!issue) return undefined;
  const { reason, state, coveredBy, frozenBy, clearSince } = issue;
  return `${reason} ${state} ${coveredBy} ${frozenBy} ${clearSince} ${wasRouted(issue)} ${issue.laterSignatures?.at(-1)} ${issue.stageFailure}`;
}

/** Stores an issue, and enqueues its causes and its members, since they depend on each other. */
export function putIssue(engine: Engine, key: string, issue: Issue | undefined): void {
  const { issueIndex, workQueue, evidenceRequests } = engine;
  const previous = issueIndex.byKey.get(key);
  setIssue(issueIndex, key, issue);
  if (evidenceRequests && !issue) forget(evidenceRequests, key);
  for (const side of [previous, issue]) if (side) enqueueCauses(engine, side);
  if (causeState(previous) === causeState(issue)) return;
  for (const member of issuesUnder(issueIndex, 'byCause', key)) enqueue(workQueue, member.scope);
}

/** Applies an issue read from the store, or its removal. */
export function applyIssue(engine: Engine, key: string, issue?: Issue): void {
  const known = engine.issueIndex.byKey.get(key);
  if (known?.id === issue?.id && known?.version === issue?.version) return;
  putIssue(engine, key, issue);
  for (const side of [known, issue]) if (side) enqueue(engine.workQueue, side.scope);
}

export function applyRecovery({ recoveries }: Engine, key: string, recovery?: Recovery): void {
  if (recovery) recoveries.set(key, recovery);
  else recoveries.delete(key);
}

export function applySilence({ silences, issueIndex, workQueue }: Engine, id: string, silence?: Silence): void {
  if (silence) silences.set(id, silence);
  else silences.delete(id);
  for (const scope of issueIndex.byScope.keys()) enqueue(workQueue, scope);
}

export function applyReceiverFailure(
  { selfStatus }: Engine,
  receiver: string,
  receiverFailure?: ReceiverFailure,
): void {
  if (receiverFailure) selfStatus?.receiverFailures.set(receiver, receiverFailure);
  else selfStatus?.receiverFailures.delete(receiver);
}

export function notCheckedBy({ cache, notes, failures, issueIndex }: Engine): NotChecked[] {
  return distinctNotes([
    ...[...cache.values()].flatMap(unreadKinds),
    ...[...cache.values()].flatMap(missingDiffs),
    ...[...failures.byStep.values(), ...notes.values()].flat(),
    // A command runs few of the stages, so it learns of their failures from the stored issues.
    ...[...issueIndex.byKey.values()].filter(({ stageFailure }) => stageFailure).flatMap(stageFailureOf),
  ]);
}
