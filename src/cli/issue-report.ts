import { plainLine } from '../channels/text.ts';
import { worstFirst, type Issue, type NotChecked } from '../model/issue.ts';
import { summaryOf } from '../model/wording.ts';
import { print, printJson, tableText, type OutputFlags } from './output.ts';

export type Report = { issues: Issue[]; notChecked: NotChecked[]; now: number };

function iso(time: number | undefined): string | null {
  return time === undefined ? null : new Date(time).toISOString();
}

/** The public form of an issue. Its fields are promised to scripts. */
export function issueJson(issue: Issue, now: number): Record<string, unknown> {
  const { key, category, reason, severity, state, subject, firstSeenExact, affected, ack } = issue;
  return {
    key,
    category,
    reason,
    severity,
    state,
    subject,
    summary: summaryOf(issue, now),
    action: issue.story.action,
    details: issue.story.details ?? [],
    firstSeen: iso(issue.firstSeen),
    firstSeenExact,
    affected,
    coveredBy: issue.coveredBy ?? null,
    ack: ack ? { by: ack.by, at: iso(ack.at) } : null,
    snoozedUntil: null,
    resolvedAt: iso(issue.resolvedAt),
    resolution: issue.resolution ?? null,
  };
}

/** An Application belongs both to its own namespace and to the one that it deploys to. */
export function inNamespace(issues: Issue[], namespace: string | undefined): Issue[] {
  if (namespace === undefined) return issues;
  const isLocal = ({ subject, traits }: Issue): boolean =>
    subject.namespace === namespace || traits.destinationNamespace === namespace;
  const covers = new Set(issues.filter(isLocal).flatMap(({ coveredBy, coverKeys }) => [coveredBy, ...coverKeys]));
  return issues.filter((issue) => isLocal(issue) || covers.has(issue.key));
}

function issueTable(issues: Issue[], now: number): string {
  const keys = new Set(issues.map(({ key }) => key));
  const folded = new Map<string | undefined, number>();
  for (const { coveredBy } of issues) folded.set(coveredBy, (folded.get(coveredBy) ?? 0) + 1);
  const rows = issues
    .filter(({ coveredBy }) => coveredBy === undefined || !keys.has(coveredBy))
    .map((issue) => [
      issue.severity,
      issue.ack && issue.state !== 'resolved' ? `${issue.state}, acked` : issue.state,
      issue.reason,
      issue.key,
      summaryOf(issue, now) + (folded.has(issue.key) ? ` (covers ${folded.get(issue.key)} more)` : ''),
    ]);
  return tableText([['SEVERITY', 'STATE', 'REASON', 'KEY', 'SUMMARY'], ...rows]);
}

export function printReport({ issues, notChecked, now }: Report, { output }: OutputFlags): void {
  const sorted = issues.toSorted(
    (a, b) => Number(a.state === 'resolved') - Number(b.state === 'resolved') || worstFirst(a, b),
  );
  if (output === 'json') return printJson({ issues: sorted.map((issue) => issueJson(issue, now)), notChecked });
  print(
    sorted.length > 0 ? issueTable(sorted, now) : `No issues${notChecked.length > 0 ? ' in what was checked' : ''}.`,
  );
  if (notChecked.length === 0) return;
  print(['', 'Not checked:', ...notChecked.map(({ what, why }) => `  ${plainLine(`${what}: ${why}`)}`)].join('\n'));
}
