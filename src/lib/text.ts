import { stripVTControlCharacters } from 'node:util';

const BREAKS = /[\t\n\v\f\r\u0085\u2028\u2029]+/g;
/** Controls, bidi marks and overrides, and halves of surrogate pairs, which no encoder accepts. */
const UNPRINTABLE = /[\p{Cc}\p{Bidi_Control}\p{Cs}]/gu;
/** Most text has nothing but printable ASCII and the dot that our own titles use. */
const UNUSUAL = /[^ -~·]/;

/** One line that cannot move a cursor, start a header or reorder what is around it. */
export function plainLine(text: string): string {
  if (!UNUSUAL.test(text)) return text.trim();
  return stripVTControlCharacters(text).replace(BREAKS, ' ').replace(UNPRINTABLE, '\ufffd').trim();
}

/** At most `most` UTF-16 units, the ellipsis included. */
export function shorten(text: string, most: number): string {
  if (text.length <= most) return text;
  if (most < 1) return '';
  return `${text.slice(0, most - 1).replace(/[\ud800-\udbff]$/, '')}…`;
}

/** The first cut bounds the work on a huge text, and leaves room for the escapes that will be dropped. */
export function shortLine(text: string, most: number): string {
  return shorten(plainLine(shorten(text, most * 4)), most);
}

export function capitalised(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

export function plural(noun: string): string {
  return /[^aeiou]y$/.test(noun) ? `${noun.slice(0, -1)}ies` : `${noun}s`;
}

export function count(amount: number, noun: string): string {
  return `${amount} ${amount === 1 ? noun : plural(noun)}`;
}

/** "a, b, c and 4 more". Give `total` if `items` are only the first few. */
export function someOf(items: readonly string[], most: number, total = items.length): string {
  const rest = total - Math.min(most, items.length);
  return items.slice(0, most).join(', ') + (rest > 0 ? ` and ${rest} more` : '');
}

/** 2nd, 3rd, 11th, 21st. */
export function ordinal(number: number): string {
  const suffix = Math.floor(number / 10) % 10 === 1 ? undefined : ['th', 'st', 'nd', 'rd'][number % 10];
  return `${number}${suffix ?? 'th'}`;
}
