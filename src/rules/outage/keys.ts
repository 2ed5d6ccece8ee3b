import { comparisonError } from '../../kinds/application/signals.ts';
import { perObject } from '../../lib/memo.ts';
import { REPO_SERVER, type ApplicationFact, type Outage } from '../../model/facts.ts';
import { issueKey, type Issue, type Subject } from '../../model/issue.ts';
import { subjectOf, type Context } from '../rule.ts';

export function outageSubject(cluster: string, { kind, name }: Outage): Subject {
  return { cluster, kind, namespace: '', name };
}

/** Remembered, because a change to one member has a rollup read the keys of all the others. */
const keysOf = perObject((app: ApplicationFact) => ({
  comparison: issueKey('comparison', subjectOf(app)),
  outage: app.outage && outageKey(app.cluster, app.outage),
}));

export function comparisonIssueOf(app: ApplicationFact, { issueAt }: Context): Issue | undefined {
  return issueAt(keysOf(app).comparison);
}

/**
 * Release 0.1.0 blamed some errors on another part, and stored no `followsMembers`. A rollup that it opened keeps each
 * member until that one's error changes. Otherwise an upgrade would call it resolved, and announce its members again.
 */
function isFromFirstRelease({ followsMembers, openedAt }: Issue, app: ApplicationFact): boolean {
  return followsMembers === undefined && openedAt !== undefined && (comparisonError(app)?.since ?? 0) <= openedAt;
}

/**
 * The keys of the rollups that may cover an Application. It counts toward the first. If its outage changes, it stays
 * under its open rollup while the next one forms. It does not move to the repo server's rollup, because a host that
 * hangs gives the same error as a repo server that is down.
 */
export function outageKeys(app: ApplicationFact, context: Context): string[] {
  const { issueAt } = context;
  const issue = comparisonIssueOf(app, context);
  const first = issue?.clearSince === undefined ? issueAt(issue?.causeKeys[0] ?? '') : undefined;
  if (first && isFromFirstRelease(first, app)) return [first.key];
  const own = keysOf(app).outage;
  if (!own) return [];
  const earlier = issue?.causeKeys
    .map(issueAt)
    .find((rollup) => rollup?.state === 'open' && rollup.subject.kind !== 'Error' && rollup.key !== own);
  if (!issue || !earlier) return [own];
  const isUnbroken = issue.causeKeys[0] === earlier.key && (issue.clearSince ?? earlier.clearSince) === undefined;
  return app.outage?.name === REPO_SERVER && isUnbroken ? [earlier.key, own] : [own, earlier.key];
}

export function outageKey(cluster: string, outage: Outage): string {
  return issueKey('comparison', outageSubject(cluster, outage));
}
