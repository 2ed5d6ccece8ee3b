import type { KnownBlock } from '@slack/web-api';
import type { Issue } from '../../model/issue.ts';
import { argocdLink } from '../argocd-link.ts';
import { issueLines } from '../issue-text.ts';
import { acknowledgement, issueView } from '../issue-view.ts';
import { shortLine } from '../text.ts';
import { escaped, ICONS, linkBlocks, localTime, markup, MOST_TEXT, plain, type Rendered } from './blocks.ts';

const USER_ID = /^[UW][A-Z0-9]{2,20}$/;
const MOST_BUTTON_VALUE = 2000;

/** The limits below add up to less than 12,000 characters, near which Slack refuses a message as a whole. */
export function renderIssue(issue: Issue, now: number, options: { argocdUrl?: string; buttons: boolean }): Rendered {
  const view = issueView(issue, now);
  const link = argocdLink(options.argocdUrl, issue.subject);
  const blocks: KnownBlock[] = [
    { type: 'header', text: plain(`${ICONS[view.tone]} ${view.status}: ${view.title}`, 150) },
    { type: 'section', text: plain(view.summary, 900) },
    {
      type: 'section',
      fields: [
        ...view.facts.flatMap(({ label, value }) => [markup(`*${label}*`), plain(value, 450)]),
        ...view.times.flatMap(({ label, at }) => [markup(`*${label}*`), markup(localTime(at))]),
      ],
    },
  ];
  if (view.action) blocks.push({ type: 'section', text: plain(`What to do: ${view.action}`, 900) });
  if (view.details.length > 0) {
    blocks.push({ type: 'section', text: plain(view.details.map((line) => `• ${line}`).join('\n'), 2500) });
  }
  blocks.push(...linkBlocks(link), ...ownerBlocks(issue, options.buttons));
  blocks.push({ type: 'context', elements: [plain(view.key, 600)] });

  const headline = `${view.status}: ${view.summary}`;
  const lines = [headline, acknowledgement(issue), ...issueLines(view, link)].filter((line) => line !== undefined);
  return { text: escaped(headline, 900), blocks, fallback: escaped(lines.join('\n'), MOST_TEXT) };
}

export function renderNote(note: string): Rendered {
  const text = plain(shortLine(note, 900), 900);
  return { text: text.text, blocks: [{ type: 'section', text }], fallback: text.text };
}

/** Who took the issue, or the button to take it. */
function ownerBlocks({ id, ack, state }: Issue, buttons: boolean): KnownBlock[] {
  if (ack) {
    const who =
      ack.via === 'slack' && USER_ID.test(ack.by)
        ? markup(`👀 Acknowledged by <@${ack.by}>`)
        : plain(`👀 Acknowledged by ${shortLine(ack.by, 100)}`, 200);
    return [{ type: 'context', elements: [who, markup(localTime(ack.at))] }];
  }
  // A shortened ID would name nothing, so such an issue goes without its button.
  if (!buttons || state === 'resolved' || !id || id.length > MOST_BUTTON_VALUE) return [];
  return [
    {
      type: 'actions',
      elements: [{ type: 'button', action_id: 'ack', value: id, style: 'primary', text: plain('Acknowledge', 75) }],
    },
  ];
}
