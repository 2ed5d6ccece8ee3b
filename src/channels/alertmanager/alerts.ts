import { capitalised, shortLine } from '../../lib/text.ts';
import { DAY } from '../../lib/time.ts';
import type { ArgoCdUrl } from '../../model/argocd.ts';
import { severityRank, type Issue, type Severity } from '../../model/issue.ts';
import type { Custom } from '../../model/template.ts';
import { issueLink, linkLines } from '../../views/argocd-link.ts';
import { acknowledgementLine, issueView } from '../../views/issue.ts';
import { destinationText, originFields, sourcesOf } from '../../views/origin.ts';

type Labels = Record<string, string>;

export type Alert = { labels: Labels; annotations: Labels; startsAt: Date; endsAt: Date; generatorURL?: string };

/**
 * The alerts of one occurrence, one for each severity. Alertmanager takes changed labels for a new alert, and reports
 * the old one as "resolved". So labels are fixed when first sent, and no alert ends before its issue does.
 */
export type Raised = { labels: Labels; severities: Severity[] };

/** Alertmanager says "resolved" when an alert lapses, so each must outlast a weekend without Driftbell. */
const LAPSES_AFTER_MS = 3 * DAY;
/** Alertmanager keeps the later `endsAt` unless the new one is already past on its own clock. */
const CLOCK_SKEW_MS = 30_000;

function given(values: Record<string, string | undefined>): Labels {
  return Object.fromEntries(Object.entries(values).flatMap(([name, value]) => (value ? [[name, value]] : [])));
}

function labelsOf({ id, key, category, subject, routingLabels }: Issue): Labels {
  const labels = given({
    alertname: `Driftbell${capitalised(category)}`,
    source: 'driftbell',
    category,
    ...subject,
    project: routingLabels.project,
    destination: routingLabels.destination,
    destination_namespace: routingLabels.destinationNamespace,
    key,
    // Without it, the late end of one occurrence would end the next.
    occurrence: id.slice(id.lastIndexOf('@') + 1),
  });
  return Object.fromEntries(Object.entries(labels).map(([name, value]) => [name, shortLine(value, 1000)]));
}

/** A rise in severity adds an alert, so that it is routed anew. A fall adds none. */
export function raisedFor(issue: Issue, earlier: Raised | undefined): Raised {
  const { labels, severities } = earlier ?? { labels: labelsOf(issue), severities: [] };
  const hasRisen = severities.every((sent) => severityRank(sent) < severityRank(issue.severity));
  return { labels, severities: hasRisen ? [...severities, issue.severity] : severities };
}

export function alertsOf(
  issue: Issue,
  { labels, severities }: Raised,
  now: number,
  argocdUrl?: ArgoCdUrl,
  custom?: Custom,
): Alert[] {
  const view = issueView(issue, now, custom);
  const endsAt =
    issue.state === 'resolved'
      ? Math.min(issue.clearSince ?? issue.resolvedAt ?? now, now - CLOCK_SKEW_MS)
      : now + LAPSES_AFTER_MS;
  const [source] = sourcesOf(issue);
  const origin = originFields(issue).map(({ label, value }) => `${label}: ${value}`);
  const annotations = given({
    summary: view.headline,
    description: view.body ?? [view.action ?? view.status, ...view.details, ...origin].join('\n'),
    links: linkLines(undefined, view.links).join('\n'),
    template_error: view.problem,
    reason: shortLine(issue.reason, 200),
    destination: destinationText(issue),
    repository: shortLine(source?.repoURL ?? '', 1000),
    revision: shortLine(source?.revision ?? '', 200),
    affected: issue.affected > 1 ? String(issue.affected) : undefined,
    acknowledged: acknowledgementLine(issue),
    resolution: issue.resolution,
  });
  return severities.map((severity) => ({
    labels: { ...labels, severity },
    annotations,
    startsAt: new Date(issue.firstSeen),
    endsAt: new Date(Math.max(endsAt, issue.firstSeen)),
    generatorURL: issueLink(argocdUrl, issue),
  }));
}
