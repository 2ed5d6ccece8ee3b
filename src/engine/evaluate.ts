import { whyItFailed } from '../lib/failure.ts';
import { isUnreadable } from '../model/cluster.ts';
import { noteAbout, wasRouted, type Change, type Issue, type NotChecked, type Staged } from '../model/issue.ts';
import { EXCLUDED, type Evaluation, type Result } from '../model/result.ts';
import { FEWEST_IN_ROLLUP } from '../model/rollup.ts';
import type { Silence } from '../model/settings.ts';
import { isVisible } from '../model/watch.ts';
import { loweredMembers } from '../rules/member-overrides.ts';
import { isRollup } from '../rules/registry.ts';
import type { Rule } from '../rules/rule.ts';
import { membersOf, objectsThatMayCover } from './causes.ts';
import { applyIssue, applyRecovery, putIssue, type Engine } from './engine.ts';
import { advanceWithEvidence } from './evidence-requests.ts';
import { RETRY_FAILED_AFTER, ruleFailure, setFailures } from './failures.ts';
import { flappingOfMembers } from './flapping.ts';
import { firstUnder, issuesUnder } from './issue-index.ts';
import { advance } from './lifecycle.ts';
import { stageFailureOf } from './not-checked.ts';
import { enqueueOutdated } from './outdated.ts';
import { recoveryOf, withRecurrence } from './recurrence.ts';
import { hasQueued, turnsOf, turnsWithin, type Budget } from './schedule.ts';
import { silencesOf } from './silences.ts';
import { heldForItsCause } from './whole-clusters.ts';
import { partsOf, setTimer } from './work-queue.ts';

/** `members` are the issues that this one covers, at any depth. */
type StageContext = Pick<Engine, 'cache' | 'settings' | 'issueIndex' | 'recoveries'> & {
  members: Issue[];
  silences: Silence[];
  now: number;
};

/** One thing that is done to every live issue after its rule has answered. service/pipeline.ts lists them. */
export type Stage = (issue: Issue, context: StageContext) => Staged;

/** One evaluation in progress. `changes` holds the net change of each key. */
type Run = {
  engine: Engine;
  now: number;
  stages: Stage[];
  silences: Silence[];
  changes: Map<string, Change>;
};

/** Whether two issues would be stored alike. Most fields are shared between versions, so few are serialised. */
function isSame(a: Issue | undefined, b: Issue | undefined): boolean {
  if (a === b || !a || !b) return a === b;
  const agree = (field: keyof Issue): boolean =>
    a[field] === b[field] || (typeof a[field] === 'object' && JSON.stringify(a[field]) === JSON.stringify(b[field]));
  return (
    (Object.keys(b) as (keyof Issue)[]).every(agree) &&
    (Object.keys(a) as (keyof Issue)[]).every((field) => field in b || a[field] === undefined)
  );
}

function record(run: Run, key: string, live: Issue | undefined, ended?: Issue): void {
  const { engine, changes, now } = run;
  const current = engine.issueIndex.byKey.get(key);
  if (isSame(current, live)) return;
  const change = changes.get(key) ?? { key, before: current };
  const version = (change.before?.version ?? 0) + 1;
  // An occurrence that began within this evaluation was never stored, so there is nothing to close.
  if (ended && ended.id === change.before?.id) {
    change.ended = { ...ended, version };
    applyRecovery(engine, key, recoveryOf(ended));
  }
  const isNew = live && live.id !== current?.id;
  const next = isNew ? withRecurrence(live, engine.recoveries.get(key), now) : live;
  change.live = next && { ...next, version };
  changes.set(key, change);
  putIssue(engine, key, change.live);
}

