import { isOptedOut } from '../argocd/install.ts';
import { isSameSubject, type Issue, type Matchable } from '../model/issue.ts';
import { affectedBy, isRollup } from '../rules/registry.ts';
import { about } from '../rules/rule.ts';
import { withTeam, type About, type TeamContext } from '../rules/team.ts';

/**
 * The members whose receivers a cause goes to. One that is still pending may be a blip, and brings in no other team.
 * A failure of shared infrastructure is known to affect all of its members, and may keep them from opening.
 */
export function membersThatRoute(cause: Issue, members: Issue[]): Issue[] {
  if (cause.state === 'pending' || (isRollup(cause) && !cause.followsMembers)) return members;
  return members.filter(({ state, subject }) => state === 'open' || isSameSubject(subject, cause.subject));
}

/** The Applications that an issue affects before they have issues of their own. */
export function affectedOf(issue: Matchable, context: TeamContext): About[] {
  const cluster = context.cache.get(issue.subject.cluster);
  return affectedBy(issue, context.cache)
    .filter((app) => cluster && !isOptedOut(app, cluster))
    .map((app) => withTeam(about(app), context));
}
