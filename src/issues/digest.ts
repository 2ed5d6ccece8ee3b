import type { Digest, DigestSection } from '../model/digest.ts';
import { worstFirst, type Issue } from '../model/issue.ts';
import type { Matcher } from '../model/settings.ts';
import { matches } from '../routing/match.ts';
import { notCheckedBy, type Engine } from './engine.ts';

const ROWS_PER_SECTION = 25;

export type DigestRequest = { from: number; to: number; timezone: string; match: Matcher };

function section(issues: Issue[], order: (a: Issue, b: Issue) => number): DigestSection {
  return { total: issues.length, issues: issues.sort(order).slice(0, ROWS_PER_SECTION) };
}

/** A cover stands for its members. Where the matcher takes only a member, the member is shown itself. */
function speakers(issues: Issue[], match: Matcher): Issue[] {
  const matching = issues.filter((issue) => matches(match, issue));
  const keys = new Set(matching.map(({ key }) => key));
  return matching.filter(({ coveredBy }) => coveredBy === undefined || !keys.has(coveredBy));
}

export function buildDigest(engine: Engine, resolved: Issue[], { match, ...period }: DigestRequest): Digest {
  const open = speakers(
    [...engine.ledger.byKey.values()].filter(({ state }) => state === 'open'),
    match,
  );
  const isNew = ({ openedAt = 0 }: Issue): boolean => openedAt > period.from;
  return {
    ...period,
    opened: section(open.filter(isNew), worstFirst),
    stillOpen: section(
      open.filter((issue) => !isNew(issue)),
      (a, b) => a.firstSeen - b.firstSeen,
    ),
    resolved: section(speakers(resolved, match), worstFirst),
    notChecked: notCheckedBy(engine),
  };
}
