import type { KnownBlock } from '@slack/web-api';
import type { ChannelIssue } from '../../app/channel-issues.ts';
import type { Explanation } from '../../app/explain/issue.ts';
import { escaped, ICONS, markup, plain } from '../../channels/slack/blocks.ts';
import { renderIssue } from '../../channels/slack/render-issue.ts';
import type { Config } from '../../config/schema.ts';
import { count, plainLine, shortLine } from '../../lib/text.ts';
import { utcTime } from '../../lib/time.ts';
import { argocdUrlOf } from '../../model/argocd.ts';
import type { Issue } from '../../model/issue.ts';
import { matcherText } from '../../model/match.ts';
import type { Silence } from '../../model/settings.ts';
import { customOf } from '../../views/custom.ts';
import { issueView, personName, takenBy } from '../../views/issue.ts';

/** Only the one who asked sees it. */
export type Answer = { response_type: 'ephemeral'; text: string; blocks: KnownBlock[] };

/** With the limits on each, a list stays under the 12,000 characters near which Slack refuses a message. */
export const MOST_LISTED = 12;

function section(lines: string[], most = 2500): KnownBlock {
  return { type: 'section', text: plain(lines.map(plainLine).join('\n'), most) };
}

function context(text: string): KnownBlock {
  return { type: 'context', elements: [plain(shortLine(text, 400), 400)] };
}

/** Everything in `lines` is shown as plain text. */
export function answerOf(lines: string[], ...more: KnownBlock[]): Answer {
  return {
    response_type: 'ephemeral',
    text: escaped(plainLine(lines[0] ?? ''), 900),
    blocks: [section(lines), ...more],
  };
}

export function withNote(answer: Answer, note: string): Answer {
  return { ...answer, blocks: [...answer.blocks, section([`⚠️ ${shortLine(note, 300)}`])] };
}

export function helpAnswer(name: string, scope: string): Answer {
  const lines = [
    ['list [KEY=GLOB]...', 'the pending and open issues, worst first'],
    ['explain ISSUE', 'what is wrong, and who was told'],
    ['ack ISSUE', 'acknowledge it; `unack` undoes that'],
    ['snooze ISSUE 4h', 'keep it quiet for a time'],
    ['silence KEY=GLOB... 4h WHY', 'keep all that match quiet, such as `name=shop`'],
    ['silences', 'the silences in force; `unsilence ID` ends one'],
  ].map(([usage, meaning]) => `\`${escaped(name, 40)} ${usage}\`: ${meaning}`);
  return answerOf([`ISSUE is a key, or a name such as shop. ${scope}`], {
    type: 'section',
    text: markup(lines.join('\n')),
  });
}

function stateOf({ state, ack, snooze, silence }: Issue): string[] {
  return [
    state === 'pending' && 'Pending',
    ack && takenBy(ack),
    snooze && `Snoozed until ${utcTime(snooze.until)}`,
    silence && `Silenced until ${utcTime(silence.until)}`,
  ].filter((each) => typeof each === 'string');
}

/** `warnings` come first, so that a short list is never taken for good news when it is not. */
export function listAnswer(issues: Issue[], total: number, where: string, warnings: string[], now: number): Answer {
  const rows = issues.flatMap((issue) => {
    const { tone, status, summary, key } = issueView(issue, now);
    const lines = [`${ICONS[tone]} ${status}: ${shortLine(summary, 220)}`, stateOf(issue).join(' · ')];
    return [section(lines.filter(Boolean), 400), context(key)];
  });
  const none =
    warnings.length > 0 ? `No issue is known${where}, but some may be missing.` : `No issue is open${where}.`;
  const rest = total - issues.length;
  return answerOf(
    [total > 0 ? `${count(total, 'issue')}${where}.` : none, ...warnings.map((each) => `⚠️ ${shortLine(each, 300)}`)],
    ...rows,
    ...(rest > 0 ? [context(`And ${rest} more. Add a matcher, such as severity=critical or name=shop*.`)] : []),
  );
}

/** The routes and the timeline of a shared issue name other teams and their people, so they are left out. */
export function explainAnswer(
  { issue, isShared }: ChannelIssue,
  explanation: Explanation,
  config: Config,
  now: number,
): Answer {
  const { why, timer, route, deliveries, timeline } = explanation;
  const { text, blocks } = renderIssue(
    issue,
    now,
    { argocdUrl: argocdUrlOf(config), buttons: false },
    customOf(issue, now, config),
  );
  const told = deliveries.map(({ receiver, next }) => `Next for ${receiver}: ${next}.`);
  const entries = timeline.map((entry) =>
    [`${utcTime(entry.at)}:`, personName(entry), entry.what].filter(Boolean).join(' '),
  );
  const parts = [[why, timer], isShared ? [] : route.why, told, isShared ? [] : entries.slice(-6)];
  const more = parts.filter((lines) => lines.length > 0).map((lines) => section(lines, 800));
  return { response_type: 'ephemeral', text, blocks: [...blocks, { type: 'divider' }, ...more] };
}

function silenceLine(silence: Silence): string {
  const { id, match, start, until, comment } = silence;
  const from = start === undefined ? '' : ` from ${utcTime(start)}`;
  const matched = shortLine(matcherText(match) || 'everything', 200);
  return `${id}: ${matched}${from} until ${utcTime(until)}, by ${personName(silence)}. ${shortLine(comment, 200)}`;
}

export function silencesAnswer(silences: Silence[], where: string): Answer {
  const rest = silences.length - MOST_LISTED;
  return answerOf(
    [`${count(silences.length, 'silence')}${where}.`],
    ...silences.slice(0, MOST_LISTED).map((silence) => section([silenceLine(silence)], 700)),
    ...(rest > 0 ? [context(`And ${rest} more, which end later.`)] : []),
  );
}
