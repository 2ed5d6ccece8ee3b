// An error is shown only once all of its object's values have been looked for in it, so that work has limits.
// A status repeats the values for each sync that it records, so what has been read before counts for little.

export const VALUE_LIMITS = {
  /** All lines and fields, and their length. */
  lines: 25_000,
  length: 1536 * 1024,
  /** The lines that differ, comments included, and their length. */
  newLines: 4000,
  newLength: 256 * 1024,
  /** The keys that differ. A long one counts once for every 32 characters. */
  keys: 2500,
  /** The values that differ, and the parts into which a tool may split them. */
  values: 1200,
  valueWords: 6000,
  valueLength: 48 * 1024,
};

export type Allowance = typeof VALUE_LIMITS;

export const PAST_LIMIT = new Error('the values pass a limit');

/** Without an allowance there is no limit. */
export function use(left: Allowance | undefined, what: keyof Allowance, amount: number): void {
  if (left && (left[what] -= amount) < 0) throw PAST_LIMIT;
}

/** At least one, and no fewer than the mask will find. Outside ASCII, any second character may end a word. */
export function wordsAtMost(text: string): number {
  let words = 0;
  let isInWord = false;
  for (let at = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    const isLetter = (code >= 48 && code <= 57) || ((code | 32) >= 97 && (code | 32) <= 122);
    if (code > 127) words += 0.5;
    else if (isLetter && !isInWord) words++;
    isInWord = isLetter;
  }
  return Math.max(1, words);
}
