import { memoized } from '../lib/memo.ts';
import { HOST, isInLongerName, PUBLIC_NAME } from './name-places.ts';
import { isOrdinary } from './ordinary-words.ts';
import type { Supplied, SuppliedValue } from './supplied-values.ts';

// Finds values in a text by their words, so that no quoting, escaping or change of case between the words hides one.
// The values are indexed once. After that a text takes time in proportion to its own length.

export const CUT = '…';

/** This many characters in a row from a random word show that it was cut short, or joined to something. */
const FRAGMENT = 6;
/** This many words in a row from a value are no accident. Shorter values are looked up whole. */
const LONG_RUN = 5;
const LONG_WORD = 8;
const LONGEST_NAMES = 8192;
const MOST_SYMBOL_VALUES = 50;

type Word = { text: string; written: string; start: number; end: number };
type Span = [start: number, end: number];

type Fragment = string | number;

type Sets = {
  /** Each word of a value, and each two that follow one another. */
  parts: Set<string>;
  /** The short values, with a space between their words. */
  wholes: Set<string>;
  credentialWords: Set<string>;
  /** The words of settings, and the values of one word that are no setting. */
  settingWords: Set<string>;
  guardedWords: Set<string>;
  phraseWords: Set<string>;
  fragments: Set<Fragment>;
  /** Values that are nearly all punctuation. */
  symbols: Set<string>;
};

type Lookup<Item> = { has(item: Item): boolean; size: number };

type Index = Record<Exclude<keyof Sets, 'fragments' | 'symbols'>, Lookup<string>> & {
  fragments: Lookup<Fragment>;
  symbols: Set<string>;
  isName(text: string): boolean;
};

