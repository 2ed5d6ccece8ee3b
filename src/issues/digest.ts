import type { Digest, DigestCoverage, DigestSection, NamespaceCoverage } from '../model/digest.ts';
import { worstFirst, type Issue } from '../model/issue.ts';
import type { Matcher } from '../model/settings.ts';
import { matches } from '../routing/match.ts';
import { coverageByNamespace } from '../rules/coverage-share.ts';
import { defaultsOf, isEnabled, overrideOf } from '../rules/table.ts';
import { notCheckedBy, type Engine } from './engine.ts';

const ROWS_PER_SECTION = 25;
const ROWS_OF_COVERAGE = 10;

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

/** A digest shows the namespaces whose unmanaged workloads it would list. */
function coverageFor({ world, settings }: Engine, match: Matcher): DigestCoverage | undefined {
  const reason = 'UnmanagedWorkload';
  if (!isEnabled(settings, reason)) return undefined;
  const rule = { ...defaultsOf(reason), ...overrideOf(settings, reason), reason } as const;
  const isMatched = ({ cluster, namespace }: NamespaceCoverage): boolean =>
    matches(match, {
      ...rule,
      subject: { cluster, namespace, kind: '', name: '' },
      traits: { destinationNamespace: namespace },
    });
  const shares = coverageByNamespace(world, settings).filter(isMatched);
  if (shares.length === 0) return undefined;
  const incomplete = shares.filter(({ managed, judged }) => managed < judged);
  return {
    managed: shares.reduce((sum, { managed }) => sum + managed, 0),
    judged: shares.reduce((sum, { judged }) => sum + judged, 0),
    incomplete: incomplete.length,
    worst: incomplete.slice(0, ROWS_OF_COVERAGE),
  };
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
    coverage: coverageFor(engine, match),
    notChecked: notCheckedBy(engine),
  };
}
