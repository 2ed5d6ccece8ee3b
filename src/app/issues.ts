import { notCheckedBy } from '../engine/engine.ts';
import type { Matcher } from '../model/settings.ts';
import { resolvedSince } from '../store/issues.ts';
import { selected } from '../views/team.ts';
import { snapshot, type App } from './app.ts';
import { inNamespace, type IssueList } from './issue-list.ts';

/** The pending and open issues in the store. `all` adds those that have ended. */
export async function listIssues(
  app: App,
  query: { match?: Matcher; namespace?: string; all?: boolean },
): Promise<IssueList> {
  const engine = await snapshot(app);
  const resolved = query.all ? await resolvedSince(app.redis, 0) : [];
  const ended = new Set(resolved.map(({ id }) => id));
  const all = [...[...engine.issueIndex.byKey.values()].filter(({ id }) => !ended.has(id)), ...resolved];
  const issues = selected(inNamespace(all, query.namespace, engine.cache), query.match ?? {});
  return { issues, notChecked: notCheckedBy(engine), now: Date.now() };
}