/** Undefined while the cluster's watches are down. */
function evaluationOf({ engine, now }: Run, rule: Rule, scope: string): Evaluation | undefined {
  const { cache, settings, issueIndex, selfStatus } = engine;
  const { cluster: name, target } = partsOf(scope);
  const cluster = cache.get(name);
  if (!cluster) return { results: [], otherwise: EXCLUDED };
  if (!rule.runsWhileBlind && !isVisible(cluster.watchStatus)) return undefined;
  const issueAt = (key: string): Issue | undefined => issueIndex.byKey.get(key);
  const issuesInScope = (): Issue[] => issuesUnder(issueIndex, 'byScope', scope);
  const issuesCoveredBy = (key: string): Issue[] => issuesUnder(issueIndex, 'byCause', key);
  try {
    return rule.evaluate(target, {
      cache,
      cluster,
      settings,
      selfStatus,
      now,
      issueAt,
      issuesInScope,
      issuesCoveredBy,
      firstCoveredBy: (key) => firstUnder(issueIndex, 'byCause', key),
      recoveredAt: (key) => engine.recoveries.get(key)?.endedAt,
    });
  } catch (error) {
    return { results: [], failures: [ruleFailure(rule, name, target, error)] };
  }
}

function allResults({ results, otherwise }: Evaluation, issuesInScope: () => Issue[]): Result[] {
  if (!otherwise) return results;
  const evaluated = new Set(results.map(({ key }) => key));
  const others = issuesInScope().filter(({ key }) => !evaluated.has(key));
  return [...results, ...others.map(({ key }) => ({ key, ...otherwise }))];
}

/** Whether an answer rests on objects that cannot be read: the issue's own, or enough members to keep a rollup open. */
function restsOnUnreadable({ cache }: Engine, result: Result, issue: Issue | undefined, members: Issue[]): boolean {
  const isUnread = ({ subject }: Pick<Issue, 'subject'>): boolean => {
    const cluster = cache.get(subject.cluster);
    return cluster !== undefined && isUnreadable(cluster, subject);
  };
  if (result.answer === 'found') return isUnread(result.finding);
  if (issue && isUnread(issue)) return true;
  return members.filter((member) => member.clearSince === undefined && isUnread(member)).length >= FEWEST_IN_ROLLUP;
}

/** A stage that throws is tried without the members on which a stage fails, and otherwise leaves the issue as it is. */
function attempt(stage: Stage, issue: Issue, context: StageContext): Staged & { failure?: string } {
  try {
    return stage(issue, context);
  } catch (error) {
    const members = context.members.filter(({ stageFailure }) => !stageFailure);
    if (members.length < context.members.length) return attempt(stage, issue, { ...context, members });
    return { issue, failure: `its ${issue.reason} may go to no one: ${whyItFailed(error)}` };
  }
}

/** Adds to `failed`, and records it. Returns when a stage may next change an issue of the scope, or it is tried again. */
function applyStages(run: Run, scope: string, issues: Issue[], failed: NotChecked[]): number {
  const { engine, now, stages, silences } = run;
  const { issueIndex, cache, settings, recoveries } = engine;
  let evaluateAt = Infinity;
  for (let issue of issues) {
    const members = loweredMembers(issue, membersOf(issue, issueIndex), settings);
    const context = { cache, settings, issueIndex, recoveries, members, silences, now };
    let stageFailure: string | undefined;
    for (const stage of stages) {
      const staged = attempt(stage, issue, context);
      stageFailure ??= staged.failure;
      issue = staged.issue;
      evaluateAt = Math.min(evaluateAt, staged.evaluateAt ?? Infinity);
    }
    if (stageFailure !== issue.stageFailure) issue = { ...issue, stageFailure };
    failed.push(...stageFailureOf(issue));
    record(run, issue.key, issue);
  }
  setFailures(engine.failures, scope, failed);
  return failed.length > 0 ? Math.min(evaluateAt, now + RETRY_FAILED_AFTER) : evaluateAt;
}

/**
 * Routing cannot be taken back, so neither the queue's order nor the budget may keep an issue ahead of its cause.
 * Says whether it evaluated anything.
 */
