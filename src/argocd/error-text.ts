import { anyOf } from '../lib/regexp.ts';
import type { Description } from '../model/issue.ts';
import { kustomizeCause } from './kustomize-text.ts';
import { bothEndsOf, headOf, withoutRepeats } from './scrub.ts';
import { EARLIER } from './tool-output.ts';

// Finds the cause in a scrubbed error.

const LONGEST_CAUSE = 260;

/** The layers that Argo CD wraps around a cause. They say nothing about it. */
const WRAPPING = anyOf([
  /rpc error: code = \w+ desc = |plugin sidecar failed\. /,
  /(?:ComparisonError|Failed to load (?:target|live) state|Manifest generation error \(cached\)): /,
  /(?:failed to generate manifests? (?:for source \d+ of \d+|in \S{1,253})|error generating manifests(?: in cmp)?): /,
  /(?:failed to execute helm template command|failed to get command args to log|failed running helm): /,
  /(?:Failed to compare desired state to live state|failed to calculate diff(?: from cache)?): /,
  /(?:error calculating (?:server side|structured merge) diff|serverSideDiff error): /,
  /error running server side apply in dryrun mode for resource \S{1,320}: /,
  /(?:Failed (?:last )?sync attempt to \S{1,500}|one or more [a-z ]{1,60}(?: \(dry run\))?, reason|error when patching): /,
]);

