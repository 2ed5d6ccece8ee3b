import { KINDS } from '../kinds/index.ts';
import { MINUTE } from '../lib/time.ts';
import {
  isFiring,
  issueKey,
  partsOfKey,
  wasRouted,
  worseOf,
  type Issue,
  type Staged,
  type Subject,
} from '../model/issue.ts';
import { definitionOf } from '../rules/registry.ts';
import { issuesUnder, possibleCauses, type IssueIndex } from './issue-index.ts';

/** How long a cause that has not opened may hold back an open issue. A hanging sync, at an hour, must fit in. */
const LONGEST_HOLD = 75 * MINUTE;

/** A cause may miss its time by this much, as while Flux retries or a rollup forms. */
const OVERDUE_HOLD = 15 * MINUTE;

/** A frozen cause cannot open, so this only leaves time for the issue that froze it to be announced. */
const FROZEN_HOLD = 5 * MINUTE;

function firstCauseOf(issue: Issue, issueIndex: IssueIndex): Issue | undefined {
  // The issue in `frozenBy` covers only pending issues. One that was already open keeps its own message.
  const keys = issue.state === 'pending' ? possibleCauses(issue) : issue.causeKeys;
  for (const key of keys) {
    const cause = issueIndex.byKey.get(key);
    // A cause that could not be routed must not keep its members from being sent.
    if (cause && (!cause.stageFailure || wasRouted(cause))) return cause;
  }
  return undefined;
}

/** Objects can wait for each other in a circle. Of such issues, the one with the lowest key has no parent, and is sent. */
function parentOf(issue: Issue, issueIndex: IssueIndex): Issue | undefined {
  const parent = firstCauseOf(issue, issueIndex);
  if (!parent) return undefined;
  const passed = new Set<string>();
  for (
    let cause: Issue | undefined = parent;
    cause && cause.key >= issue.key && !passed.has(cause.key);
    cause = firstCauseOf(cause, issueIndex)
  ) {
    if (cause.key === issue.key) return undefined;
    passed.add(cause.key);
  }
  return parent;
}

/** Causes nest: drift under a comparison error, under an unreachable Git host. The last one, the root, is announced. */
function causesOf(issue: Issue, issueIndex: IssueIndex): Issue[] {
  const cause = parentOf(issue, issueIndex);
  return cause ? [cause, ...causesOf(cause, issueIndex)] : [];
}

/** The other objects whose issue would cover this one, if they had one. Rollups are evaluated first, so they do not count. */
export function objectsThatMayCover({ key, category, causeKeys }: Issue, { byKey }: IssueIndex): Subject[] {
  return causeKeys.flatMap((cause) => {
    if (byKey.has(cause)) return [];
    const { subject } = partsOfKey(cause);
    // An object's issues with no suffix to their keys come from one scope, which has just been evaluated.
    return Object.hasOwn(KINDS, subject.kind) && issueKey(category, subject) !== key ? subject : [];
  });
}

/** Every issue that this one covers, at any depth. */
export function membersOf(issue: Issue, issueIndex: IssueIndex): Issue[] {
  return issuesUnder(issueIndex, 'byCause', issue.key)
    .filter((member) => parentOf(member, issueIndex)?.key === issue.key)
    .flatMap((member) => [member, ...membersOf(member, issueIndex)]);
}

/** Until when one of these causes, none of which is firing, may still be expected to open. */
function holdEndsAt([cause, ...outer]: Issue[], heldSince: number): number {
  if (!cause) return heldSince;
  if (cause.frozenBy !== undefined) return heldSince + FROZEN_HOLD;
  const longest = heldSince + (definitionOf(cause.reason).holdsFor ?? LONGEST_HOLD);
  const overdueAt = cause.state === 'pending' ? Math.max(cause.dueAt, heldSince) + OVERDUE_HOLD : Infinity;
  return Math.max(Math.min(longest, overdueAt), holdEndsAt(outer, heldSince));
}

type Cover = Pick<Issue, 'coveredBy' | 'heldSince'> & { endsAt?: number };

function coverOf(issue: Issue, causes: Issue[], now: number): Cover {
  const root = causes.at(-1);
  if (!root) return {};
  // A message that has been sent must not point at an issue that no one was told of.
  if (wasRouted(issue)) return wasRouted(root) ? { coveredBy: root.key } : {};
  const announced = causes.findLast(wasRouted);
  if (announced) return { coveredBy: announced.key };
  // Of the open issues in a chain, only the outermost stops waiting. It then covers the rest.
  if (issue.state === 'pending' || causes.some(isFiring)) return { coveredBy: root.key };
  const heldSince = issue.heldSince ?? now;
  const endsAt = holdEndsAt(causes, heldSince);
  return now < endsAt ? { coveredBy: root.key, heldSince, endsAt } : { heldSince };
}

/** Marks an issue as covered by its root cause. A cause becomes as severe as the worst issue that it covers. */
export function groupUnderCause(
  issue: Issue,
  { members, issueIndex, now }: { members: Issue[]; issueIndex: IssueIndex; now: number },
): Staged {
  const { coveredBy, heldSince, endsAt } = coverOf(issue, causesOf(issue, issueIndex), now);
  // An issue that is recovering does not rise in severity.
  const severity =
    issue.clearSince === undefined
      ? members.filter(isFiring).reduce((worst, member) => worseOf(worst, member.ruleSeverity), issue.ruleSeverity)
      : issue.severity;
  const isLeft = coveredBy === undefined && issue.clearSince !== undefined;
  const clearedUnder = isLeft ? (issue.coveredBy ?? issue.clearedUnder) : undefined;
  return { issue: { ...issue, severity, coveredBy, clearedUnder, heldSince }, evaluateAt: endsAt };
}
