import type { KnownBlock, MrkdwnElement, PlainTextElement } from '@slack/web-api';
import { shorten } from '../../lib/text.ts';
import { utcTime } from '../../lib/time.ts';
import type { Tone } from '../../views/issue.ts';
import type { Link } from '../../model/template.ts';

/** `text` is what notifications show. `fallback` stands in for the whole message when Slack refuses the blocks. */
export type Rendered = { text: string; blocks: KnownBlock[]; fallback: string };

export const ICONS: Record<Tone, string> = { critical: '🔴', warning: '🟠', info: '🔵', good: '✅', neutral: '⚪' };

/** chat.update refuses a longer `text`. */
export const MOST_TEXT = 4000;

/** Escapes Slack's `<…>` syntax. The limit applies after escaping, and no cut lands inside an entity. */
export function escaped(text: string, most: number): string {
  const whole = text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
  return shorten(whole, most).replace(/&[a-z]*…$/, '…');
}

/** For all text that is not our own, since mrkdwn cannot escape `*`, `_` or a backtick. Slack refuses empty text. */
export function plain(text: string, most: number): PlainTextElement {
  return { type: 'plain_text', text: escaped(text, most) || '-', emoji: false };
}

/** For our own words only. Without `verbatim`, Slack would turn a bare `@here` into a mention. */
export function markup(text: string): MrkdwnElement {
  return { type: 'mrkdwn', text, verbatim: true };
}

/** Shown in each reader's own time zone. */
export function localTime(at: number): string {
  return `<!date^${Math.floor(at / 1000)}^{date_short} {time}|${utcTime(at)}>`;
}

/** Rich text, because mrkdwn would read `*` or `_` in a link's text as markup. */
export function customLinkBlocks(links: Link[]): KnownBlock[] {
  const elements = links.flatMap((link) => [
    { type: 'text' as const, text: ' · ' },
    { type: 'link' as const, ...link },
  ]);
  return links.length > 0
    ? [{ type: 'rich_text', elements: [{ type: 'rich_text_section', elements: elements.slice(1) }] }]
    : [];
}

/** A link and not a URL button, which shows a warning unless something answers its click. */
export function linkBlocks(link: string | undefined): KnownBlock[] {
  if (!link) return [];
  return [{ type: 'section', text: markup(`<${escaped(link.replaceAll('|', '%7C'), 2900)}|Open in Argo CD>`) }];
}
