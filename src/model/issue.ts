import { HOUR } from '../lib/time.ts';
import type { AcknowledgementState, TimelineEntry } from './acknowledgement.ts';
import type { Evidence } from './evidence.ts';
import { subjectName } from './resource.ts';
import type { TeamChange, TeamPart } from './teams.ts';

export const SEVERITIES = ['info', 'warning', 'critical'] as const;
export type Severity = (typeof SEVERITIES)[number];

export const ISSUE_STATES = ['pending', 'open', 'resolved'] as const;

/** A group of reasons, such as `drift`. It is part of an issue's key. */
export type Category = string;

/** What is wrong, such as `OutOfSync`. Each rule declares its own. */
export type Reason = string;

export type Subject = { cluster: string; kind: string; namespace: string; name: string };

/** What routes match on, beside the subject. */
export type RoutingLabels = {
  project?: string;
  destination?: string;
  destinationNamespace?: string;
  team?: string;
  labels?: Record<string, string>;
};

/** What a person is told. Every string may hold text from the cluster, so channels escape all of it. */
export type Description = {
  /** The sentence up to its age, such as "shop has been out of sync". */
  what: string;
  /** The rest of the sentence, such as ", and auto-sync is off". */
  why?: string;
  /** When what it says became true, if the issue began earlier as something else. */
  since?: number;
  action: string;
  /** Short lines of supporting facts, most useful first. */
  details?: string[];
  /** The kind of object that a rollup's `affected` counts, if that may not be Application. */
  memberKind?: string;
  /** The hook that failed, for a rollup to name beside each of its members. */
  resource?: string;
  /** A rollup at its largest, which is how it is described once it has ended. */
  largest?: { affected: number; what: string; listed?: string };
  /** For drift only: what `details` says, as data. */
  evidence?: Evidence;
};

/**
 * Only `recovered` may be shown as good news. `excluded` means that the subject is no longer checked, and `replaced`
 * that a rollup's members still fail, but in another way. `moved` is never stored: it is how an issue ends for a
 * team that it no longer belongs to.
 */
export const RESOLUTIONS = ['recovered', 'deleted', 'excluded', 'replaced', 'moved'] as const;
export type Resolution = (typeof RESOLUTIONS)[number];

/** Where the subject's manifests come from. The URL has no credentials. */
export type Source = {
  repoURL?: string;
  chart?: string;
  revision?: string;
  /** The dry commit from which the source hydrator made `revision`. */
  hydratedFrom?: string;
  /** On the first of several sources, the rest. */
  others?: Source[];
};

/** Where a subject deploys to. A remote Flux cluster has no `cluster`, since only a Secret names it. */
export type IssueDestination = { cluster?: string; namespace?: string };

/** A problem that comes back within this time of its recovery is a recurrence. */
export const RECURRENCE_WINDOW = HOUR;

/** The occurrence before a recurrence. `receivers` were told of it, or of one that it was itself a recurrence of. */
type Previous = {
  id: string;
  endedAt: number;
  receivers: string[];
  /** By receiver, as in its notify options. */
  teams?: Record<string, string[]>;
};

/** What is remembered of a key's last occurrence while it could still recur. */
export type Recovery = Previous & { uid?: string; recurrences: number };

/** One occurrence of a problem. All times are epoch milliseconds. */
export type Issue = AcknowledgementState & {
  /** Names this occurrence: a recurrence under the same key has another id. */
  id: string;
  key: string;
  /** Goes up with every stored change, so that a write based on an older version is refused. */
  version: number;
  /** The rule, cluster and target whose evaluation produces this issue. */
  scope: string;
  reason: Reason;
  category: Category;
  /** The rule's own severity. */
  ruleSeverity: Severity;
  /** The rule's severity, or that of the worst open issue that this one covers. */
  severity: Severity;
  state: (typeof ISSUE_STATES)[number];
  subject: Subject;
  uid?: string;
  routingLabels: RoutingLabels;
  /** The Application that it is routed like, if that is not its subject. */
  application?: Subject;
  /** The object whose label names its team. */
  teamFrom?: Subject;
  /** It had no team when it opened. An issue that release 0.1.0 stored has neither this nor a team. */
  beganWithNoTeam?: true;
  /** By team, on a rollup. */
  teamParts?: Record<string, TeamPart>;
  /** By team, for those that it has left. */
  teamChanges?: Record<string, TeamChange>;
  /** Set on Flux objects, whose destination routes do not match on. Any other is in `routingLabels`. */
  destination?: IssueDestination;
  source?: Source;
  description: Description;
  firstSeen: number;
  firstSeenExact: boolean;
  /** When a pending issue opens. */
  dueAt: number;
  openedAt?: number;
  /** Set while an open issue is clear, but not yet for long enough. */
  clearSince?: number;
  resolvedAt?: number;
  resolution?: Resolution;
  /** The time of the last watched transition that has been applied. */
  replayedTo?: number;
  affected: number;
  /** Keys of the issues that cover this one if they exist, in order of preference. */
  causeKeys: string[];
  /** The stale issue that makes this one's facts unreliable. While it is set, a pending issue cannot open. */
  frozenBy?: string;
  coveredBy?: string;
  /** The cause that covered it when it cleared, once that cause has ended before it. */
  clearedUnder?: string;
  /** Since when it has been open and unsent, under causes of which none has opened. */
  heldSince?: number;
  /** A rollup that is not about shared infrastructure goes only where its members go. */
  followsMembers?: boolean;
  /** When its error changed, while it stays a little longer under the rollup of the old one. */
  rewordedAt?: number;
  /** On a rollup of one error, the signatures that all its members have since changed to. */
  laterSignatures?: string[];
  /** How often the same problem ended and came back shortly before this occurrence. */
  recurrences?: number;
  previous?: Previous;
  /** Set once it has flapped. It then resolves only when the fault has stayed away for `settle`. */
  flapping?: { settle: number };
  /** Why a stage, such as routing, fails on it. */
  stageFailure?: string;
  /** The receivers of this occurrence. None is ever removed, so whoever was notified also learns that it ended. */
  receivers: string[];
};

