import { memoized, perObject } from '../lib/memo.ts';
import { count, shortLine, someOf } from '../lib/text.ts';
import { isMuted } from '../model/acknowledgement.ts';
import {
  causesIn,
  coveredIn,
  gapsIn,
  isQuiet,
  openIn,
  type Digest,
  type DigestSection,
  type Share,
} from '../model/digest.ts';
import { gapsAmong, SEVERITIES, type Issue, type Subject } from '../model/issue.ts';
import { issueView, personName, takenBy, type Tone } from './issue.ts';

export type DigestEntry = {
  tone: Tone;
  label: string;
  text: string;
  /** Its destination and source. */
  origin?: string;
  /** Its project, and who has acknowledged or muted it. */
  remark?: string;
  key?: string;
  subject?: Subject;
  /** From 0 to 1, for a medium that can draw a bar. */
  share?: number;
};

/** `lead` comes before the entries, and `rest` says what they leave out. */
export type DigestPart = { title: string; lead?: string; entries: DigestEntry[]; rest?: string };

/** What every channel says in a digest, as bounded plain lines. A quiet day has no parts and no trend. */
export type DigestView = {
  tone: Tone;
  headline: string;
  period: string;
  /** `date` is such as "3 Mar". */
  trend: { date: string; open: number | null }[];
  parts: DigestPart[];
  footnote?: string;
};

export const TREND_TITLE = 'Open at the end of each day';

/** With up to this many open issues, the counts by reason are left out. */
const FEW = 10;
const REASONS_LISTED = 8;

const clockIn = memoized(
  (timeZone) => new Intl.DateTimeFormat('en-GB', { timeZone, dateStyle: 'medium', timeStyle: 'short' }),
  100,
);

/** A digest is viewed again with fewer rows until it fits its medium. Those views share their trend and their issues. */
const entriesBeside = perObject<Digest['trend'], Map<Issue, DigestEntry>>(() => new Map());

export function digestView(digest: Digest): DigestView {
  const { from, to, timezone } = digest;
  const clock = clockIn(timezone);
  const whose = digest.team === undefined ? '' : `Team ${shortLine(digest.team, 100)}, `;
  const head = { ...headlineOf(digest), period: `${whose}${clock.format(from)} to ${clock.format(to)} (${timezone})` };
  if (isQuiet(digest)) {
    const share = digest.coverage ? ` ${managedText(digest.coverage)}.` : '';
    return { ...head, trend: [], parts: [], footnote: `Every cluster is being watched.${share}` };
  }

  const known = entriesBeside(digest.trend);
  const entryOf = (issue: Issue): DigestEntry => {
    const entry = known.get(issue) ?? issueEntry(issue, to, clock);
    known.set(issue, entry);
    return entry;
  };
  const issues = (title: string, section: DigestSection): DigestPart => ({
    title: `${title} (${causesIn(section)})`,
    entries: section.issues.map(entryOf),
    rest: restOf(causesIn(section) - section.issues.length, section.covered),
  });
  // What was not checked comes first, since everything after it may be incomplete.
  const parts = [
    notCheckedPart(digest),
    reasonsPart(digest),
    issues('New', digest.opened),
    issues('Still open', digest.stillOpen),
    issues('Snoozed or silenced', digest.muted),
    { ...issues('Ended', digest.resolved), title: `Ended (${endedIn(digest)})` },
    coveragePart(digest),
    {
      ...issues('Blind spots', digest.blindSpots),
      ...(digest.blindSpots.total === 0 && { title: 'Blind spots' }),
      lead: digest.ignoreRules === null ? undefined : shortLine(digest.ignoreRules, 400),
    },
  ];
  return {
    ...head,
    trend: digest.trend.map(({ day, open }) => ({ date: dateOf(day), open })),
    parts: parts.filter((part) => part !== undefined).filter(({ lead, entries, rest }) => lead ?? entries[0] ?? rest),
    footnote: footnoteOf(digest),
  };
}

let dayAndMonth: Intl.DateTimeFormat | undefined;

function dateOf(day: string): string {
  dayAndMonth ??= new Intl.DateTimeFormat('en-GB', { timeZone: 'UTC', day: 'numeric', month: 'short' });
  return dayAndMonth.format(new Date(day));
}

function endedIn({ resolved, resolvedOverflow }: Digest): string {
  return `${resolvedOverflow ? 'at least ' : ''}${causesIn(resolved)}`;
}

