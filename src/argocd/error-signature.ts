import { hash } from 'node:crypto';
import { fields, items, type Fields } from '../lib/fields.ts';
import { escapeRegExp } from '../lib/regexp.ts';
import { withoutWrappers } from './error-text.ts';
import { EXHAUSTED } from './outage-text.ts';
import { hostOf, publicUrl, repositoryName } from './sources.ts';

// Two errors are the same if they read alike once all that is particular to the object or the moment is taken out.

const MOST_NAMES = 100;
/** A scrubbed error has no room for a longer one. */
const LONGEST_NAME = 1200;

/** What differs between two attempts, or two objects, whatever the object is called. Small numbers stay: 403 is not 404. */
const VARYING = [
  /\?(?:…|\w{1,40}=[^\s"']*)/g,
  /\d{4}[-/]\d\d[-/]\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?: ?(?:Z|[+-]\d\d:?\d\d))?(?: UTC)?)?/g,
  /\b(?:[IWEF]\d{4} )?\d\d?:\d\d:\d\d(?:\.\d+)?(?: +\d+ )?/g,
  /\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b/gi,
  /\b\d{1,3}(?:\.\d{1,3}){3}(?::\d+)?\b|\[[0-9a-f]*:[0-9a-f:]+\](?::\d+)?/gi,
  /\b[0-9a-f]{2,8}(?::[0-9a-f]{2,8}){3,}\b/gi,
  /\/(?:tmp|dev\/shm)\/[^\s/'":]+/g,
  // The suffixes that Kubernetes adds to the name of a ReplicaSet or a pod have no vowels.
  /-[b-df-hj-np-tv-xz2-9]{5,10}-[b-df-hj-np-tv-xz2-9]{5}\b|-(?=[a-z]{0,9}\d)[b-df-hj-np-tv-xz2-9]{5,10}\b/g,
  // Revisions, digests and request IDs.
  /\b(?=[a-f]{0,63}\d)[0-9a-f]{7,}\b|\b(?=(?:[a-z]{0,20}\d){3})[a-z0-9]{12,}\b|\b\d{5,}\b/gi,
  /\b(?:\d+(?:\.\d+)?(?:ns|µs|ms|s|m|h))+\b/g,
  /(?<==)\d+(?:\.\d+)?[a-z]{0,2}\b/gi,
];

/** These say only which resource or release was next when it failed. A group captures a name, which may come again. */
const WORKING_ON = [
  / ?\((?:retried \d+ times|and \d+ more)\)/g,
  /\bHelm \w+ failed(?: for release (\S{1,320}) with chart ([^\s@]{1,253})\S{0,200})?: /g,
  /(?<!\S)[A-Z]\w{1,62}\/(?:[\w-]{1,63}\/)?(\S{1,253}) (?:(?:dry-run|apply|validation) (?:failed|error)(?: \(\w+\)|, reason: \w+, error|, error)?|not found): /g,
  /cannot patch "(\S{1,253})" with kind \w+: |failed to create resource: |error when (?:creating|patching): /g,
  /decryption failed for '(\S{1,253})': |failed to decrypt and format '(\S{1,320})' Secret data: /g,
  /(?<!\S)[a-z][a-z.\d]{1,253} "(\S{1,253})" (?=is forbidden: )/g,
  // Argo CD lists every kind of a cluster at once, and reports whichever failed first.
  /(?<=initial state of resource )\S{1,253}: (?:\S{1,253} (?=is forbidden))?/g,
  /(?<=initial state of resource is forbidden: User \S{1,320} cannot list) resource \S{1,253} in API group \S{1,253}/g,
];

/** The path of a URL is the object's own, unless the error is that nothing is there. */
const URL_PATH = /\/(?<=https?:\/\/[\w.:-]{1,260}\/)[^\s"']*/g;
const NOT_FOUND = /\b404\b|not found|no such|does not exist|unknown/i;

function strings(...values: unknown[]): string[] {
  return values.filter((value) => typeof value === 'string' && value !== '') as string[];
}

/** The fields of a spec, at any depth, that say where the object's own manifests come from. */
const OWN_FIELD =
  /^(repo|repoURL|url|api|server|path|chart|project|owner|organization|targetRevision|revision|branch|tag|version|releaseName|bucketName|valueFiles)$/;
const OTHER_CONTENT = /^(values|valuesObject|parameters|env|patches|template|elements|ignoreDifferences)$/;

function ownValues(value: unknown, key = '', depth = 0): string[] {
  if (typeof value === 'string') return OWN_FIELD.test(key) && value.length <= LONGEST_NAME ? [value] : [];
  if (typeof value !== 'object' || value === null || depth > 8 || OTHER_CONTENT.test(key)) return [];
  return Object.entries(value).flatMap(([name, inner]) =>
    ownValues(inner, Array.isArray(value) ? key : name, depth + 1),
  );
}

/** An error may quote a URL or a path whole, or any part of it. */
function spellingsOf(value: string): string[] {
  if (!/:\/\/|^git@/.test(value)) return [value.replace(/^\.?\//, ''), ...value.split('/')];
  const [url, repository] = [publicUrl(value), repositoryName(value)];
  return [url, url.replace(/\.git$/, ''), repository, repository.replace(/^[^/]*\/?/, ''), hostOf(url)];
}

/** What an object calls itself, and then the other names, paths, revisions and addresses that it holds. */
function ownNames(object: Fields): { own: string[]; held: string[] } {
  const [metadata, spec, status] = [fields(object.metadata), fields(object.spec), fields(object.status)];
  const destination = fields(spec.destination);
  const results = items(fields(fields(status.operationState).syncResult).resources);
  const resources = [...results.filter(({ status: result }) => result !== 'Synced'), ...items(status.resources)];
  const held = [
    ...ownValues(spec).slice(0, MOST_NAMES).flatMap(spellingsOf),
    ...resources.slice(0, MOST_NAMES).flatMap(({ name, namespace }) => strings(name, namespace)),
  ];
  return {
    own: strings(metadata.name, metadata.namespace, destination.namespace, destination.name, spec.targetNamespace),
    held: held.filter((name) => /\w\w/.test(name)),
  };
}

function withoutNames(message: string, object: Fields, resources: string[]): string {
  const { own, held } = ownNames(object);
  const names = [...new Set([...own, ...held, ...resources])].filter((name) => message.includes(name));
  if (names.length === 0) return message;
  const alternatives = names.sort((a, b) => b.length - a.length).map(escapeRegExp);
  const pattern = new RegExp(`(?<![A-Za-z0-9])(?:${alternatives.join('|')})(?![A-Za-z0-9])`, 'g');
  // A folder or a resource may be called "config" or "service". Between two spaces, that is a word of the sentence.
  return message.replace(pattern, (name, at: number) =>
    message[at - 1] === ' ' && message[at + name.length] === ' ' && /^[a-z]+$/.test(name) && !own.includes(name)
      ? name
      : '#',
  );
}

function signatureOf(message: string): string {
  const cause =
    EXHAUSTED.exec(message)?.[0].toLowerCase() ?? (NOT_FOUND.test(message) ? message : message.replace(URL_PATH, ''));
  const general = VARYING.reduce((rest, pattern) => rest.replace(pattern, '#'), cause)
    .replace(/#[@:-]v?\d[\w.+-]*/g, '#')
    .replace(/#(?:[-_/:@]?#)+/g, '#')
    .replace(/[\s.]+/g, ' ');
  // Argo CD and Helm give an error once for each resource that had it.
  const errors = new Set(general.split(/,(?=[A-Za-z])| && /).map((error) => error.trim()));
  return hash('sha256', [...errors].join(',')).slice(0, 12);
}

/**
 * The signatures of a scrubbed error. The first leaves out the object's own names. The second keeps them, for an
 * object whose name happens to be a word of an error that others have too.
 */
export function signaturesOf(message: string, object: Fields): string[] | undefined {
  const whole = withoutWrappers(message);
  if (!whole) return undefined;
  const resources = WORKING_ON.flatMap((pattern) => [...whole.matchAll(pattern)].slice(0, MOST_NAMES))
    .flatMap((match) => strings(...match.slice(1)))
    .flatMap((name) => name.split('/'))
    .filter((name) => /\w\w/.test(name));
  const cause = WORKING_ON.reduce((rest, pattern) => rest.replace(pattern, ''), whole) || whole;
  return [...new Set([signatureOf(withoutNames(cause, object, resources)), signatureOf(cause)])];
}