/** A `harmless` gap can hide nothing, as when a tool that the cluster does not use is not installed. */
export type NotChecked = { what: string; why: string; harmless?: true };

/** The change to one issue key. It may be stored only if the store still holds `before`. */
export type Change = { key: string; before?: Issue; live?: Issue; ended?: Issue };

export type Matchable = Pick<
  Issue,
  'severity' | 'reason' | 'category' | 'subject' | 'routingLabels' | 'followsMembers' | 'teamParts'
>;

/** An issue after one stage of the pipeline, and when that stage may change it next with no new fact. */
export type Staged = { issue: Issue; evaluateAt?: number };

const TIMELINE_LENGTH = 12;
const EARLIER_ACTIONS_KEPT = 50;

export function noteAbout(subject: Subject, why: string): NotChecked {
  return { what: `${subjectName(subject)} in ${subject.cluster}`, why };
}

/** The notes that are not harmless. */
export function gapsAmong(notes: NotChecked[]): NotChecked[] {
  return notes.filter(({ harmless }) => !harmless);
}

export function distinctNotes(notes: NotChecked[]): NotChecked[] {
  return [...new Map(notes.map((note) => [`${note.what} ${note.why}`, note])).values()];
}

export function severityRank(severity: Severity): number {
  return SEVERITIES.indexOf(severity);
}

export function worseOf(a: Severity, b: Severity): Severity {
  return severityRank(b) > severityRank(a) ? b : a;
}

export function milderOf(a: Severity, b: Severity): Severity {
  return severityRank(b) < severityRank(a) ? b : a;
}

type Ranked = Pick<Issue, 'severity' | 'firstSeen' | 'key'>;

export function worstFirst(a: Ranked, b: Ranked): number {
  return severityRank(b.severity) - severityRank(a.severity) || a.firstSeen - b.firstSeen || (a.key < b.key ? -1 : 1);
}

export function issueKey(category: Category, { cluster, kind, namespace, name }: Subject): string {
  return [cluster, category, kind, namespace, name].filter((part) => part !== '').join('/');
}

/** Takes apart what `issueKey` made. That leaves out blank parts, so `subject` is right only if it has a namespace. */
export function partsOfKey(key: string): { category: Category; subject: Subject } {
  const [cluster = '', category = '', kind = '', namespace = '', name = ''] = key.split('/', 5);
  return { category, subject: { cluster, kind, namespace, name } };
}

export function isSameSubject(a: Subject, b: Subject): boolean {
  return a.name === b.name && a.namespace === b.namespace && a.kind === b.kind && a.cluster === b.cluster;
}

export function occurrenceId(key: string, createdAt: number): string {
  return `${key}@${createdAt.toString(36)}`;
}

export function createdAtOf(id: string): number {
  return parseInt(id.slice(id.lastIndexOf('@') + 1), 36);
}

export function keyOfOccurrence(id: string): string {
  return id.slice(0, id.lastIndexOf('@'));
}

export function withEntry(issue: Issue, entry: TimelineEntry): Issue {
  const all = [...(issue.timeline ?? []), entry];
  const next = { ...issue, timeline: all.slice(-TIMELINE_LENGTH) };
  const actions = all.slice(0, -TIMELINE_LENGTH).filter(({ by }) => by !== undefined);
  if (actions.length === 0) return next;
  return { ...next, earlierActions: [...(issue.earlierActions ?? []), ...actions].slice(0, EARLIER_ACTIONS_KEPT) };
}

/** Those of the issues that none of the others covers. Every count of issues for people is of these. */
export function causesAmong<Item extends Pick<Issue, 'key' | 'coveredBy'>>(issues: readonly Item[]): Item[] {
  // Few issues cover others, and a set of every key would be most of the work.
  const causes = new Set<string>();
  for (const { coveredBy } of issues) if (coveredBy !== undefined) causes.add(coveredBy);
  if (causes.size === 0) return [...issues];
  const keys = new Set(issues.filter(({ key }) => causes.has(key)).map(({ key }) => key));
  return issues.filter(({ coveredBy }) => coveredBy === undefined || !keys.has(coveredBy));
}

/** A message about the previous occurrence must not go on saying "resolved", even if this one is muted or covered. */
export function receiversToUpdate({ receivers, previous, state }: Issue): string[] {
  return previous && state !== 'pending' ? [...new Set([...receivers, ...previous.receivers])] : receivers;
}

export function isFiring(issue: Issue): boolean {
  return issue.state === 'open' && issue.clearSince === undefined;
}

/** It has been given to a receiver, so people know of it or soon will. */
export function wasRouted({ receivers }: Issue): boolean {
  return receivers.length > 0;
}
