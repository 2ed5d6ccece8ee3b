import { plainLine } from '../lib/text.ts';
import { keyOfOccurrence } from '../model/issue.ts';

/** The page of whichever occurrence of a key is the latest. */
function keyPath(key: string): string {
  return `/issues/${encodeURIComponent(plainLine(key))}`;
}

/** The list of issues, narrowed to the teams of a digest if it has any. */
export function listPath(teams: string[] = []): string {
  return teams.length > 0 ? `/?${new URLSearchParams(teams.map((team) => ['team', team])).toString()}` : '/';
}

/** The page of one occurrence, so that an old message never shows a later one as its own. */
export function issuePath(id: string): string {
  const key = keyOfOccurrence(id);
  return `${keyPath(key)}?occurrence=${id.slice(key.length + 1)}`;
}

/** The page of one deployment, or with no id, of them all. */
export function deploymentPath(id?: string): string {
  return id ? `/deployments?id=${encodeURIComponent(id)}` : '/deployments';
}
