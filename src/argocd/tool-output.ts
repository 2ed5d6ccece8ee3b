import { stripVTControlCharacters } from 'node:util';

// Argo CD quotes a failed command and all that it wrote to stderr. This keeps the lines that say why it failed.
// Some tools and plugins have already joined their lines with spaces, so few patterns rely on a line break.

/** Leads the lines that came before the error and may explain it. They are a detail, and no part of the cause. */
export const EARLIER = ' Earlier output: ';

const FAILED_COMMAND = /(?<=^|[:=] |\n)`[^]*?(?:` failed|$)/g;
const OUTPUT_START = / failed (?:exit status \d+|signal: [a-z ]{1,30}|timeout after \w{1,20}): /;

/** A command's arguments may be secret, and its first words say enough. */
function commandName(command: string): string {
  const script = /^(?:\S*\/)?(?:ba)?sh -\w*c "?(.*?)(?:\\n)?"?$/s.exec(command)?.[1];
  if (script && /^[a-z .|&/-]{1,80}$/.test(script) && !/--| -[a-z]/.test(script)) return `\`${script}\``;
  const [, program = '', verb = ''] = /^(\S{0,200})((?: dependency)? [a-z]{1,20}(?= |$))?/.exec(command) ?? [];
  return script ? 'a shell script' : program.replace(/^.*\//, '') + verb;
}

const NEXT_ERROR = String.raw`(?=\s(?:Error|ERROR|error|fatal): |$)`;

/** How Python and Node.js quote a command that a plugin's script ran. */
const SCRIPTS_COMMAND = new RegExp(
  String.raw`(?<=\bCommand )'(?:[^]{0,4000}?'(?= returned non-zero| timed out after| died with)|[[(]'[^\n]*)|(?<=\bCommand failed(?: with [\w ]{1,20})?: )[^\n]*?${NEXT_ERROR}`,
  'gm',
);

function scriptsCommandName(command: string): string {
  return commandName(command.replace(/^'(?:[[(]')?|'[\])]?'?$/g, '').replaceAll("', '", ' '));
}

/** helmfile lists a command's arguments, passwords too, and then gives its output twice. */
const HELMFILE_REPORT =
  /command "[^"\n]{0,200}" exited with non-zero status:\s+PATH:[^]*?(?:STDERR:([^]*?)(?:COMBINED OUTPUT:[^]*)?|COMBINED OUTPUT:([^]*)|)$/;

