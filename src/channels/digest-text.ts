import type { Digest } from '../model/digest.ts';
import { digestView, type DigestPart, type DigestView } from './digest-view.ts';

/** Ends with a newline. */
export function digestText(digest: Digest): string {
  return digestViewText(digestView(digest));
}

export function digestViewText({ headline, period, parts }: DigestView): string {
  return `${[`Driftbell digest: ${headline}`, period, ...parts.flatMap(partLines)].join('\n')}\n`;
}

function partLines({ title, entries, more }: DigestPart): string[] {
  return [
    '',
    title,
    ...entries.flatMap(({ label, text, key }) => [`  - ${label}: ${text}`, ...(key ? [`    ${key}`] : [])]),
    ...(more > 0 ? [`  and ${more} more`] : []),
  ];
}
