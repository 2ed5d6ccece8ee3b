import { count } from '../lib/text.ts';
import { utcTime } from '../lib/time.ts';
import type { Gap, HistoryPage, Occurrence, Outcome } from '../model/history.ts';
import type { IssueDestination, Resolution, Severity, Subject } from '../model/issue.ts';
import { csvText, type Columns } from './csv.ts';
import { linkedIssueJson, type CustomSettings } from './custom.ts';
import { personName } from './issue.ts';
import { iso } from './json.ts';
import { causeOf, courseOf, firstAcknowledgement, timelineOf, timeToAcknowledge, timeToFix } from './occurrence.ts';

// The public forms of the history. Tables and CSV are made from the JSON, so they are the same through the API.

export type GapJson = { cause: Gap['cause']; before: string | null; message: string };

type OwnFields = {
  id: string;
  outcome: Outcome;
  openedAt: string | null;
  clearedAt: string | null;
  acknowledgedAt: string | null;
  acknowledgedBy: string | null;
  secondsToAcknowledge: number | null;
  secondsToFix: number | null;
  coveredBy: string | null;
  changedBy: string[];
  receivers: string[];
  timeline: { at: string | null; what: string; by: string | null; via: string | null }[];
};

/** The fields of an issue's JSON that tables and CSV show. It has all the others too. */
type IssueFields = Record<'key' | 'reason' | 'category' | 'summary' | 'firstSeen', string> &
  Record<'team' | 'project' | 'resolvedAt', string | null> & {
    severity: Severity;
    subject: Subject;
    teams: string[];
    destination: Record<keyof IssueDestination, string | null> | null;
    details: string[];
    affected: number;
    resolution: Resolution | null;
  };

export type OccurrenceJson = IssueFields & OwnFields;

export type HistoryJson = {
  history: OccurrenceJson[];
  since: string;
  until: string;
  incomplete: GapJson[];
  next: string | null;
};

function seconds(ms: number | undefined): number | null {
  return ms === undefined ? null : Math.round(ms / 1000);
}

function gapText(gap: Gap): string {
  if (gap.cause === 'unreadable') return `${count(gap.count, 'stored occurrence')} cannot be read.`;
  const before = `Occurrences that ended before ${utcTime(gap.before)}`;
  return {
    keep: `${before} are older than history.keep, and are not kept.`,
    size: `${before} were dropped to keep the history within history.maxMegabytes, or half of Redis's maxmemory.`,
    lost: `${before} may be missing, because Redis lost data.`,
    upgrade: `${before} are missing, because the release that ran then kept no history.`,
  }[gap.cause];
}

export function gapJson(gap: Gap): GapJson {
  return { cause: gap.cause, before: 'before' in gap ? iso(gap.before) : null, message: gapText(gap) };
}

/** An issue's public form, and how it went. */
export function occurrenceJson(occurrence: Occurrence, now: number, settings: CustomSettings): OccurrenceJson {
  const { id, firstSeen, openedAt = firstSeen, description, receivers } = occurrence;
  const course = courseOf(occurrence);
  const acknowledgement = firstAcknowledgement(occurrence);
  const fields = description.evidence?.resources.flatMap((resource) => resource.fields ?? []) ?? [];
  const own: OwnFields = {
    id,
    outcome: course.outcome,
    openedAt: occurrence.selfHealed ? null : iso(openedAt),
    clearedAt: iso(course.clearedAt),
    acknowledgedAt: iso(course.acknowledgedAt),
    acknowledgedBy: acknowledgement ? personName(acknowledgement) : null,
    secondsToAcknowledge: seconds(timeToAcknowledge({ openedAt }, course)),
    secondsToFix: seconds(timeToFix(occurrence, course)),
    coveredBy: causeOf(occurrence) ?? null,
    changedBy: [...new Set(fields.flatMap(({ manager }) => manager ?? []))],
    receivers,
    timeline: timelineOf(occurrence).map((entry) => ({
      at: iso(entry.at),
      what: entry.what,
      by: entry.by === undefined ? null : personName(entry),
      via: entry.via ?? null,
    })),
  };
  return { ...(linkedIssueJson(occurrence, now, settings) as IssueFields), ...own };
}

export function historyJson(page: HistoryPage, settings: CustomSettings): HistoryJson {
  return {
    history: page.occurrences.map((occurrence) => occurrenceJson(occurrence, page.now, settings)),
    since: new Date(page.since).toJSON(),
    until: new Date(page.until).toJSON(),
    incomplete: page.gaps.map(gapJson),
    next: page.next ?? null,
  };
}

const COLUMNS: Columns<OccurrenceJson> = {
  id: (row) => row.id,
  key: (row) => row.key,
  outcome: (row) => row.outcome,
  resolution: (row) => row.resolution,
  severity: (row) => row.severity,
  reason: (row) => row.reason,
  category: (row) => row.category,
  cluster: (row) => row.subject.cluster,
  kind: (row) => row.subject.kind,
  namespace: (row) => row.subject.namespace,
  name: (row) => row.subject.name,
  team: (row) => row.teams.join(', '),
  project: (row) => row.project,
  destination: (row) => row.destination?.cluster,
  destinationNamespace: (row) => row.destination?.namespace,
  firstSeen: (row) => row.firstSeen,
  openedAt: (row) => row.openedAt,
  acknowledgedAt: (row) => row.acknowledgedAt,
  acknowledgedBy: (row) => row.acknowledgedBy,
  clearedAt: (row) => row.clearedAt,
  resolvedAt: (row) => row.resolvedAt,
  secondsToAcknowledge: (row) => row.secondsToAcknowledge,
  secondsToFix: (row) => row.secondsToFix,
  affected: (row) => row.affected,
  coveredBy: (row) => row.coveredBy,
  changedBy: (row) => row.changedBy.join(', '),
  summary: (row) => row.summary,
  details: (row) => row.details.join(' | '),
};

/** Of several pages in one file, only the first has the header. */
export function historyCsv({ history }: Pick<HistoryJson, 'history'>, hasHeader = true): string {
  return csvText(COLUMNS, history, hasHeader);
}
