import { groupBy, removeFrom } from '../lib/multimap.ts';
import type { Subject } from '../model/issue.ts';
import { RULES } from '../rules/registry.ts';
import type { Rule } from '../rules/rule.ts';
import { ruleNameOf, scopeOf, type WorkQueue } from './work-queue.ts';

// Which of the queued scopes one evaluation takes, and in what order.

/** How much one evaluation may do. The engine has no clock of its own, so `time` brings one, in milliseconds. */
export type Budget = { scopes: number; time?: { ms: number; clock: () => number } };

type Turn = [rule: Rule, scope: string];

// Read from the registry each time, as in `hasQueued`: a rule that is queued and never gets a turn would loop for ever.
const goesFirst = ({ order }: Rule): boolean => order === 'first' || order === 'rollup';
const rollupRules = (): Rule[] => RULES.filter(goesFirst);
const memberRules = (): Rule[] => RULES.filter((rule) => !goesFirst(rule));

/** The time is not looked at before this many scopes, so that a pause of the process does not waste an evaluation. */
const FEWEST_SCOPES = 50;
const MOST_URGENT = 200;
/** A rule that has been behind for this long gets a few turns in every evaluation, whatever else is queued. */
const LONGEST_WAIT = 10_000;
const TURNS_WHEN_OVERDUE = 20;

export function hasQueued({ queued }: WorkQueue): boolean {
  return RULES.some(({ name }) => queued.has(name));
}

/** Removes and yields the rule's oldest scopes. One that is enqueued meanwhile waits for the next round. */
function* oldestOf({ queued }: WorkQueue, rule: Rule, mayGoOn: () => boolean): Generator<Turn> {
  const scopes = queued.get(rule.name) ?? new Set<string>();
  let left = scopes.size;
  for (const scope of scopes) {
    if (left-- === 0 || !mayGoOn()) return;
    removeFrom(queued, rule.name, scope);
    yield [rule, scope];
  }
}

/** Removes and yields the queued scopes that are about this one object, whatever the budget. */
export function* turnsOf({ queued }: WorkQueue, object: Subject): Generator<Turn> {
  for (const rule of memberRules()) {
    const target = rule.ownTarget?.(object);
    if (target === undefined) continue;
    const scope = scopeOf(rule, object.cluster, target);
    if (!queued.get(rule.name)?.has(scope)) continue;
    removeFrom(queued, rule.name, scope);
    yield [rule, scope];
  }
}

/** The latest of the urgent scopes, in their usual order. One that is left over is still queued. */
function* latestUrgent({ queued, urgent }: WorkQueue, mayGoOn: () => boolean): Generator<Turn> {
  const byRule = groupBy(urgent.splice(-MOST_URGENT), ruleNameOf);
  for (const rule of memberRules())
    for (const scope of byRule.get(rule.name) ?? []) {
      if (!queued.get(rule.name)?.has(scope)) continue;
      if (mayGoOn()) {
        removeFrom(queued, rule.name, scope);
        yield [rule, scope];
      } else urgent.push(scope);
    }
}

function* overdue(workQueue: WorkQueue, now: number): Generator<Turn> {
  for (const rule of memberRules()) {
    let left = TURNS_WHEN_OVERDUE;
    if (Math.abs(now - (workQueue.behindSince.get(rule.name) ?? now)) >= LONGEST_WAIT)
      yield* oldestOf(workQueue, rule, () => left-- > 0);
  }
}

function noteBacklog({ queued, urgent, behindSince }: WorkQueue, now: number): void {
  for (const { name } of memberRules()) {
    if (!queued.has(name)) behindSince.delete(name);
    else if (!behindSince.has(name)) behindSince.set(name, now);
  }
  let left = 0;
  for (const scopes of queued.values()) left += scopes.size;
  // More than are queued means that some are done, and the oldest are the likeliest.
  if (urgent.length > left) urgent.splice(0, urgent.length - left);
}

/**
 * Removes and yields the scopes that fit the budget, in rounds. A round has all the queued rollups and only then any
 * members, so the time never stops it among the rollups. A large rollup is slow, and is evaluated again whenever a member
 * has changed. So its members get at least as long as it took, or a backlog of them would take quadratic time.
 */
export function* turnsWithin(workQueue: WorkQueue, now: number, { scopes, time }: Budget): Generator<Turn> {
  const clock = time?.clock ?? (() => 0);
  let [taken, endsAt] = [0, clock() + (time?.ms ?? Infinity)];
  const hasRoom = (): boolean => taken < scopes && (taken < FEWEST_SCOPES || clock() < endsAt);
  function take(): boolean {
    if (!hasRoom()) return false;
    taken++;
    return true;
  }
  for (let isFirst = true; hasRoom() && hasQueued(workQueue); isFirst = false) {
    const began = clock();
    let isCut = false;
    for (const rule of rollupRules()) yield* oldestOf(workQueue, rule, () => !(isCut ||= taken++ >= scopes));
    if (isCut) break;
    if (isFirst) {
      const took = clock() - began;
      [taken, endsAt] = [0, began + took + Math.max(took, time?.ms ?? Infinity)];
    }
    yield* latestUrgent(workQueue, take);
    if (isFirst) yield* overdue(workQueue, now);
    for (const rule of memberRules()) yield* oldestOf(workQueue, rule, take);
  }
  noteBacklog(workQueue, now);
}