function headlineOf(digest: Digest): { tone: Tone; headline: string } {
  const { opened, resolved, bySeverity } = digest;
  const ended = resolved.total > 0 ? `, ${endedIn(digest)} ended` : '';
  const unchecked = gapsIn(digest) > 0 ? `; ${count(gapsIn(digest), 'thing')} not checked` : '';
  if (openIn(digest) > 0) {
    const critical = bySeverity.critical > 0 ? `, ${bySeverity.critical} critical` : '';
    const covering = coveredIn(digest) > 0 ? `, covering ${coveredIn(digest)} more` : '';
    return {
      tone: SEVERITIES.findLast((severity) => bySeverity[severity] > 0) ?? 'warning',
      headline: `${openIn(digest)} open (${causesIn(opened)} new${critical})${covering}${ended}${unchecked}`,
    };
  }
  if (unchecked) return { tone: 'neutral', headline: `Nothing open in what could be checked${ended}${unchecked}` };
  return { tone: 'good', headline: `All clear: nothing open${ended}` };
}

function restOf(more: number, covered = 0): string | undefined {
  const parts = [more > 0 && `and ${more} more`, covered > 0 && `not counted: ${covered} covered by another issue`];
  return parts.filter(Boolean).join('; ') || undefined;
}

function issueEntry(issue: Issue, now: number, clock: Intl.DateTimeFormat): DigestEntry {
  const { tone, status, summary, origin, key } = issueView(issue, now);
  const { routingLabels, ack, snooze, silence, subject } = issue;
  const acknowledgements = [
    ack ? takenBy(ack) : !isMuted(issue) && 'Not taken',
    snooze && `Snoozed by ${personName(snooze)} until ${clock.format(snooze.until)}`,
    silence && `Silenced until ${clock.format(silence.until)}`,
  ];
  const remarks = [
    routingLabels.project && `Project: ${shortLine(routingLabels.project, 60)}`,
    ...(issue.state === 'resolved' ? [] : acknowledgements),
  ];
  const remark = remarks.filter(Boolean).join(' · ') || undefined;
  return { tone, label: status, text: shortLine(summary, 300), origin, remark, key, subject };
}

function reasonsPart(digest: Digest): DigestPart | undefined {
  const { byReason } = digest;
  if (openIn(digest) <= FEW) return undefined;
  const others = byReason.slice(REASONS_LISTED).reduce((sum, { open }) => sum + open, 0);
  return {
    title: 'Open by reason',
    entries: byReason.slice(0, REASONS_LISTED).map(({ reason, open }) => ({
      tone: 'neutral',
      label: shortLine(reason, 60),
      text: String(open),
      share: open / openIn(digest),
    })),
    rest: others > 0 ? `and ${others} with another reason` : undefined,
  };
}

/** Rounded down, so that 100% means all. */
function percent({ managed, judged }: Share): string {
  return `${Math.floor((managed * 100) / judged)}%`;
}

function managedText({ managed, judged }: Share): string {
  return `GitOps manages ${managed} of ${count(judged, 'workload')}`;
}

function coveragePart({ coverage }: Digest): DigestPart | undefined {
  if (!coverage) return undefined;
  const { namespaces, withGaps, gaps } = coverage;
  const unlisted = withGaps - gaps.length;
  return {
    title: `Coverage (${percent(coverage)})`,
    lead: `${managedText(coverage)}. Fully covered: ${namespaces - withGaps} of ${count(namespaces, 'namespace')}.`,
    entries: gaps.map((gap) => ({
      tone: 'neutral',
      label: shortLine(`${gap.cluster}/${gap.namespace}`, 130),
      text: `${percent(gap)} (${gap.managed} of ${gap.judged})`,
      share: gap.managed / gap.judged,
    })),
    rest: unlisted > 0 ? `and ${count(unlisted, 'more namespace')} with gaps` : undefined,
  };
}

function notCheckedPart(digest: Digest): DigestPart {
  return {
    title: `Not checked (${gapsIn(digest)})`,
    entries: gapsAmong(digest.notChecked).map(({ what, why }) => ({
      tone: 'neutral',
      label: shortLine(what, 150),
      text: shortLine(why, 300),
    })),
    rest: restOf(digest.unlistedGaps),
  };
}

function footnoteOf({ notChecked }: Digest): string | undefined {
  const unused = notChecked.filter(({ harmless }) => harmless).map(({ what }) => shortLine(what, 60));
  return unused.length > 0 ? `Not in use, so not checked: ${someOf(unused, 4)}.` : undefined;
}
