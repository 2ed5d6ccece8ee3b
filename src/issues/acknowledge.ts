import type { Actor } from '../model/attention.ts';
import type { Issue } from '../model/issue.ts';

/** The first to acknowledge is the owner. Returns the same object when there is nothing to change. */
export function acknowledge(issue: Issue, actor: Actor, now: number): Issue {
  return issue.ack ? issue : { ...issue, ack: { ...actor, at: now, severity: issue.severity } };
}
