export type Mail = { subject: string; text: string; html: string };

/** Base64 makes this 77 KB, and Gmail clips near 102 KB. */
const MOST_BYTES = 56_000;

export function isSmallEnough({ text, html }: Mail): boolean {
  return Buffer.byteLength(text + html) <= MOST_BYTES;
}
