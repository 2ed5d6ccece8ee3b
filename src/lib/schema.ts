import { CronExpressionParser } from 'cron-parser';
import { closest, distance } from 'fastest-levenshtein';
import parseDuration from 'parse-duration';
import { z } from 'zod';
import { fitsAny, isGlob, MAX_GLOB_LENGTH } from './glob.ts';
import { MAX_CRON_LENGTH } from './schedule.ts';
import { DAY, LONGEST_DURATION } from './time.ts';

// Schemas for config values. Every scalar arrives as the text that was typed, or as null when nothing was. Each error
// message is printed after the key's path, and quotes the value only if it cannot be a secret.

// parse-duration skips what it does not know, so "1h30x" would pass as 1h without this.
const DURATION = /^(\d+(\.\d+)? ?(ms|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?|w|weeks?) ?)+$/;

const LISTEN = /^(?:\[(?<ipv6>[\da-fA-F:.]+)\]|(?<host>[\w.-]*)):(?<port>\d{1,5})$/;

export function unknownWord(noun: string, word: string, known: readonly string[]): string {
  const lower = known.map((each) => each.toLowerCase());
  const short = word.slice(0, 60);
  const near = closest(short.toLowerCase(), lower);
  const isNear = distance(short.toLowerCase(), near) <= Math.max(2, short.length / 3);
  const hint = isNear ? `did you mean "${known[lower.indexOf(near)]}"?` : `use one of ${known.join(', ')}`;
  return `unknown ${noun} ${JSON.stringify(short)}; ${hint}`;
}

export function isMisspelt(word: string, known: readonly string[]): boolean {
  return known.some((each) => distance(word.toLowerCase(), each.toLowerCase()) <= 2);
}

export function unknownKey(key: string, known: string[]): string {
  if (known.length === 0) return 'takes no keys';
  // In `{ token:abc }` the whole pair is one key, and its tail may be a secret.
  const [word = ''] = key.split(/[:=\s]/);
  return known.includes(word) ? `put ": " between "${word}" and its value` : unknownWord('key', word, known);
}

export function mapping<Shape extends z.ZodRawShape>(shape: Shape): z.ZodObject<Shape, z.core.$strict> {
  return z.strictObject(shape, {
    error: (issue) =>
      issue.code === 'unrecognized_keys' ? unknownKey(issue.keys[0] ?? '', Object.keys(shape)) : undefined,
  });
}

export function optionalKeys<Key extends string, Value>(
  keys: readonly Key[],
  value: z.ZodType<Value>,
): Record<Key, z.ZodOptional<z.ZodType<Value>>> {
  return Object.fromEntries(keys.map((key) => [key, value.optional()])) as Record<Key, z.ZodOptional<z.ZodType<Value>>>;
}

/** A key that is absent, or has nothing under it, stands for `empty`. */
export function orEmpty<Output>(schema: z.ZodType<Output>, empty: unknown): z.ZodType<Output> {
  return z.preprocess((value) => value ?? empty, schema);
}

/** A lone string stands for a list of one. */
function asList(value: unknown): unknown {
  return typeof value === 'string' ? [value] : value;
}

export function listOf<Output>(item: z.ZodType<Output>): z.ZodType<Output[]> {
  return z.preprocess(asList, z.array(item).min(1, 'is an empty list; add an entry or remove the key'));
}

/** For a key to which `[]` means something, such as "no one". A key with no value is still a mistake. */
export function listOrNone<Output>(item: z.ZodType<Output>): z.ZodType<Output[]> {
  return z.preprocess(asList, z.array(item));
}

export const text = z
  .string()
  .trim()
  .min(1, { error: 'is empty; give it a value or remove the key', abort: true })
  // As a `regex`, its flag would end up inside the OpenAPI document's pattern.
  .refine((value) => !/\p{Cc}/u.test(value), { error: 'must be one line, with no control characters', abort: true });

/** `problemWith` says what is wrong with a value, or returns undefined. */
function checked(problemWith: (value: string) => string | undefined): z.ZodString {
  return text.superRefine((value, context) => {
    const message = problemWith(value);
    if (message) context.addIssue({ code: 'custom', message, continue: false });
  });
}

export function oneOf<Word extends string>(noun: string, words: readonly Word[]): z.ZodType<Word> {
  return text.pipe(z.enum(words, { error: (issue) => unknownWord(noun, String(issue.input), words) }));
}

export const flag = text.pipe(z.stringbool({ error: 'must be true or false' }));

/** It is sent in a header. */
export const accessToken = text.regex(/^[!-~]+$/, 'must be the token alone, with no "Bearer" or spaces');

