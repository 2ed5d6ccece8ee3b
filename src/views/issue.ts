import { count, ordinal, shortLine } from '../lib/text.ts';
import { formatAge, utcTime } from '../lib/time.ts';
import type { Actor } from '../model/acknowledgement.ts';
import { CUSTOM_CATEGORY } from '../model/custom-rule.ts';
import type { Issue, Resolution, Severity } from '../model/issue.ts';
import { subjectName } from '../model/resource.ts';
import type { Custom, Link } from '../model/template.ts';
import { linkLines } from './argocd-link.ts';
import { destinationText, originFields, originLine } from './origin.ts';

export type Tone = Severity | 'good' | 'neutral';

type Field = { label: string; value: string };

/** What every channel says about an issue. Each string is one plain line of limited length, not yet escaped. */
export type IssueView = {
  tone: Tone;
  status: string;
  /** The reason and the subject's name. */
  title: string;
  summary: string;
  /** What a subject line or a notification shows after the status: the template's title, or else the summary. */
  headline: string;
  /** A template's body, the only string of several lines. It is shown in place of the summary. */
  body?: string;
  /** Says that a template or a link failed. */
  problem?: string;
  /** The configured links. */
  links: Link[];
  facts: Field[];
  /** The destination and source that are among the facts, for a list that gives an issue only a line or two. */
  origin?: string;
  times: { label: string; at: number }[];
  /** Absent once the issue has ended. */
  action?: string;
  /** An ended issue keeps them, after a line that says that they are of the past. */
  details: string[];
  detailsLead?: string;
  key: string;
};

const MOST_DETAILS = 9;

const SEVERITY_WORDS: Record<Severity, string> = { info: 'Info', warning: 'Warning', critical: 'Critical' };

export const ENDINGS: Record<Resolution, string> = {
  recovered: 'resolved',
  deleted: 'deleted',
  excluded: 'no longer checked',
  replaced: 'replaced by another issue',
  moved: 'moved to another team',
};

/** No template changes the status or the key, so that an ending always reads as one. */
export function issueView(issue: Issue, now: number, custom: Custom = { links: [] }): IssueView {
  const { title, body, links, problem } = custom;
  const summary = shortLine(summaryOf(issue, now), 600);
  return {
    ...statusOf(issue),
    title: title ?? shortLine(`${issue.reason} · ${nameOf(issue)}`, 120),
    summary,
    headline: title ?? summary,
    links,
    problem,
    ...(body === undefined ? standardBody(issue) : { body, facts: [], times: [], details: [] }),
    key: shortLine(issue.key, 500),
  };
}

function standardBody(
  issue: Issue,
): Pick<IssueView, 'facts' | 'origin' | 'times' | 'action' | 'details' | 'detailsLead'> {
  const ended = issue.state === 'resolved';
  const details = detailsOf(issue);
  return {
    facts: factsOf(issue),
    origin: originLine(issue),
    times: [
      { label: issue.firstSeenExact ? 'Since' : 'At least since', at: issue.firstSeen },
      ...(issue.resolvedAt === undefined ? [] : [{ label: 'Ended', at: issue.clearSince ?? issue.resolvedAt }]),
    ],
    action: ended ? undefined : shortLine(issue.description.action, 600),
    details,
    detailsLead: ended && details.length > 0 ? 'While it was open:' : undefined,
  };
}

/** Only the ID is known of a Slack user who acted under release 0.1.0. */
export function personName({ by, via, name }: Partial<Actor>): string {
  return shortLine(name ?? (via === 'slack' ? `Slack user ${by}` : (by ?? '')), 100);
}

export function takenBy(actor: Actor): string {
  return `Taken by ${personName(actor)}`;
}

export function acknowledgementLine({ ack }: Issue): string | undefined {
  return ack && `${takenBy(ack)}, who acknowledged it at ${utcTime(ack.at)}`;
}

/** What a rollup stands for, such as "4 Applications". */
export function affectedText({ affected, description }: Issue): string {
  return count(affected, shortLine(description.memberKind ?? 'Application', 60));
}

/** Facts and times together, for media that cannot show a time in the reader's zone. */
export function factsInUtc({ facts, times }: IssueView): Field[] {
  return [...facts, ...times.map(({ label, at }) => ({ label, value: utcTime(at) }))];
}

