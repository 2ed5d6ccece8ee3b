import { withoutQuotedValues, withoutUrlCredentials } from './quoted-values.ts';
import { urlCredentialsIn } from './supplied-values.ts';
import { withoutNoise, withoutTemporaryPaths } from './tool-output.ts';
import { CUT, valueMask, type Mask } from './value-mask.ts';

// Argo CD and Flux quote commands, patches and objects in their errors, and with them Helm and environment values.
// All of that is cut out here, before the text is stored, logged or sent.

export const MOST_READ = 64 * 1024;
const MOST_KEPT = 1200;
/** The work on a text goes by its words and lines, of which 64 KB can hold many more than a tool writes. */
const MOST_WORDS = 5000;
const WORD_OR_LINE = /[\p{L}\p{N}]+|[\n\r]+/gu;

function lengthToRead(message: string): number {
  if (message.length <= MOST_WORDS) return MOST_READ;
  const head = message.slice(0, MOST_READ);
  WORD_OR_LINE.lastIndex = 0;
  for (let words = 0; words < MOST_WORDS; words++) if (!WORD_OR_LINE.test(head)) return MOST_READ;
  return WORD_OR_LINE.lastIndex;
}

/** Warnings can be longer than all that we read, and the error comes after them. */
export function partToRead(message: string): string {
  const most = lengthToRead(message);
  if (message.length <= most) return message;
  const error = message.lastIndexOf('\nError: ');
  return headOf(message, most) + (error > most ? headOf(message.slice(error), MOST_KEPT * 4) : '');
}

/** The whole words that fit. */
export function headOf(text: string, most: number): string {
  if (text.length <= most) return text;
  return `${text.slice(0, Math.max(0, text.lastIndexOf(' ', most), text.lastIndexOf('\n', most)))} ${CUT}`.trimStart();
}

/** Go wraps its errors: the start says what failed, and the end says why. */
export function bothEndsOf(text: string, most = MOST_KEPT): string {
  if (text.length <= most) return text;
  const tail = text.indexOf(' ', text.length - most / 2);
  return headOf(text, most / 2) + (tail < 0 ? '' : text.slice(tail));
}

export function oneLine(text: string): string {
  return text.replace(/\s+/g, ' ').trim();
}

const SYNC_ENDING = /(?: \(retried \d+ times\))?\.?$/;
const BEFORE_REASON = /^.*?, reason: /;
const ABOUT_RESOURCE = /^error when \w+: |^[\w.]{1,253} "[^"\s]{1,253}" is (?=forbidden: )/;

/** Argo CD joins the errors of a sync's resources with a bare comma, and they are often the same. */
export function withoutRepeats(line: string): string {
  const ending = SYNC_ENDING.exec(line)?.[0] ?? '';
  const errors = line.slice(0, line.length - ending.length).split(/(?<=\S),(?=(?:[A-Za-z][\w.]{0,253}|""):? )/);
  const byCause = new Map<string, string>();
  for (const error of errors) {
    const cause = error.replace(BEFORE_REASON, '').replace(ABOUT_RESOURCE, '').replace(/\.$/, '');
    if (!byCause.has(cause)) byCause.set(cause, error);
  }
  return [...byCause.values()].join(',') + ending;
}

/** A tool that cannot parse a URL repeats pieces of its password elsewhere in the error. */
export function withoutValues(text: string, mask: Mask): string {
  const passwords = new Set(urlCredentialsIn(text).map((user) => user.slice(user.indexOf(':') + 1)));
  const values = [...passwords].map((password) => ({ text: password, isCredential: true }));
  return valueMask({ values, names: [] })(mask(withoutUrlCredentials(text)));
}

/** `mask` cuts out the object's own values, which a template error can quote in any form. */
export function scrub(message: string, mask: Mask = (text) => text): string {
  const masked = withoutValues(withoutTemporaryPaths(partToRead(message)), mask);
  return bothEndsOf(withoutRepeats(oneLine(withoutQuotedValues(withoutNoise(masked)))));
}