const API_VERSION = /^(?:[a-z\d.]{1,253}\/)?v\d(?:(?:alpha|beta)\d)?$/;
const LETTERS = /[\p{L}\p{N}]+/gu;
const LETTERS_OR_ESCAPE =
  /((?:%[89a-f][\da-f])+|%(?:25)?[\da-f]{2}|\\{1,8}(?:u[\da-f]{4}|x[\da-f]{2}|[nrt])|&(?:#\d{1,6}|amp|quot|lt|gt);)|[\p{L}\p{N}]+/giu;

/** The letters that an escape stands for, if it stands for letters. */
function decodeEscape(escape: string): string {
  const hex = escape.replace(/^%25(?=..)|^\\+[ux]|%/gi, '');
  const decoded = escape.startsWith('%')
    ? Buffer.from(hex, 'hex').toString()
    : String.fromCharCode(Number.parseInt(hex, 16) || 0);
  return /^[\p{L}\p{N}]+$/u.test(decoded) ? decoded : '';
}

const usualEscape = memoized((escape) => ({ letters: decodeEscape(escape) }), 1000);

function unescaped(escape: string): string {
  return escape.length <= 12 ? usualEscape(escape).letters : decodeEscape(escape);
}

const ASCII_LETTERS = /[A-Za-z\d]+/g;
const NOT_ONLY_ASCII_LETTERS = /[%\\&\u0080-\uffff]/;

function wordsOf(text: string, anyText = LETTERS_OR_ESCAPE): Word[] {
  const words: Word[] = [];
  const pattern = NOT_ONLY_ASCII_LETTERS.test(text) ? anyText : ASCII_LETTERS;
  let last: Word | undefined;
  // matchAll copies its pattern, which costs more than reading a short text.
  pattern.lastIndex = 0;
  for (let found = pattern.exec(text); found; found = pattern.exec(text)) {
    const written = found[1] ? unescaped(found[1]) : found[0];
    if (!written) continue;
    if (last?.end === found.index) {
      last.written += written;
      last.text += written.toLowerCase();
      last.end = pattern.lastIndex;
    } else words.push((last = { text: written.toLowerCase(), written, start: found.index, end: pattern.lastIndex }));
  }
  return words;
}

/** Six letters or digits of ASCII fit in a number, which is much quicker to keep and to look up than a text. */
function fragmentAt(word: string, at: number): Fragment {
  let number = 0;
  for (let next = at; next < at + FRAGMENT; next++) {
    const code = word.charCodeAt(next);
    if (code > 127) return word.slice(at, at + FRAGMENT);
    number = (number * 36 + (code < 97 ? code - 48 : code - 87)) | 0;
  }
  return number;
}

/** Not a word of any language, a camelCase name or a port. */
function looksRandom({ text, written }: Word): boolean {
  const isWord = written.length <= 40 && /^[A-Za-z][a-z]{0,15}(?:[A-Z][a-z]{2,15})*$|^\d{1,5}$/.test(written);
  return written.length >= 4 && !isWord && !isOrdinary(text);
}

const BASE64 = /[A-Za-z\d+/]{8,}={0,2}/g;

/** Empty unless it stands for text. */
function fromBase64(encoded: string): string {
  const decoded = Buffer.from(encoded, 'base64').toString();
  return /[\p{Cc}\ufffd]/u.test(decoded.replace(/\s/g, '')) ? '' : decoded;
}

/** Helm prints a large number as a float, and a template may decode a value. */
function recoded(text: string): string {
  if (/^\d{7,21}$/.test(text))
    return Number(text)
      .toExponential()
      .replace(/\+(\d)$/, '+0$1');
  return /^[A-Za-z\d+/]{8,}={0,2}$/.test(text) ? fromBase64(text) : '';
}

function addWords(words: Word[], isCredential: boolean, sets: Sets): void {
  if (words.length < LONG_RUN) sets.wholes.add(words.map(({ text }) => text).join(' '));
  let before: string | undefined;
  for (const word of words) {
    const { text } = word;
    sets.parts.add(text);
    if (before !== undefined) sets.parts.add(`${before} ${text}`);
    before = text;
    if (isCredential) sets.credentialWords.add(text);
    if (text.length < FRAGMENT || (isCredential ? isOrdinary(text) : !looksRandom(word))) continue;
    for (let at = 0; at + FRAGMENT <= text.length; at++) sets.fragments.add(fragmentAt(text, at));
  }
}

/** Whether a text is a part of one of these names. */
function nameTest(names: string[]): Index['isName'] {
  const kept = new Set<string>();
  let length = 0;
  for (const name of names) {
    if (length >= LONGEST_NAMES) break;
    if (!kept.has(name)) length += name.length + 1;
    kept.add(name);
  }
  const all = [...kept].join('\n').slice(0, LONGEST_NAMES).toLowerCase();
  // Most texts have three characters in a row that no name has, which spares the search.
  const triples = new Set<number>();
  const tripleAt = (text: string, at: number): number =>
    (text.charCodeAt(at) << 14) ^ (text.charCodeAt(at + 1) << 7) ^ text.charCodeAt(at + 2);
  for (let at = 0; at + 3 <= all.length; at++) triples.add(tripleAt(all, at));
  const answers = new Map<string, boolean>();
  return (written) => {
    if (written.length > 253) return false;
    const text = written.toLowerCase();
    for (let at = 0; at + 3 <= text.length; at++) if (!triples.has(tripleAt(text, at))) return false;
    if (!answers.has(text)) answers.set(text, all.includes(text));
    return answers.get(text) === true;
  };
}

function setsOf(values: SuppliedValue[], isName: Index['isName']): Sets {
  const sets: Sets = {
    parts: new Set(),
    wholes: new Set(),
    credentialWords: new Set(),
    settingWords: new Set(),
    guardedWords: new Set(),
    phraseWords: new Set(),
    fragments: new Set(),
    symbols: new Set(),
  };
  for (const { text: written, isCredential, isSetting } of values) {
    const text = written.trim().replace(/^(["'])(.*)\1$/s, '$2');
    if (isName(text) || API_VERSION.test(text)) continue;
    const words = wordsOf(text);
    addWords(words, isCredential, sets);
    if (isSetting || words.length === 1)
      for (const word of words) (isSetting ? sets.settingWords : sets.guardedWords).add(word.text);
    // A long word of a short value is its substance. That is not so in prose, or in a name, a host or a path.
    if (words.length <= LONG_RUN && text.length >= LONG_WORD && !/^[a-z\d./:_-]+$/.test(text))
      for (const word of words) if (word.text.length >= LONG_WORD) sets.phraseWords.add(word.text);
    // What looks like an escape may be meant literally.
    if (/[%\\&]/.test(text)) addWords(wordsOf(text, LETTERS), isCredential, sets);
    const decoded = text.length >= 7 && recoded(text);
    if (decoded) addWords(wordsOf(decoded), false, sets);
    const isSymbols = text.length >= 4 && /[!#$%&*?@^~]/.test(text) && /^[^\s\w]*(?:\w[^\s\w]*){0,3}$/.test(text);
    if (isSymbols && sets.symbols.size < MOST_SYMBOL_VALUES) sets.symbols.add(text);
  }
  return sets;
}

function either<Item>(a: Set<Item>, b: Set<Item>): Lookup<Item> {
  return { has: (item) => a.has(item) || b.has(item), size: a.size + b.size };
}

function withSettings(secrets: Sets & Index, settings: Sets): Index {
  return {
    ...secrets,
    parts: either(secrets.parts, settings.parts),
    wholes: either(secrets.wholes, settings.wholes),
    phraseWords: either(secrets.phraseWords, settings.phraseWords),
    fragments: either(secrets.fragments, settings.fragments),
    settingWords: settings.settingWords,
  };
}

function isQuoted(text: string, [start, end]: Span): boolean {
  return /["'`]/.test(text[start - 1] ?? '') && /["'`\\]/.test(text[end] ?? '');
}

/** `git.example.com` is one name, and no quote from the value `shop.example.com`. */
function standsAlone(text: string, [start, end]: Span): boolean {
  return !/\w[._-]$/.test(text.slice(Math.max(0, start - 2), start)) && !/^[._-]\w/.test(text.slice(end, end + 2));
}

function isSettingWord({ text }: Word, index: Index): boolean {
  return index.settingWords.has(text) && !index.guardedWords.has(text) && !index.credentialWords.has(text);
}

function hasFragment({ text }: Word, { fragments }: Index): boolean {
  if (fragments.size === 0) return false;
  for (let at = 0; at + FRAGMENT <= text.length; at++) if (fragments.has(fragmentAt(text, at))) return true;
  return false;
}

function isSecretWord(word: Word, text: string, index: Index): boolean {
  const span: Span = [word.start, word.end];
  if (isOrdinary(word.text)) {
    return index.credentialWords.has(word.text) && index.wholes.has(word.text) && isQuoted(text, span);
  }
  if (index.credentialWords.has(word.text)) return true;
  const before = text.slice(Math.max(0, word.start - 100), word.start);
  // The port of an address, or a name from a chart's own templates.
  const isToolsOwn = /^\d{1,5}$/.test(word.text)
    ? /\.[\w-]+:$/.test(before)
    : !looksRandom(word) && /(?:\.Values\.|\/templates\/)[\w./-]*$/.test(before);
  if (isToolsOwn || (isSettingWord(word, index) && isInLongerName(text, ...span))) return false;
  if (index.wholes.has(word.text) || (index.phraseWords.has(word.text) && standsAlone(text, span))) return true;
  if (index.parts.has(word.text) && (looksRandom(word) || isQuoted(text, span))) return true;
  return hasFragment(word, index);
}

/** `run` is words that follow one another in the text as they do in a value. */
function secretSpansOf(run: Word[], text: string, index: Index): Span[] {
  const spanOf = (words: Word[]): Span => [words[0]?.start ?? 0, words.at(-1)?.end ?? 0];
  const isName = (words: Word[]): boolean => index.isName(text.slice(...spanOf(words)));
  const isTelling = (words: Word[]): boolean => words.some((word) => !isOrdinary(word.text) && !isName([word]));
  if (isName(run)) return [];
  if (run.some((word) => isSecretWord(word, text, index) && (run.length === 1 || !isName([word]))))
    return [spanOf(run)];
  if (run.length === 1) return [];
  const isLikeAName = /^[\w./: -]*$/.test(text.slice(...spanOf(run)));
  if (isTelling(run) && (run.length >= LONG_RUN || !isLikeAName || standsAlone(text, spanOf(run))))
    return [spanOf(run)];
  const isOneToken = (words: Word[]): boolean => /^\S{5,}$/.test(text.slice(...spanOf(words)));
  if (run.length >= LONG_RUN && isOneToken(run) && run.every((word) => index.credentialWords.has(word.text)))
    return [spanOf(run)];
  return run.flatMap((_, first) =>
    [2, 3, 4]
      .map((length) => run.slice(first, first + length))
      .filter((words) => words.length > 1 && index.wholes.has(words.map((word) => word.text).join(' ')))
      .filter((words) => isTelling(words) || isOneToken(words) || isQuoted(text, spanOf(words)))
      .filter((words) => !isName(words))
      .map(spanOf),
  );
}

/** Most words have nothing in common with any value, and are in no run. */
function runsIn(text: string, index: Index): Word[][] {
  const runs: Word[][] = [];
  let last: Word | undefined;
  for (const word of wordsOf(text)) {
    const isPart = index.parts.has(word.text);
    if (isPart && last && index.parts.has(`${last.text} ${word.text}`)) runs.at(-1)?.push(word);
    else if (isPart || hasFragment(word, index)) runs.push([word]);
    last = isPart ? word : undefined;
  }
  return runs;
}

/** Leaves out of each span the words that are in the place of a name. A credential is cut wherever it is. */
function outsideNames(spans: Span[], text: string, index: Index): Span[] {
  if (spans.length === 0) return spans;
  const covered = (pattern: RegExp): Uint8Array => {
    const marks = new Uint8Array(text.length);
    for (const { 0: name, index: start } of text.matchAll(pattern)) marks.fill(1, start, start + name.length);
    return marks;
  };
  const [inName, inHost] = [covered(PUBLIC_NAME), covered(HOST)];
  if (!inName.includes(1) && !inHost.includes(1)) return spans;
  return spans.flatMap(([start, end]): Span[] => {
    const words = wordsOf(text.slice(start, end));
    const outside = words.findIndex((word) => !inName[start + word.start] && !inHost[start + word.start]);
    const mayStay = (word: Word): boolean =>
      inName[start + word.start] ? !index.credentialWords.has(word.text) : isSettingWord(word, index);
    if (!(outside < 0 ? words : words.slice(0, outside)).every(mayStay)) return [[start, end]];
    return outside < 0 ? [] : [[start + (words[outside]?.start ?? 0), end]];
  });
}

/** The punctuation that a password starts or ends with goes too, and a value in several pieces leaves one mark. */
const AROUND_CUT =
  /(?:[!#$*+^~]|%[\dA-F]{2}){0,8}…(?:[^\s\p{L}\p{N}"'…]{0,3}…|[!#$*+^~]|%[\dA-F]{2}|={1,2}(?![\w…"']))*/gu;

export type Mask = (text: string) => string;

function maskOf(index: Index): Mask {
  const mask: Mask = (whole) => {
    const text = [...index.symbols].reduce((rest, value) => rest.replaceAll(value, CUT), whole);
    let kept = '';
    let from = 0;
    const spans = runsIn(text, index).flatMap((run) => secretSpansOf(run, text, index));
    for (const [start, end] of outsideNames(spans, text, index)) {
      if (start >= from) kept += text.slice(from, start) + CUT;
      from = Math.max(from, end);
    }
    return kept + text.slice(from);
  };
  const withoutEncoded = (encoded: string): string => {
    const decoded = fromBase64(encoded);
    return decoded === '' || mask(decoded) === decoded ? encoded : CUT;
  };
  return (text) => mask(text.replace(BASE64, withoutEncoded)).replace(AROUND_CUT, CUT);
}

/** `secrets` leaves the settings in a text. It is absent where there are none, as it would do what `all` does. */
export type Masks = { all: Mask; secrets?: Mask };

export function valueMasks({ values, names }: Supplied): Masks {
  if (values.length === 0) return { all: (text) => text };
  const isName = nameTest(names);
  const settings = values.filter(({ isSetting }) => isSetting);
  const secrets = {
    ...setsOf(
      values.filter(({ isSetting }) => !isSetting),
      isName,
    ),
    isName,
  };
  if (settings.length === 0) return { all: maskOf(secrets) };
  return {
    all: maskOf(withSettings(secrets, setsOf(settings, isName))),
    secrets: settings.length === values.length ? (text) => text : maskOf(secrets),
  };
}

/** Returns a function that cuts the values out of a text, whole or in part. */
export function valueMask(supplied: Supplied): Mask {
  return valueMasks(supplied).all;
}
