import type { Evidence } from '../model/evidence.ts';
import { worstFirst, type Issue } from '../model/issue.ts';
import { summaryOf } from '../model/wording.ts';
import type { Report } from '../scan/report.ts';
import { issueTable } from './issue-table.ts';
import { print, printJson, screenOf, type OutputFlags } from './output.ts';

export { inNamespace } from '../scan/namespace.ts';

function iso(time: number | undefined): string | null {
  return time === undefined ? null : new Date(time).toISOString();
}

function evidenceJson(evidence: Evidence): unknown {
  const resources = evidence.resources.map(({ fields = [], ...resource }) => ({
    ...resource,
    fields: fields.map((field) => ({ ...field, manager: field.manager ?? null, at: iso(field.at) })),
  }));
  return { ...evidence, resources, ignoreRules: evidence.ignoreRules ?? null };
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
    evidence: issue.story.evidence ? evidenceJson(issue.story.evidence) : null,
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

export function printReport(report: Report, { output }: OutputFlags): void {
  const { notChecked, now } = report;
  const issues = report.issues.toSorted(
    (a, b) => Number(a.state === 'resolved') - Number(b.state === 'resolved') || worstFirst(a, b),
  );
  if (output === 'json')
    printJson({
      issues: issues.map((issue) => issueJson(issue, now)),
      notChecked: notChecked.map(({ what, why }) => ({ what, why })),
    });
  else print(issueTable({ ...report, issues }, screenOf(process.stdout, process.env)));
}