function evaluateCauses(run: Run, issues: Issue[]): boolean {
  const { issueIndex, workQueue } = run.engine;
  let hasEvaluated = false;
  for (const issue of issues) {
    if (issue.state !== 'open' || wasRouted(issue)) continue;
    for (const object of objectsThatMayCover(issue, issueIndex))
      for (const [rule, other] of turnsOf(workQueue, object)) {
        evaluateScope(run, rule, other);
        hasEvaluated = true;
      }
  }
  return hasEvaluated;
}

function evaluateScope(run: Run, rule: Rule, scope: string): void {
  const { engine, now } = run;
  const { issueIndex, cache, settings, evidenceRequests } = engine;
  const issuesInScope = (): Issue[] => issuesUnder(issueIndex, 'byScope', scope);
  const evaluation = evaluationOf(run, rule, scope);
  if (evaluation?.notChecked?.length) engine.notes.set(scope, evaluation.notChecked);
  else engine.notes.delete(scope);
  // While the watches are down nothing opens or resolves, but snoozes still end and issues still escalate.
  if (!evaluation) return setTimer(engine.workQueue, scope, applyStages(run, scope, issuesInScope(), []));

  let evaluateAt = evaluation.evaluateAt ?? Infinity;
  let hasCauseEnded = false;
  const failed = [...(evaluation.failures ?? [])];
  for (const answered of allResults(evaluation, issuesInScope)) {
    const result = heldForItsCause(engine, scope, answered);
    const issue = issueIndex.byKey.get(result.key);
    if (!issue && result.answer !== 'found') continue;
    const members = issue && isRollup(issue) ? issuesUnder(issueIndex, 'byCause', issue.key) : [];
    if (restsOnUnreadable(engine, result, issue, members)) continue;
    try {
      const context = { scope, cache, settings, now, members, memberFlapping: flappingOfMembers(result.key, members) };
      const update = evidenceRequests
        ? advanceWithEvidence(evidenceRequests, issue, result, context)
        : advance(issue, result, context);
      record(run, result.key, update.live, update.ended);
      evaluateAt = Math.min(evaluateAt, update.evaluateAt ?? Infinity);
      if (issue && !update.live && issueIndex.byCause.has(result.key)) hasCauseEnded = true;
    } catch (error) {
      const subject = result.answer === 'found' ? result.finding.subject : issue?.subject;
      if (subject) failed.push(noteAbout(subject, whyItFailed(error)));
    }
  }
  // A narrower rollup may take over from the one that ended, and must do so before its members are announced.
  if (hasCauseEnded) return evaluateScope(run, rule, scope);

  let issues = issuesInScope();
  // In a circle of causes, that comes back to this scope.
  if (evaluateCauses(run, issues)) issues = issuesInScope();
  setTimer(engine.workQueue, scope, Math.min(evaluateAt, applyStages(run, scope, issues, failed)));
}

export function hasWork({ workQueue, wholeClusters }: Engine): boolean {
  return hasQueued(workQueue) || wholeClusters.waiting.size > 0 || wholeClusters.current !== undefined;
}

/**
 * Evaluates what is queued or due, as far as the budget goes, and returns the changes to store.
 * They are already in the engine: call `rollBack` if the store refuses them.
 */
export function evaluate(
  engine: Engine,
  now: number,
  stages: Stage[],
  budget: Budget = { scopes: Infinity },
): Change[] {
  enqueueOutdated(engine, now, budget.scopes);
  const current: Run = {
    engine,
    now,
    stages,
    silences: silencesOf(engine, now),
    changes: new Map(),
  };
  for (const [rule, scope] of turnsWithin(engine.workQueue, now, budget)) evaluateScope(current, rule, scope);
  return [...current.changes.values()].filter(({ before, live }) => before ?? live);
}

export function rollBack(engine: Engine, changes: Change[]): void {
  for (const { key, before } of changes) applyIssue(engine, key, before);
}
