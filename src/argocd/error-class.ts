import type { Violation } from '../model/admission.ts';
import { REFUSAL } from './admission-text.ts';
import { upToDenial } from './policy-text.ts';

// With `errorText: withheld`, one of these phrases is kept in place of an error.

const TEXT_WITHHELD = '(text withheld)';

/** Unlike a timeout, this error would come back at every attempt. */
export const INVALID_IN_DIFF = /serverSideDiff error: .* is invalid: /;

/** The first that matches wins. */
const CLASSES: [RegExp, string][] = [
  [/conversion webhook/, 'a conversion webhook failed'],
  [/failed calling webhook/, 'an admission webhook failed'],
  [/no space left|disk quota exceeded/i, 'a disk is full'],
  [/too many open files/i, 'a process has too many open files'],
  [/cannot allocate memory|out of memory/i, 'a process ran out of memory'],
  [/signal: killed/, 'a process was killed'],
  [/because it is being terminated/, 'a namespace is being deleted'],
  [/exceeded quota/, 'a quota is exceeded'],
  [/field is immutable|updates to statefulset spec/, 'a field cannot be changed'],
  [/ is invalid: |error validating|typed patch object|strict decoding/, 'a resource is not valid'],
  // These name files and fields, which may be called anything that the patterns below look for.
  [/specifications of the schema/, "the values do not fit the chart's schema"],
  [/execution error at|executing "|parse error at|go template|RUNTIME ERROR/, 'a template failed'],
  [/no such file|path does not exist|path not found/, 'a file or a folder is missing'],
  [/YAML parse error|yaml: line \d/, 'a file or a value could not be parsed'],
  [/ is forbidden: (?!User )/, 'the API server refused a resource'],
  [/decrypt|sops/i, 'decryption failed'],
  [/x509: |tls: /, 'a TLS connection failed'],
  [/rate limit|too many requests/i, 'a rate limit was reached'],
  [
    /authenticat|authoriz|forbidden|denied|not permitted|could not read Username|NOAUTH|\b40[13]\b/i,
    'access was refused',
  ],
  [/dial tcp|no such host|connection re|unreachable|resolve host|code = Unavailable/i, 'a server could not be reached'],
  [/timeout|timed out|deadline|progressing/i, 'it timed out'],
  [/hooks? failed|tasks completed unsuccessfully|backoff ?limit/i, 'a hook or a job failed'],
  [/health check failed/i, 'a health check failed'],
  [/(?<!\.)(?:yaml|json): |unmarshal|failed parsing/i, 'a file or a value could not be parsed'],
  [/unable to resolve|couldn't find remote ref|reference not found/i, 'a revision was not found'],
  [/not found|could not find|couldn't find|does not exist|no matches for/i, 'something that it needs was not found'],
  [/plugin/, 'a plugin failed'],
  [/kustomize/, 'Kustomize failed'],
  [/helm/i, 'Helm failed'],
];

/** These are no errors, and hold only names and numbers. Rules follow some of them to what is being waited for. */
const STATUS_LINES = [
  /^waiting for (?:healthy state|completion|deletion) of (?:hook )?[\w./:-]{1,600}(?: and \d+ more \w+)?$/,
  /^(?:Sync operation blocked by sync window|one or more tasks are running|[Rr]econciliation in progress)$/,
  /^dependency '[a-z\d./-]{1,320}' is not ready$/,
  /^Running (?:health checks for revision [\w./@:-]{1,320} with a|'[a-z]{1,20}' action with) timeout of \w{1,20}$/,
  /^\w{1,63}\/[a-z\d./:-]{1,320} (?:removed|changed \(\d+ additions, \d+ changes, \d+ removals\))$/,
];

function isStatus(message: string): boolean {
  return message.split('; ').every((line) => STATUS_LINES.some((pattern) => pattern.test(line)));
}

/** The first that matches gives the webhook or the host that was called. */
const CALLED = [
  /failed calling webhook "([a-z\d.-]{1,253})"/,
  /(?:(?:Get|Head|Post|Put|access) \\?["']|\b(?:GET|POST|PUT) )[a-z]{2,10}:\/\/([a-z\d.-]{1,253})(?=[:/"'\s])/,
  /(?:\blookup|resolve host:|\bdial tcp) ([a-z\d.-]{1,253})(?=[:\s]|$)/,
];

function phraseOf(message: string): string {
  return CLASSES.find(([pattern]) => pattern.test(message))?.[1] ?? 'an error';
}

/** `message` is scrubbed. What rules read in it is kept: who refused, and whether the server-side diff was rejected. */
export function classOf(message: string): string {
  if (message === '' || isStatus(message)) return message;
  const [refusal] = upToDenial(message).match(REFUSAL) ?? [];
  if (refusal) return `${refusal.startsWith('violates') ? 'a pod is forbidden: ' : ''}${refusal} ${TEXT_WITHHELD}`;
  if (INVALID_IN_DIFF.test(message)) return `serverSideDiff error: a resource is invalid: ${TEXT_WITHHELD}`;
  const called = CALLED.map((pattern) => pattern.exec(message)?.[1]).find(Boolean);
  return `${phraseOf(message)}${called ? `, on calling ${called}` : ''} ${TEXT_WITHHELD}`;
}

/** For a message from which the object's values were not cut. A host may have been built from one, so none is named. */
export function classWithoutHost(message: string): string {
  const [kept, phrase] = [classOf(message), phraseOf(message)];
  return kept.startsWith(phrase) ? `${phrase} (text withheld: too many values to mask)` : kept;
}

/** The names of the policy and its rule stay. */
export function withoutText<Each extends Violation>(violation: Each): Each {
  return { ...violation, message: TEXT_WITHHELD };
}