/** Names become parts of issue keys and store keys, where "/" and "|" separate. */
export const name = text.regex(/^[^\s/|]+$/, 'a name cannot contain "/", "|" or spaces');

export const namespace = text.regex(
  /^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$/,
  'is not a namespace name; write several as [a, b], or remove the key to watch all',
);

function globProblem(value: string): string | undefined {
  if (value.length > MAX_GLOB_LENGTH) return `is longer than ${MAX_GLOB_LENGTH} characters`;
  if (!isGlob(value)) return 'is not a glob that Driftbell can match; use *, ?, [a-z] and {a,b}';
  return value.includes(',') && !value.includes('{') ? 'write several values as a list: [a, b]' : undefined;
}

export const glob = checked(globProblem);

/** A glob over a closed set must match something, or its route would silently never be taken. */
export function globOver(noun: string, words: readonly string[]): z.ZodString {
  return checked(
    (value) =>
      globProblem(value) ??
      (words.some((word) => fitsAny([value], word)) ? undefined : unknownWord(noun, value, words)),
  );
}

export const duration = checked((value) => {
  if (value === '0' || DURATION.test(value)) return undefined;
  if (/^\d{1,9}(\.\d+)?$/.test(value)) return `${value} has no unit; write ${value}s, ${value}m or ${value}h`;
  return 'is not a duration; write it like 90s, 1h30m or 2d';
})
  .transform((value) => Math.round(parseDuration(value) ?? Number.NaN))
  .refine((ms) => ms <= LONGEST_DURATION, `is longer than ${LONGEST_DURATION / DAY}d`);

export const interval = duration.refine((ms) => ms >= 1000, 'must be at least 1s');

function succeeds(attempt: () => unknown): boolean {
  try {
    attempt();
    return true;
  } catch {
    return false;
  }
}

export const cron = checked((value) => {
  if (value.length > MAX_CRON_LENGTH) return `is longer than ${MAX_CRON_LENGTH} characters`;
  // cron-parser pads a short expression from the left, and gives "H" a new random value in every process.
  const whole = value.startsWith('@') || (value.split(/\s+/).length >= 5 && !/\bH\b/.test(value));
  return whole && succeeds(() => CronExpressionParser.parse(value, { tz: 'UTC' }).next())
    ? undefined
    : 'is not a cron schedule; write minute, hour, day, month and weekday, like "0 9 * * 1-5"';
});

export const timezone = checked((value) =>
  succeeds(() => new Intl.DateTimeFormat('en', { timeZone: value }))
    ? undefined
    : 'is not a time zone; use an IANA name, like Europe/Berlin or UTC',
);

function url(schemes: string[], problemWith: (url: URL) => string | undefined): z.ZodString {
  return checked((value) => {
    const prefixes = schemes.map((scheme) => `${scheme}://`);
    if (!prefixes.some((prefix) => value.startsWith(prefix))) return `must start with ${prefixes.join(' or ')}`;
    const parsed = URL.parse(value);
    // An "@" after the host means that an unescaped password was cut short.
    const isValid =
      parsed?.hostname &&
      !parsed.hash &&
      !parsed.pathname.includes('@') &&
      succeeds(() => [parsed.username, parsed.password].map(decodeURIComponent));
    return isValid ? problemWith(parsed) : 'is not a valid URL; check host and port, and percent-encode any password';
  });
}

export const webUrl = url(['https', 'http'], ({ username, password, search }) =>
  username || password || search ? 'cannot hold credentials or a query' : undefined,
);

export const endpointUrl = url(['https', 'http'], () => undefined);

export const redisUrl = url(['redis', 'rediss'], ({ pathname, search }) =>
  /^\/?\d*$/.test(pathname) && !search ? undefined : 'only a database number may follow the host, like /0',
);

export const smtpUrl = url(['smtp', 'smtps'], () => undefined);

export const mailbox = text.regex(
  /^(?:[^\s@<>,;]+@[^\s@<>,;]+|[^<>@]*<[^\s@<>,;]+@[^\s@<>,;]+>)$/,
  'is not one email address; write ops@example.com, or several as a list',
);

export const listenAddress = checked((value) =>
  Number(LISTEN.exec(value)?.groups?.port) <= 65_535 ? undefined : 'must be host:port, like "127.0.0.1:9464"',
).transform((value) => {
  const { ipv6, host, port } = LISTEN.exec(value)?.groups ?? {};
  return { host: ipv6 ?? (host || '0.0.0.0'), port: Number(port) };
});
