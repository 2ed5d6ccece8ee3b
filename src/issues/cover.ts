import { worseOf, type Issue } from '../model/issue.ts';
import type { Route } from '../model/settings.ts';
import { receiversFor } from '../routing/routes.ts';
import { issuesUnder, leansOn, type Ledger } from './ledger.ts';

function directCover(issue: Issue, ledger: Ledger): Issue | undefined {
  // A freeze holds back what is pending. What was already open keeps its own voice.
  const keys = issue.state === 'pending' ? leansOn(issue) : issue.coverKeys;
  for (const key of keys) {
    const cover = ledger.byKey.get(key);
    if (cover) return cover;
  }
  return undefined;
}

/** Covers nest: drift under a comparison error, under an unreachable Git host. The outermost one speaks. */
function speakerFor(issue: Issue, ledger: Ledger): Issue | undefined {
  const cover = directCover(issue, ledger);
  return cover && (speakerFor(cover, ledger) ?? cover);
}

/** Every issue that this one covers, at any depth. */
export function membersOf(issue: Issue, ledger: Ledger): Issue[] {
  return issuesUnder(ledger, 'byCover', issue.key)
    .filter((member) => directCover(member, ledger)?.key === issue.key)
    .flatMap((member) => [member, ...membersOf(member, ledger)]);
}

function isDue(issue: Issue): boolean {
  return issue.state === 'open' && issue.clearSince === undefined;
}

/** Decides who speaks for an issue, how severe it is with its members, and who is to be told. */
export function withCover(issue: Issue, ledger: Ledger, routes: Route[]): Issue {
  const coveredBy = speakerFor(issue, ledger)?.key;
  // What is recovering gets no louder and reaches no one new.
  if (issue.clearSince !== undefined) return { ...issue, coveredBy };
  const members = membersOf(issue, ledger);
  const severity = members
    .filter(isDue)
    .reduce((worst, member) => worseOf(worst, member.ruleSeverity), issue.ruleSeverity);
  const next = { ...issue, severity, coveredBy };
  if (!isDue(issue) || coveredBy !== undefined || severity === 'info') return next;
  return { ...next, audience: [...new Set([...issue.audience, ...receiversFor(next, members, routes)])] };
}