const COMMAND = /^(?:`[^`]{1,80}`|[\w. -]{1,80}) failed(?: exit status \d+)?: /;

/** Each leaves the same cause in fewer words. */
const SHORTER: [RegExp, string][] = [
  [/(?<=^|[:,] )(?:(?:Error|error|fatal|(?:RUNTIME|⚠) ERROR): )+| ?: exit status \d+(?=$| Error)/g, ''],
  [/evalsymlink failure on '[^']{1,500}' ?: |\b(?:open|l?stat) (?=\S{1,500}: no such file)/g, ''],
  // A template that includes another fails where the last one does.
  [
    /(?:template: )?(?<!\S)\S{1,253}:\d+:\d+:? executing "[^"]{0,253}" at <[^>]{0,500}>: error calling include: (?=(?:template: )?\S{1,253}\.\w{1,6}:\d)/g,
    '',
  ],
  [/(?:template: )?(?<!\S)(\S{0,253}:\d+:\d+):? executing "[^"]{0,253}" at /g, '$1 at '],
  [/(?:execution|parse) error (?:at|in) \((\S{1,253})\)/g, '$1'],
  [
    /(?:error during tpl function execution for …|map\[string\]interface \{\}\(nil\)|error converting YAML to JSON|YAMLToJSON|error unmarshaling JSON|while decoding JSON|MalformedYAMLError): /g,
    '',
  ],
  [/\b\d+ errors? occurred: (?:\* )?/g, ''],
];

/** The steps that led to a cause. The details keep them, and so does the signature. */
const STEPS: [RegExp, string][] = [
  [COMMAND, ''],
  [/^.{0,500}?: (?:(?:helm|kustomize) [a-z ]{1,30}|git push) failed exit status \d+: /, ''],
  [
    /(?:apply failed: )?Error from server \(\w+\): |Unable to generate manifests in \S{1,253}: | \(groups=\[[^\]]{0,500}\]\)/g,
    '',
  ],
  [/^(?:failed to get cluster (?:version|info) for (?:cluster )?"([^"\s]{1,253})": )+/, 'cluster $1: '],
  [/error synchronizing cache state ?: (?:failed to sync cluster \S{1,253}: )?/g, ''],
  [/failed to load initial state of resource \S{1,253}: (?=conversion webhook)/g, ''],
  [/(?:Internal error occurred|failed to call webhook|failed to checkout and determine revision): /g, ''],
  [
    /error when (?:applying patch: \S{1,9} to: .{1,700}? for:?|creating|retrieving current configuration of: .{1,700}? from server for:?): /g,
    '',
  ],
  [/^Helm (?:install|upgrade) failed(?: for release \S+ with chart \S+)?: (?=.{60})/, ''],
  [
    /cannot patch "[^"\s]{1,253}" with kind \w+: (?=\S+ "[^"]{1,253}" is )|"" is invalid: patch: (?=Invalid value)/g,
    '',
  ],
  [
    /unable to build kubernetes objects from (?:release|current|new release) manifest: |error validating(?: ""| data)?: /g,
    '',
  ],
  [/(?:an|An) error occurred while checking for chart dependencies\. .{1,100}? dependencies: |loading KV pairs: /g, ''],
  [/trouble configuring builtin \w+ with config: |no resource matches strategic merge patch "[^"]{1,400}": /g, ''],
  [
    /values don't meet the specifications of the schema\(s\) in the following chart\(s\): /g,
    'the values do not fit the schema of ',
  ],
  [/Invalid value: (?:…|"null"|[\w.*&[\]]{0,80}\{…\}): |failed to initialize repository resources: /g, ''],
  [/admission webhook "[^"]{1,253}" denied the request: (?=Kyverno policy|Gatekeeper constraint|GKE Warden)/g, ''],
  [/(?<=invalid ownership metadata); .*|Unable to continue with (?:install|update): /g, ''],
  [/(?:Replace: )?could not replace all placeholders in Template: |Error making API request\. (?:URL: )?/g, ''],
  [
    /(?:cannot get sops data key: )?Failed to get the data key required to decrypt the SOPS file\. (?:Group \d+: FAILED )?/g,
    '',
  ],
  [
    /failed to decrypt and format '[^']{1,320}' Secret data: |https response error StatusCode: \d+, RequestID: [\w-]+, api error /g,
    '',
  ],
  [/failed to (?:execute go|parse) template …: (?:template: )?:[\d:]+ /g, 'its template fails: '],
  [
    / \(e\.g\. .{1,200}?regex used for validation is '.{1,200}?'\)|;? if you choose to ignore these errors, turn validation off with --validate=false/g,
    '',
  ],
];

function rewritten(text: string, rules: [RegExp, string][]): string {
  return rules.reduce((rest, [pattern, replacement]) => rest.replace(pattern, replacement), text).trim();
}

function unwrapped(message: string): string {
  return withoutRepeats(bothEndsOf(message, 4000).replace(WRAPPING, '')).replace(/\.$|: ?$/, '');
}

/** A DNS server, a proxy or a lack of sockets fails every host alike, so the host that the error names is not the cause. */
function failureOnTheWay(error: string): string | undefined {
  const server = /lookup \S{1,253} on (\S{1,50}):53: (?:read|dial|write) (?:udp|tcp)/.exec(error)?.[1];
  if (server) return `the DNS server ${server} does not answer`;
  if (error.includes('socket: too many open files')) return 'no connection can be opened (too many open files)';
  if (/Proxy Authentication Required|CONNECT tunnel failed, response 407|code 407 from proxy/i.test(error))
    return 'the proxy asks for a login (Proxy Authentication Required)';
  const [, ofProxy] = error.split('proxyconnect tcp: ');
  return ofProxy && `the proxy cannot be reached: ${ofProxy}`;
}

function withoutToolWrappers(error: string): string {
  const [command = ''] = COMMAND.exec(error) ?? [];
  return failureOnTheWay(error) || command + rewritten(kustomizeCause(error.slice(command.length)), SHORTER);
}

/** An error without the layers that Argo CD and the tools wrap around it. Equal causes read alike here. */
export function withoutWrappers(message: string | undefined): string {
  const [error = ''] = unwrapped(message ?? '').split(EARLIER);
  return withoutToolWrappers(error);
}

/** A file, an address, a field or a quoted name. */
const NAMES_SOMETHING = /\w[./]\w|["'][\w-]+["']/;

/** Keeps the last layer, which says why, then the layers that name something, then whatever else fits. */
function gistOf(cause: string): string {
  if (cause.length <= LONGEST_CAUSE) return cause;
  const layers = cause.split(': ').map((layer) => headOf(layer, LONGEST_CAUSE - 90));
  const fromLast = [...layers.keys()].reverse();
  const naming = fromLast.filter((at) => NAMES_SOMETHING.test(layers[at] ?? ''));
  const kept = new Set<number>();
  let room = LONGEST_CAUSE;
  for (const at of new Set([
    ...fromLast.slice(0, 1),
    ...naming.slice(-1),
    ...fromLast.slice(1, 2),
    ...naming,
    ...fromLast,
  ])) {
    const length = (layers[at]?.length ?? 0) + 2;
    if (length > room) continue;
    kept.add(at);
    room -= length;
  }
  return layers
    .map((layer, at) => (kept.has(at) ? layer : '…'))
    .join(': ')
    .replace(/…(?:: …)+/g, '…');
}

/** The cause for the summary, and as details what that leaves out. */
export function explained(message: string | undefined): Required<Pick<Description, 'why' | 'details'>> {
  const [whole = '', earlier] = unwrapped(message ?? '').split(EARLIER);
  const error = withoutToolWrappers(whole);
  const innermost = rewritten(error, STEPS) || error;
  // What a chart gives to `fail` is prose, which starts with the fault and goes on with advice.
  const cause =
    whole.includes('execution error at (') && /^\S+:\d+: /.test(innermost)
      ? headOf(innermost, LONGEST_CAUSE)
      : gistOf(innermost);
  const [command = ''] = COMMAND.exec(whole) ?? [];
  const isAllSaid = whole.slice(command.length).replace(/^(?:Error: )+/, '') === cause;
  const details = [isAllSaid ? command.slice(0, -2) : whole, earlier && `Before that: ${earlier}`];
  return { why: cause && `: ${cause}`, details: details.filter((detail): detail is string => Boolean(detail)) };
}
