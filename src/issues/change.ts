import type { Issue } from '../model/issue.ts';

/** What happened to one key. It may be stored only while `before` is still what the store holds. */
export type Change = { key: string; before?: Issue; live?: Issue; ended?: Issue };

/** Whether two issues would be stored alike. Most fields are shared between versions, so few are serialised. */
export function isSame(a: Issue | undefined, b: Issue | undefined): boolean {
  if (a === b || !a || !b) return a === b;
  const agree = (field: keyof Issue): boolean =>
    a[field] === b[field] || (typeof a[field] === 'object' && JSON.stringify(a[field]) === JSON.stringify(b[field]));
  return (
    (Object.keys(b) as (keyof Issue)[]).every(agree) &&
    (Object.keys(a) as (keyof Issue)[]).every((field) => field in b || a[field] === undefined)
  );
}
