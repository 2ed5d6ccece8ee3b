import { addTo, removeFrom, type MultiMap } from '../lib/multimap.ts';
import type { Rule } from '../rules/rule.ts';

export type WorkQueue = {
  /** The scopes to evaluate now, by rule name, oldest first. */
  queued: MultiMap<string>;
  /** Those of them whose own object has changed or whose timer has ended, oldest first. Some may be done already. */
  urgent: string[];
  /** By rule name, since when an evaluation has left some of its scopes queued. */
  behindSince: Map<string, number>;
  /** When to evaluate the others. */
  timers: Map<string, number>;
  earliest: number;
};

export function createWorkQueue(): WorkQueue {
  return { queued: new Map(), urgent: [], behindSince: new Map(), timers: new Map(), earliest: Infinity };
}

export function scopeOf(rule: Rule, cluster: string, target: string): string {
  return `${rule.name}|${cluster}|${target}`;
}

export function ruleNameOf(scope: string): string {
  return scope.slice(0, scope.indexOf('|'));
}

export function partsOf(scope: string): { cluster: string; target: string } {
  const from = scope.indexOf('|') + 1;
  const to = scope.indexOf('|', from);
  return { cluster: scope.slice(from, to), target: scope.slice(to + 1) };
}

export function enqueue(workQueue: WorkQueue, scope: string): void {
  addTo(workQueue.queued, ruleNameOf(scope), scope);
}

export function enqueueFixed(workQueue: WorkQueue, rules: Rule[], cluster: string): void {
  for (const rule of rules)
    for (const target of rule.fixedTargets ?? []) enqueue(workQueue, scopeOf(rule, cluster, target));
}

/** Those that are urgent stay so, and a rule that is behind stays so. */
export function moveScopes(from: WorkQueue, to: WorkQueue, moves: (scope: string) => boolean): void {
  for (const [rule, scopes] of from.queued) {
    const since = from.behindSince.get(rule) ?? Infinity;
    for (const scope of scopes) {
      if (!moves(scope)) continue;
      removeFrom(from.queued, rule, scope);
      addTo(to.queued, rule, scope);
      if (since < (to.behindSince.get(rule) ?? Infinity)) to.behindSince.set(rule, since);
    }
    if (!from.queued.has(rule)) from.behindSince.delete(rule);
  }
  for (const scope of from.urgent.splice(0)) markUrgent(moves(scope) ? to : from, scope);
}

export function markUrgent({ urgent }: WorkQueue, scope: string): void {
  if (urgent.at(-1) !== scope) urgent.push(scope);
}

export function setTimer(workQueue: WorkQueue, scope: string, at: number): void {
  if (at === Infinity) workQueue.timers.delete(scope);
  else workQueue.timers.set(scope, at);
  workQueue.earliest = Math.min(workQueue.earliest, at);
}

/** `earliest` may be too early, never too late, so most calls need no pass over the timers. */
export function enqueueDue(workQueue: WorkQueue, now: number): void {
  if (now < workQueue.earliest) return;
  workQueue.earliest = Infinity;
  for (const [scope, at] of workQueue.timers) {
    if (at > now) {
      workQueue.earliest = Math.min(workQueue.earliest, at);
    } else {
      workQueue.timers.delete(scope);
      enqueue(workQueue, scope);
      markUrgent(workQueue, scope);
    }
  }
}
