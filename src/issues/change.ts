import type { Issue } from '../model/issue.ts';

/** What happened to one key. It may be stored only while `before` is still what the store holds. */
export type Change = { key: string; before?: Issue; live?: Issue; ended?: Issue };

export function isSame(a: Issue | undefined, b: Issue | undefined): boolean {
  return a === b || JSON.stringify(a) === JSON.stringify(b);
}
