import { NOT_IN_FILES, type IssueList } from '../app/issue-list.ts';
import { groupBy } from '../lib/multimap.ts';
import { count, plainLine, shortLine, someOf } from '../lib/text.ts';
import { formatAge } from '../lib/time.ts';
import { causesAmong, SEVERITIES, severityRank, type Issue, type NotChecked, type Severity } from '../model/issue.ts';
import { affectedText, detailLines, ENDINGS, summaryOf, takenBy } from '../views/issue.ts';
import { originFields } from '../views/origin.ts';
import { paint, tableText, wrap, type Screen, type Style } from './output.ts';

const SEVERITY_STYLES: Record<Severity, Style> = { critical: 'red', warning: 'yellow', info: 'cyan' };
const HEADER = 'SEVERITY  STATE     ISSUE';
const COLUMN = 10;
const INDENT = ' '.repeat(2 * COLUMN);
const DETAILS_SHOWN = 3;
const LONGEST_DETAIL = 300;
const NOTES_SHOWN = 20;
/** With more rows than this, the first have left the screen by the time the last is printed. */
const ROWS_IN_VIEW = 10;

function totalsBy<Item>(items: Item[], nameOf: (item: Item) => string): string[] {
  return [...groupBy(items, nameOf)].map(([name, group]) => `${group.length} ${name}`);
}

function heading(issue: Issue, now: number, screen: Screen): string {
  const { severity, state, reason, affected, dueAt, ack, snooze, silence, clearSince, resolution } = issue;
  const remarks = [
    affected > 1 && affectedText(issue),
    state === 'pending' && dueAt > now && `opens in ${formatAge(dueAt - now)}`,
    state === 'resolved' && resolution !== 'recovered' && resolution && ENDINGS[resolution],
    ack && state !== 'resolved' && takenBy(ack),
    state === 'open' && clearSince !== undefined && `clear for ${formatAge(now - clearSince)}`,
    snooze && state !== 'resolved' && snooze.until > now && `snoozed for ${formatAge(snooze.until - now)}`,
    silence && state !== 'resolved' && `silenced by ${silence.id}`,
  ].filter(Boolean);
  const style = state === 'resolved' ? 'dim' : SEVERITY_STYLES[severity];
  const columns =
    paint(screen, style, severity.padEnd(COLUMN)) +
    state.padEnd(COLUMN) +
    paint(screen, 'bold', shortLine(reason, LONGEST_DETAIL));
  return remarks.length > 0 ? `${columns} (${remarks.join(', ')})` : columns;
}

function row(issue: Issue, covered: Issue[], { now, scanned }: IssueList, screen: Screen): string {
  const { action, evidence } = issue.description;
  // Evidence has few lines, and the last of them say what is missing from the first.
  const details = detailLines(issue).slice(0, evidence ? undefined : DETAILS_SHOWN);
  const labelOf = ({ state, reason }: Issue): string =>
    scanned || state === issue.state ? reason : `${state} ${reason}`;
  const paragraphs = [
    summaryOf(issue, now),
    ...details.map((detail) => `- ${shortLine(detail, LONGEST_DETAIL)}`),
    ...originFields(issue).map(({ label, value }) => `${label}: ${value}`),
    ...(covered.length > 0 ? [`Covers: ${totalsBy(covered, labelOf).join(', ')}`] : []),
    ...(issue.state === 'resolved' ? [] : [`Next: ${action}`]),
  ];
  return [
    heading(issue, now, screen),
    ...paragraphs.flatMap((text) => wrap(text, screen.width - INDENT.length)).map((line) => INDENT + line),
    // Never wrapped, so that it can be copied.
    INDENT + paint(screen, 'dim', `Key: ${plainLine(issue.key)}`),
  ].join('\n');
}

function byReason(rows: Issue[]): string {
  const groups = [...groupBy(rows, ({ severity, reason }) => `${severity} ${reason}`)];
  const counts = groups.map(([name, { length }]) => [...name.split(' '), String(length)]);
  return tableText([['SEVERITY', 'REASON', 'ISSUES'], ...counts]).trimEnd();
}

/** Notes with one cause share a line: "Pods, Deployments in prod: forbidden". */
function noteLine(why: string, notes: NotChecked[]): string {
  const names = notes.map(({ what }) => what);
  const place = / in \S+$/.exec(names[0] ?? '')?.[0] ?? '';
  if (!names.every((name) => name.endsWith(place))) return `${someOf(names, 6)}: ${why}`;
  const bare = names.map((name) => name.slice(0, name.length - place.length));
  return why === NOT_IN_FILES ? `${someOf(bare, 3)}: ${why}` : `${someOf(bare, 12)}${place}: ${why}`;
}

