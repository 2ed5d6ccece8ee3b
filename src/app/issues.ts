import { notCheckedBy } from '../engine/engine.ts';
import { perObject } from '../lib/memo.ts';
import { causesAmong, type Issue, type NotChecked } from '../model/issue.ts';
import type { Matcher } from '../model/settings.ts';
import { showable } from '../views/showable.ts';
import { selected } from '../views/team.ts';
import { endedIssues, snapshot, type App } from './app.ts';
import type { Paging } from './cursors.ts';
import { inNamespace, listOrder, type IssueList } from './issue-list.ts';
import { issuesOf, listed, liveInOrder, type Listed } from './issue-order.ts';
import { pageOf } from './issue-pages.ts';

export type IssueQuery = {
  match?: Matcher;
  namespace?: string;
  /** By default, pending and open. */
  state?: readonly Issue['state'][];
  /** Words that must all occur in the issue's key, reason, team, project, destination, labels or text. */
  q?: string;
  /** Only the members of the issue with this key. */
  coveredBy?: string;
  /** Leaves out the issues that another one in the list covers. */
  onlyCauses?: boolean;
};

/** `total` counts the issues of all pages. `next` is the cursor of the next page, if there is one. */
type IssuePage = IssueList & { total: number; next?: string };

const searchText = perObject(({ key, reason, routingLabels, description, source }: Issue): string => {
  const { labels = {}, ...fields } = routingLabels;
  const { what, why = '', details = [] } = description;
  const pairs = Object.entries(labels).map(([label, value]) => `${label}=${value}`);
  return [key, reason, ...Object.values(fields), ...pairs, source?.repoURL, what + why, ...details]
    .join('\n')
    .toLowerCase();
});

export function withWords(issues: Issue[], q: string): Issue[] {
  const words = [...new Set(q.toLowerCase().match(/\S+/g))];
  return issues.filter((issue) => words.every((word) => searchText(issue).includes(word)));
}

function withEnded(live: readonly Listed[], ended: Issue[]): Listed[] {
  const endedIds = new Set(ended.map(({ id }) => id));
  return [...live.filter(({ id }) => !endedIds.has(id)), ...ended.map(listed)].sort(listOrder);
}

/**
 * Every issue that the query takes, worst first and the ended ones last. Each step keeps that order, and reads whole
 * issues only if the query needs them.
 */
export async function findIssues(
  app: App,
  query: IssueQuery,
): Promise<{ list: readonly Listed[]; notChecked: NotChecked[] }> {
  const { match = {}, namespace, state = ['pending', 'open'], q, coveredBy, onlyCauses } = query;
  const engine = await snapshot(app);
  const notChecked = notCheckedBy(engine);
  // Taken before the ended ones, so that one that ends meanwhile is not missed.
  const live = liveInOrder(engine.issueIndex);
  const all = state.includes('resolved') ? withEnded(live, await endedIssues(app)) : live;
  const local = namespace === undefined ? all : inNamespace(issuesOf(all), namespace, engine.cache).map(listed);
  let list = local.filter(
    (each) => state.includes(each.state) && (coveredBy === undefined || each.coveredBy === coveredBy),
  );
  if (q || Object.values(match).some((globs) => globs !== undefined)) {
    // A team's part of a rollup has its own severity and start.
    list = withWords(selected(issuesOf(list), match), q ?? '')
      .map(listed)
      .sort(listOrder);
  }
  return { list: onlyCauses ? causesAmong(list) : list, notChecked };
}

/** One page of that list. An issue that cannot be shown becomes a note. */
export async function pageOfIssues(app: App, query: IssueQuery & Paging): Promise<IssuePage> {
  const { list, notChecked } = await findIssues(app, query);
  const now = Date.now();
  const { page, next } = await pageOf(app, list, query);
  const shown = showable(issuesOf(page), now);
  return { issues: shown.issues, notChecked: [...shown.notChecked, ...notChecked], now, total: list.length, next };
}
