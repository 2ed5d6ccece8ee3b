import { HOUR, MINUTE } from '../../lib/time.ts';
import { issueKey, partsOfKey, type Category, type Issue, type Reason } from '../../model/issue.ts';
import type { Result } from '../../model/result.ts';
import { FEWEST_IN_ROLLUP } from '../../model/rollup.ts';
import { badSince } from '../../model/transitions.ts';
import { configuredFor } from '../overrides.ts';
import type { Context } from '../rule.ts';

/** Argo CD and Flux try each object again within this time, so by then a new error has reached all that it will. */
const REWORDING_ROUND = 6 * MINUTE;
/** An object that fails this long after a rollup opened did not fail with its members. */
const LATE = HOUR;

/** The kinds of subject of the rollups that are about an error. */
const ERROR_ROLLUPS = ['Error', 'Source', 'Destination'];

export function sameErrorKey(cluster: string, category: Category, signature: string): string {
  return issueKey(category, { cluster, kind: 'Error', namespace: '', name: signature });
}

/** The open rollup that has taken on this error, after all its members' errors changed to it. */
function rewordedRollup(
  issue: Issue | undefined,
  keys: string[],
  signatures: string[],
  context: Context,
): Issue | undefined {
  const { issueAt, firstCoveredBy } = context;
  const among = (member: Issue | undefined): Issue | undefined =>
    member?.causeKeys.map(issueAt).find((cause) => cause?.laterSignatures?.some((each) => signatures.includes(each)));
  const ofOthers = (key: string): Issue | undefined => (issueAt(key) ? undefined : among(firstCoveredBy(key)));
  return among(issue) ?? keys.map(ofOthers).find(Boolean);
}

/** Joining what little is left of an old rollup would only edit a message that people have stopped reading. */
function isTooLate(rollup: Issue | undefined, issue: Issue | undefined, onset: number): boolean {
  if (rollup?.openedAt === undefined || issue?.causeKeys.includes(rollup.key)) return false;
  return onset > rollup.openedAt + LATE && rollup.affected + 1 < FEWEST_IN_ROLLUP;
}

/**
 * Adds the rollups that may cover a finding, after any cause that its rule knows. When the error of a member changes,
 * it stays under its old rollup for a while. Otherwise the first members to get the new wording would be sent singly.
 */
export function withSameErrorKeys<R extends Reason>(result: Result<R>, context: Context): Result<R> {
  if (result.answer !== 'found' || !result.finding.signatures) return result;
  const { cluster, now, issueAt } = context;
  const { finding } = result;
  const { signatures = [], causeKeys: known = [] } = finding;
  const { category } = partsOfKey(result.key);
  const issue = issueAt(result.key);
  const onset = issue?.firstSeen ?? (badSince(result.transitions) ?? finding.onset)?.at ?? now;
  const own = signatures.map((signature) => sameErrorKey(cluster.name, category, signature));
  const reworded = rewordedRollup(issue, own, signatures, context);
  const keys = [...new Set([...(reworded ? [reworded.key] : []), ...own])].filter(
    (key) => !isTooLate(issueAt(key), issue, onset),
  );
  const causeKeys = [...known, ...keys];
  const old = issue?.causeKeys.findLast((key) => {
    const cause = causeKeys.includes(key) ? undefined : issueAt(key);
    return cause?.state === 'open' && ERROR_ROLLUPS.includes(cause.subject.kind);
  });
  const rewordedAt = issue?.rewordedAt ?? now;
  const leavesAt =
    rewordedAt + Math.min(REWORDING_ROUND, configuredFor(finding.reason, finding, context).for ?? Infinity);
  if (!old || now >= leavesAt) return { ...result, finding: { ...finding, causeKeys } };
  const reviewAt = Math.min(leavesAt, finding.reviewAt ?? Infinity);
  return { ...result, finding: { ...finding, causeKeys: [...causeKeys, old], rewordedAt, reviewAt } };
}