function notCheckedText(notChecked: NotChecked[], { width }: Screen): string {
  const causes = [...groupBy(notChecked, ({ why }) => why)];
  const lines = causes.slice(0, NOTES_SHOWN).map(([why, notes]) => noteLine(why, notes));
  if (causes.length > NOTES_SHOWN) lines.push(`and ${causes.length - NOTES_SHOWN} more, which "-o json" lists`);
  return ['Not checked:', ...lines.map((line) => `  ${wrap(line, width - 4).join('\n    ')}`)].join('\n');
}

/** "(2 critical, 1 warning), covering 5 more" */
function breakdown(causes: Issue[], all: Issue[]): string {
  const groups = groupBy(causes, ({ severity }) => severity);
  const counts = SEVERITIES.toReversed()
    .filter((severity) => groups.has(severity))
    .map((severity) => `${groups.get(severity)?.length} ${severity}`);
  return `(${counts.join(', ')})${all.length > causes.length ? `, covering ${all.length - causes.length} more` : ''}`;
}

/** The open issues are counted as the digest counts them, which leaves out the pending ones. */
function storedTotals(issues: Issue[]): string {
  const [open = [], pending = [], ended = []] = ['open', 'pending', 'resolved'].map((wanted) =>
    issues.filter(({ state }) => state === wanted),
  );
  const causes = causesAmong(open);
  return [
    causes.length > 0 ? `${count(causes.length, 'issue')} open ${breakdown(causes, open)}.` : 'Nothing is open.',
    pending.length > 0 && `${pending.length} pending.`,
    ended.length > 0 && `${causesAmong(ended).length} ended.`,
  ]
    .filter(Boolean)
    .join(' ');
}

function totals(rows: Issue[], { issues, notChecked, scanned }: IssueList): string[] {
  const objects = [...(scanned ?? [])].map(([kind, amount]) => count(amount, kind)).join(', ');
  const scope = scanned ? ` Scanned ${objects || 'no Applications'}.` : '';
  if (rows.length === 0) return [`No issues${notChecked.length > 0 ? ' in what was checked' : ''}.${scope}`];
  if (!scanned) return [storedTotals(issues)];
  const total = `${count(rows.length, 'issue')} ${breakdown(rows, issues)}.${scope}`;
  if (!rows.some(({ state }) => state === 'pending')) return [total];
  return [total, 'A pending issue is real, but not known to have lasted long enough to alert.'];
}

/** The issues that get a row. No one has been told of a pending cause, so in the store it hides no open issue. */
function rowsOf({ issues, scanned }: IssueList): Set<Issue> {
  const live = issues.filter(({ state }) => state !== 'resolved');
  const open = scanned ? [] : live.filter(({ state }) => state === 'open');
  return new Set([live, open, issues.filter(({ state }) => state === 'resolved')].flatMap(causesAmong));
}

/** The report for people. Within a severity, open issues lead. A covered issue is counted in its cause's row. */
export function issueTable(report: IssueList, screen: Screen): string {
  const { issues, notChecked } = report;
  const isOver = ({ state }: Issue): boolean => state === 'resolved';
  // A key can recur, so a resolved cause covers only resolved issues, and a live one only live issues.
  const sideKey = (issue: Issue, key = ''): string => `${isOver(issue)} ${key}`;
  const listed = rowsOf(report);
  const covered = groupBy(
    issues.filter((issue) => !listed.has(issue)),
    (issue) => sideKey(issue, issue.coveredBy),
  );
  const rank = (issue: Issue): number =>
    isOver(issue) ? 0 : 2 * (severityRank(issue.severity) + 1) + Number(issue.state === 'open');
  const rows = issues.filter((issue) => listed.has(issue)).sort((a, b) => rank(b) - rank(a));
  const body = rows.map((issue) => row(issue, covered.get(sideKey(issue, issue.key)) ?? [], report, screen));
  return [
    rows.length > 0 && `${paint(screen, 'dim', HEADER)}\n${body.join('\n\n')}`,
    rows.length > ROWS_IN_VIEW && byReason(rows),
    notChecked.length > 0 && notCheckedText(notChecked, screen),
    totals(rows, report)
      .flatMap((line) => wrap(line, screen.width))
      .join('\n'),
  ]
    .filter(Boolean)
    .join('\n\n');
}
