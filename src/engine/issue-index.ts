import { addTo, removeFrom, type MultiMap } from '../lib/multimap.ts';
import type { Issue, Subject } from '../model/issue.ts';

/** The pending and open issues, by key, by scope, by each key that could cover them, and by their `application`. */
export type IssueIndex = Record<IndexName, MultiMap<string>> & {
  byKey: Map<string, Issue>;
  /** Once it is set, what each changed key held before. It is dropped when too many have changed to follow one by one. */
  replaced?: Map<string, Issue | undefined>;
};

const MOST_REPLACED = 500;

type IndexName = 'byScope' | 'byCause' | 'byApplication';

export function createIssueIndex(): IssueIndex {
  return { byKey: new Map(), byScope: new Map(), byCause: new Map(), byApplication: new Map() };
}

export function applicationId({ cluster, namespace, name }: Omit<Subject, 'kind'>): string {
  return `${cluster}/${namespace}/${name}`;
}

export function possibleCauses({ causeKeys, frozenBy }: Issue): string[] {
  return frozenBy === undefined ? causeKeys : [frozenBy, ...causeKeys];
}

/** Stores an issue, or removes it when `issue` is undefined. */
export function setIssue(issueIndex: IssueIndex, key: string, issue: Issue | undefined): void {
  const previous = issueIndex.byKey.get(key);
  const { replaced } = issueIndex;
  if (replaced && !replaced.has(key) && replaced.set(key, previous).size > MOST_REPLACED)
    issueIndex.replaced = undefined;
  if (previous) {
    removeFrom(issueIndex.byScope, previous.scope, key);
    if (previous.application) removeFrom(issueIndex.byApplication, applicationId(previous.application), key);
    for (const cause of possibleCauses(previous)) removeFrom(issueIndex.byCause, cause, key);
  }
  if (issue) {
    issueIndex.byKey.set(key, issue);
    addTo(issueIndex.byScope, issue.scope, key);
    if (issue.application) addTo(issueIndex.byApplication, applicationId(issue.application), key);
    for (const cause of possibleCauses(issue)) addTo(issueIndex.byCause, cause, key);
  } else {
    issueIndex.byKey.delete(key);
  }
}

export function issuesUnder(issueIndex: IssueIndex, index: IndexName, name: string): Issue[] {
  return [...(issueIndex[index].get(name) ?? [])]
    .map((key) => issueIndex.byKey.get(key))
    .filter((issue) => issue !== undefined);
}

export function firstUnder(issueIndex: IssueIndex, index: IndexName, name: string): Issue | undefined {
  const [key] = issueIndex[index].get(name) ?? [];
  return key === undefined ? undefined : issueIndex.byKey.get(key);
}
