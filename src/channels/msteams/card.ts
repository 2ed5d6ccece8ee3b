import { shorten } from '../../lib/text.ts';
import type { Tone } from '../../views/issue.ts';

/** One paragraph of plain text. `label` goes before it, in bold. */
export type Line = { label?: string; text: string; style?: keyof typeof STYLES };

export type Card = { tone: Tone; title: string; lines: Line[]; links: { text: string; url: string }[] };

/** Teams drops a message over 28 KB, counted after it has wrapped the card, and the webhook still answers 202. */
const MOST_BYTES = 20_000;
const MOST_LINK_BYTES = 12_000;
/** Teams shows no more than this many buttons in one set. */
const BUTTONS_IN_A_SET = 6;
/** An issue's last lines are who has taken it, any template error, and its key. */
const LAST_LINES_KEPT = 3;
const LONGEST_LINE = 3000;
const SHORTEST_LINE = 80;

const COLORS: Record<Tone, string> = {
  critical: 'Attention',
  warning: 'Warning',
  info: 'Accent',
  good: 'Good',
  neutral: 'Default',
};

const STYLES = {
  paragraph: { block: {}, run: {} },
  item: { block: { spacing: 'None' }, run: {} },
  heading: { block: { separator: true }, run: { weight: 'Bolder' } },
  aside: { block: { spacing: 'Small' }, run: { size: 'Small', isSubtle: true } },
};

/**
 * A TextRun is not read as Markdown, but `{{DATE(…)}}` and `{{TIME(…)}}` are expanded in it, and `<at>` is how Teams
 * marks a mention. Cards have no escape, so an invisible word joiner breaks these up.
 */
function inert(text: string): string {
  return text.replace(/\{(?=\{ ?(?:DATE|TIME))|<(?=\/?at\b)/gi, '$&\u2060');
}

function run(text: string, style: object): object {
  return { type: 'TextRun', text: inert(text), ...style };
}

function blockOf({ label, text, style = 'paragraph' }: Line, longest: number): object {
  const lead = label ? [run(`${shorten(label, longest)}: `, { weight: 'Bolder' })] : [];
  const inlines = text ? [...lead, run(shorten(text, longest), STYLES[style].run)] : lead;
  return { type: 'RichTextBlock', inlines, ...STYLES[style].block };
}

/** The size if every character that an encoder may write as `\uXXXX` is written so. */
function bytesOf(json: string): number {
  return json.length + 5 * (json.match(/[^ -~]|[<>&'+]/g)?.length ?? 0);
}

/** A URL cannot be shortened, so one that does not fit is left out. */
function buttonsOf(links: Card['links']): object[] {
  const buttons: object[] = [];
  for (const { text, url } of links) {
    const button = { type: 'Action.OpenUrl', title: inert(shorten(text, SHORTEST_LINE)), url };
    if (bytesOf(JSON.stringify([...buttons, button])) <= MOST_LINK_BYTES) buttons.push(button);
  }
  return buttons;
}

function jsonOf({ tone, title, lines, links }: Card, longest: number): string {
  const heading = run(shorten(title, 200), { size: 'Medium', weight: 'Bolder', color: COLORS[tone] });
  const buttons = buttonsOf(links);
  const firstSet =
    buttons.length > BUTTONS_IN_A_SET ? [{ type: 'ActionSet', actions: buttons.splice(0, BUTTONS_IN_A_SET) }] : [];
  const content = {
    type: 'AdaptiveCard',
    version: '1.4',
    msteams: { width: 'Full' },
    body: [{ type: 'RichTextBlock', inlines: [heading] }, ...lines.map((line) => blockOf(line, longest)), ...firstSet],
    actions: buttons,
  };
  return JSON.stringify({
    type: 'message',
    attachments: [{ contentType: 'application/vnd.microsoft.card.adaptive', contentUrl: null, content }],
  });
}

export function fits(card: Card, longest = LONGEST_LINE): boolean {
  return bytesOf(jsonOf(card, longest)) <= MOST_BYTES;
}

/** The request for a card. To fit, its longest lines are shortened first, and then lines before the last few are cut. */
export function requestOf(whole: Card): string {
  const lines = whole.lines.filter(({ label, text }) => Boolean(label) || text !== '');
  let card = { ...whole, lines };
  let longest = LONGEST_LINE;
  while (longest > SHORTEST_LINE && !fits(card, longest)) longest = Math.floor(longest * 0.8);
  for (let kept = lines.length - LAST_LINES_KEPT; kept > 0 && !fits(card, longest);) {
    kept = Math.floor(kept * 0.8);
    card = { ...whole, lines: [...lines.slice(0, kept), { text: '…' }, ...lines.slice(-LAST_LINES_KEPT)] };
  }
  return jsonOf(card, longest);
}
