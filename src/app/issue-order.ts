import type { IssueIndex } from '../engine/issue-index.ts';
import { perObject } from '../lib/memo.ts';
import type { Issue } from '../model/issue.ts';
import { listOrder } from './issue-list.ts';

/** What lists are sorted and filtered by. Going through thousands of these is far quicker than through their issues. */
export type Listed = Pick<Issue, 'id' | 'key' | 'state' | 'severity' | 'firstSeen' | 'coveredBy'> & { issue: Issue };

export const listed = perObject((issue: Issue): Listed => {
  const { id, key, state, severity, firstSeen, coveredBy } = issue;
  return { id, key, state, severity, firstSeen, coveredBy, issue };
});

export function issuesOf(list: readonly Listed[]): Issue[] {
  return list.map(({ issue }) => issue);
}

/** Where it is, or would be, in a list that is in `listOrder`. */
function placeIn(list: Listed[], wanted: Listed): number {
  let [low, high] = [0, list.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (listOrder(list[middle] ?? wanted, wanted) < 0) low = middle + 1;
    else high = middle;
  }
  return low;
}

const lastOrders = new WeakMap<IssueIndex, Listed[]>();

/** The pending and open issues in `listOrder`. It starts from its last answer, since few change between questions. */
export function liveInOrder(index: IssueIndex): readonly Listed[] {
  const { byKey, replaced } = index;
  const last = replaced && lastOrders.get(index);
  const list = last ? [...last] : [...byKey.values()].map(listed).sort(listOrder);
  for (const [key, before] of last ? replaced : []) {
    const issue = byKey.get(key);
    if (before) list.splice(list.indexOf(listed(before)), 1);
    if (issue) list.splice(placeIn(list, listed(issue)), 0, listed(issue));
  }
  index.replaced = new Map();
  lastOrders.set(index, list);
  return list;
}