const NOISE: [RegExp, string][] = [
  // Advice, and logs that follow the error.
  [/(?:\n[Uu]sage:\s| [Uu]sage: (?=[^\n]{0,200}\[(?:flags|options|command)\]))[^]*/, ''],
  [/\s(?:Last Helm logs:|Please review the fields above|Recovery failed because no master key)[^]*/, ''],
  [/Use --debug flag to render out invalid YAML|(?:Run|See|Try) '[^'\n]{1,80}help'[^\n]{0,40}/g, ''],
  [/\s:? ?unable to run: 'helm [^]*?(?:\(is '[^'\n]{1,80}' installed\?\)|$)/g, ''],
  [/Please make sure you have the correct access rights\s+and the repository exists\./g, ''],
  [/\.? Retrying attempt #\d+ at \d+:\d+[AP]M\.?/g, ''],
  [/(?<=^|reason: )(?:Warning: [^\n]{1,1000}\n)+(?=\S)/, ''],
  [/\b\w{1,40}\.go:\d+: [^\n]{0,60}\[debug\][^]*?(?=\nError: |$)/g, ''],
  // Older versions of Argo CD do not quote the command.
  [/(?<=desc = )((?:helm|kustomize) \w+) [^\n`]{1,4000}?(?= failed exit status)/, '$1'],
  // Helm warns of a value by printing it, with all its lines.
  [/(Ignoring non-table value|cannot overwrite table with non table)[^]*?(?=\sError: |$)/g, '$1'],
  // Stacks. Python's ends with its error. Jsonnet's starts with it, and then with the place.
  [/\s(?:\[signal SIG|goroutine \d+ \[|stack traceback:|Node\.js v\d)[^]*/, ''],
  [/Traceback \(most recent call last\):[^]*?(?=\s[\w.]{0,80}(?:Error|Exception): |$)/g, '\nError:'],
  [
    /(RUNTIME ERROR: (?:(?!RUNTIME ERROR: )[^\t]){1,1000}?)\s{1,2}(?:<std>(?:(?!<std>)[^\n]){0,200}(?<!\s)\s{1,8}){0,9}(\S{1,253}\.(?:json|libson)net:\d+):[^]*/,
    '$1 at $2',
  ],
  [/((?:\.jsonnet|\.libsonnet|<(?:top-level-arg|extvar):[\w.-]{1,80}>):\(?\d+:\d[^\n]{0,500})\n\n[^]*/, '$1'],
  // A parser shows the lines around a mistake, and the API server the lines that differ.
  [/^[^\n]*\n[ |]*\^[ ^~]*$|^[ >]{0,8}\d+(?: ?[|│]|: (?![A-Z][a-z]))[^\n]*|^ {2,8}at [^\n]*:\d+\)?$/gm, ''],
  [/(\.\w{1,6}:\d+) \| [^\n]*/g, '$1'],
  [/\s@@ -\d[^]*/, ''],
  [/^ {2,8}(?:- )?\| /gm, ''],
  [/^(?:remote: )?[-=*]{10,} *$/gm, ''],
  // A Git server says why it refuses a push. Git then says only that it was refused.
  [/(?<=^|: )remote: (?:error|fatal|GitLab): /gm, 'error: '],
  [/(?:remote: *\n){0,3}To \S{1,500}\n(?= ! \[)/, ''],
];

const TIME = String.raw`\[?\d{4}[-/]\d\d[-/]\d\d[T ]\d\d:\d\d:\d\d[\d.,]{0,10}(?:Z|[+-]\d\d:?\d\d)?\]?`;
const LOG_PREFIX = new RegExp(String.raw`^(?:${TIME}\s+|\w+\.go:\d+: |\[helm-secrets\] )+`);
const KLOG_PREFIX = /^([IWEF])\d{4} [\d:.]+ +\d+ \S+\] /;
const LEVEL_PREFIX =
  /^(?:\[(error|fatal|warn|warning|info|debug)\]:?|(ERRO|FATA|WARN|INFO|DEBU)[A-Z]{0,3}(?:\[[^\]]{1,30}\]|:|(?=\s)))\s*/;
const LEVEL_IN_BRACKETS = new RegExp(LEVEL_PREFIX, 'i');
const LOG_FIELD = /(?:^|[\s{,])"?(level|msg|message|error|err)"?[=:] ?(?:"((?:[^"\\]|\\.)*)"?|(\w+))/g;

const ERROR_LINE = /^(?:Error|error|fatal|panic|in \S{0,253}helmfile\S{0,80}): /;
const WARNING_LINE =
  /^(?:(?:# )?warning\b|\++ |(?:npm )?(?:warn|notice)\b|hint: |skipping loading|found symbolic link|Flag --\S+ has been deprecated|\S+ \w*Warning: )/i;
const SOUNDS_BAD =
  /unable|fail|denied|not found|cannot|can't|could not|error|invalid|no such|refused|missing|not (?:set|exist)/i;
/** What a later stage of a pipeline says once an earlier one has failed. */
const FOLLOW_ON = [
  /^(?:Error: )?(?:No manifests|plugin "[\w-]+" exited with +error|:? ?exit status \d+)$|^make: \*\*\* /,
  /^Error: (?:couldn't execute function: exit status \d+$|no cached repository for )/,
  /^error: failed to push some refs/,
  /^fatal: (?:Could not read from remote repository|clone of )|^Failed to clone '/,
];

function atLevel(level: string, text: string): string {
  return `${/^[efp]/i.test(level) ? 'Error' : 'Warning'}: ${text}`;
}

/** A line of any logger, as `Error: text`, `Warning: text` or plain text. */
function withoutLogPrefix(written: string): string {
  const line = written.trim().replace(LOG_PREFIX, '');
  if (/^(?:(?:time|ts|level)=|\{"(?:time|ts|level)")/.test(line)) {
    const logged = [...line.matchAll(LOG_FIELD)].map(([, key, quoted, bare]) => ({ key, value: quoted ?? bare ?? '' }));
    const text = logged.flatMap(({ key, value }) => (key === 'level' ? [] : value)).join(': ');
    const level = logged.find(({ key }) => key === 'level')?.value ?? 'error';
    return atLevel(
      level,
      text.replace(/\\(.)/g, (_, escaped: string) => (/[nt]/.test(escaped) ? ' ' : escaped)),
    );
  }
  const [prefix, ...levels] =
    KLOG_PREFIX.exec(line) ?? (line.startsWith('[') ? LEVEL_IN_BRACKETS : LEVEL_PREFIX).exec(line) ?? [];
  return prefix ? atLevel(levels.join(''), line.slice(prefix.length)) : line;
}

/** A warning matters when it is about just what the error names, such as the chart version that was not found. */
function explains(line: string, named: string[]): boolean {
  if (!WARNING_LINE.test(line)) return SOUNDS_BAD.test(line);
  return !line.startsWith('+') && named.length > 0 && named.every((name) => line.includes(name));
}

const JOINED_WARNING = new RegExp(String.raw`^(?:# )?(?:\w+\.go:\d+: |Warning: |WARNING: )[^\n]*?${NEXT_ERROR}`, 'gm');

function linesOf(output: string): string[] {
  return output
    .replace(JOINED_WARNING, '$&\n')
    .replace(/(?<=\S) ?(?=Error: (?:No manifests|plugin ")|time="\d{4}-)/g, '\n')
    .split(/[\r\n]+/)
    .map(withoutLogPrefix)
    .filter(Boolean);
}

function errorLines(output: string): string {
  const all = linesOf(output);
  const lines = all.filter((line) => !FOLLOW_ON.some((pattern) => pattern.test(line)));
  const start = Math.max(
    0,
    lines.findIndex((line) => ERROR_LINE.test(line)),
  );
  const rest = lines.slice(start).filter((line) => !WARNING_LINE.test(line));
  // With no line marked as the error, it follows the lines that report progress.
  const isMarked = ERROR_LINE.test(rest[0] ?? '') || rest[0]?.endsWith(':');
  const own = rest.slice(
    isMarked
      ? 0
      : Math.max(
          0,
          rest.findIndex((line) => SOUNDS_BAD.test(line)),
        ),
  );
  const error =
    own.filter((line, at) => line !== own[at - 1]).join('\n') || (all.findLast((line) => !line.startsWith('+')) ?? '');
  const named =
    error
      .slice(0, 1000)
      .match(/"[^"\s]{1,253}"/g)
      ?.slice(0, 5) ?? [];
  const earlier = lines.slice(0, start).findLast((line) => explains(line, named));
  return earlier ? `${error}${EARLIER}${earlier}` : error;
}

/** These change with every attempt. They go first, because a value such as `/tmp` would cut them in two. */
export function withoutTemporaryPaths(message: string): string {
  return message
    .replace(/ (?:from )?"(?:\/(?:dev\/shm|tmp)\/\d+|[\da-f]{8}-[\da-f-]{27}\.yaml)"/g, '')
    .replace(
      /<path to cached source>\/|\/tmp\/(?:kustomiz\w{1,9}-\d+|(?:_[a-z_-]{1,20}\/)?[\da-f]{8}-[\da-f-]{27})\//g,
      '',
    )
    .replace(/(?<=failed to parse )\/tmp\/[\da-f]{8}-[\da-f-]{27}/g, "the Application's inline values");
}

export function withoutNoise(message: string): string {
  const text = NOISE.reduce(
    (rest, [pattern, replacement]) => rest.replace(pattern, replacement),
    stripVTControlCharacters(message)
      .replace(FAILED_COMMAND, (match) =>
        match.endsWith('` failed') ? `${commandName(match.slice(1, -8))} failed` : match,
      )
      .replace(SCRIPTS_COMMAND, scriptsCommandName)
      .replace(HELMFILE_REPORT, (_, stderr?: string, combined?: string) =>
        errorLines(stderr ?? combined ?? 'helm failed'),
      ),
  );
  const start = OUTPUT_START.exec(text);
  const at = start ? start.index + start[0].length : text.length;
  return text.slice(0, at) + errorLines(text.slice(at));
}