function statusOf({ state, severity, resolution }: Issue): { tone: Tone; status: string } {
  if (state !== 'resolved') return { tone: severity, status: SEVERITY_WORDS[severity] };
  if (resolution === 'recovered') return { tone: 'good', status: 'Resolved' };
  return { tone: 'neutral', status: resolution ? `Closed (${ENDINGS[resolution]})` : 'Closed' };
}

export function nameOf(issue: Issue): string {
  const { kind, name, cluster } = issue.subject;
  return kind === 'Error' ? `one error in ${affectedText(issue)}` : name || cluster;
}

/** An Application is an object of the hub, and may run elsewhere. So a subject with a destination gets no cluster. */
function subjectFields(issue: Issue): Field[] {
  const { subject } = issue;
  // A rollup of blind clusters is in none of them.
  if (subject.cluster === '') return [];
  const cluster = `cluster ${shortLine(subject.cluster, 60)}`;
  const hasDestination = destinationText(issue) !== undefined;
  // These rollups are not objects, and their members may run anywhere.
  if (['Error', 'Source', 'Destination', 'Policy', 'Progressing'].includes(subject.kind)) {
    return hasDestination ? [] : [{ label: 'Seen from', value: cluster }];
  }
  const name = shortLine(subject.kind === 'ArgoCD' ? `Argo CD in ${subject.namespace},` : subjectName(subject), 340);
  return [hasDestination ? { label: 'About', value: name } : { label: 'Where', value: `${name} in ${cluster}` }];
}

function factsOf(issue: Issue): Field[] {
  const { affected, coveredBy, state } = issue;
  const facts = [...subjectFields(issue), ...originFields(issue)];
  if (affected > 1) facts.push({ label: 'Affects', value: affectedText(issue) });
  if (coveredBy && state !== 'resolved') facts.push({ label: 'Part of', value: shortLine(coveredBy, 300) });
  return facts;
}

/** Only "has" can be put in the past, and a custom rule's summary may start with any verb. */
function hasPastTense({ category, subject, description }: Issue): boolean {
  return category !== CUSTOM_CATEGORY || description.what.startsWith(`${subject.name} has `);
}

function pastOf(issue: Issue): string {
  return hasPastTense(issue)
    ? issue.description.what.replace(/ (has|have) /, ' had ')
    : `${issue.subject.name} had been breaking the rule ${issue.reason}`;
}

/** What the summary of an ended issue no longer says becomes the first detail. */
export function detailLines(issue: Issue): string[] {
  const { what, why = '', details = [] } = issue.description;
  if (issue.state !== 'resolved') return details;
  if (!hasPastTense(issue)) return [what, ...details];
  return why.startsWith(': ') ? [`Cause${why}`, ...details] : details;
}

function detailsOf(issue: Issue): string[] {
  const details = detailLines(issue);
  const shown = details.slice(0, MOST_DETAILS).map((line) => shortLine(line, 300));
  const rest = details.length - shown.length;
  return [...shown.filter((line) => line !== ''), ...(rest > 0 ? [`and ${rest} more`] : [])];
}

/** The issue in one sentence. An ended issue is in the past tense, and its age stops when it cleared. */
export function summaryOf(issue: Issue, now: number): string {
  const age =
    (issue.resolvedAt === undefined ? now : (issue.clearSince ?? issue.resolvedAt)) -
    Math.max(issue.firstSeen, issue.description.since ?? 0);
  const duration = age < 1000 ? '' : ` for ${issue.firstSeenExact ? '' : 'at least '}${formatAge(age)}`;
  const { what, why = '' } = issue.description;
  const times = issue.recurrences ? ` (${ordinal(issue.recurrences + 1)} time)` : '';
  if (issue.state !== 'resolved') return `${what}${duration}${times}${why}`;
  return `${pastOf(issue)}${duration}${times}`;
}

/** The lines that follow the title and summary wherever an issue is shown in plain text. */
export function issueLines(view: IssueView, link?: string): string[] {
  return [
    ...factsInUtc(view).map(({ label, value }) => `${label}: ${value}`),
    ...(view.action ? [`What to do: ${view.action}`] : []),
    ...(view.detailsLead ? [view.detailsLead] : []),
    ...view.details.map((line) => `- ${line}`),
    ...linkLines(link, view.links),
    ...(view.problem ? [view.problem] : []),
    `Key: ${view.key}`,
  ];
}
