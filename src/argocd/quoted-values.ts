import { anyOf } from '../lib/regexp.ts';
import { isOrdinary } from './ordinary-words.ts';
import { urlCredentialsIn } from './supplied-values.ts';
import { CUT } from './value-mask.ts';

// A tool also quotes values that we cannot see: from a Secret, a file in Git or a vault. These are known by their place
// in its wording. A pattern that looks for a closing mark takes the end of the text as one, so none scans twice.

/** A string as Go prints it. In a quoted log line, its quotes are escaped once more. */
const STRING = String.raw`(?:"(?:[^"\\]|\\[^])*(?:"|$)|\\"[^]*?(?:[^\\]\\"|$))`;
const TYPE_NAME = String.raw`"(?:|string|integer|number|boolean|object|array|map|null)"`;
const REST_OF_LINE = String.raw`[^\n]*`;

/** The value follows `lead`. */
function after(lead: string, value = `(?!${TYPE_NAME})${STRING}`): [RegExp, string] {
  return [new RegExp(`(${lead})${value}`, 'g'), `$1${CUT}`];
}

type Cut = [pattern: RegExp, replacement: string] | ((text: string) => string);

/**
 * The value is on one line, after `lead` and up to `ending`, which matches no characters. It is found from its ending,
 * within `reach` characters, since a text can be full of leads that have none.
 */
function between(lead: RegExp, ending: RegExp, reach: number): Cut {
  function cutAtEnd(piece: string): string {
    const from = Math.max(piece.length - reach, piece.lastIndexOf('\n') + 1);
    const found = lead.exec(piece.slice(from));
    return found ? piece.slice(0, from + found.index + found[0].length) + CUT : piece;
  }
  return (text) =>
    text
      .split(ending)
      .map((piece, index, { length }) => (index < length - 1 ? cutAtEnd(piece) : piece))
      .join('');
}

function upTo(end: string): string {
  return `[^]*?(?=${end}|$)`;
}

const KEY_NAME = String.raw`(?:api|access|secret|private|account|client|licen[sc]e|master|signing|encryption|subscription|[_.-])key`;
const CREDENTIAL_NAME = String.raw`(?:password|passwd|pwd|passphrase|secret|token|${KEY_NAME}|secret[_-]id|[_.-](?:pass|pw|pin|salt))`;
/** Before a colon, these are too often the end of a sentence. */
const ASSIGNED_NAME = String.raw`(?:${CREDENTIAL_NAME}|\b(?:pass|pw|sig)|credentials?|creds|signature|auth|dsn)`;
/** A name as people write one. A parser that takes a piece of a password for a name gives something else. */
const IDENTIFIER = String.raw`(?:[A-Z]+\d?(?:_[A-Z\d]+)*|[a-z]+(?:[A-Z][a-z]+)*\d?(?:[_./-][a-z\d]+)*|\d)`;
const FLAG_VALUE = String.raw`(?:${STRING}|'[^'\n]*'|[^\s\x60]+)`;
const ASSIGNED_VALUE = String.raw`(?:${STRING}|'[^'\n]*'|[^\s&;"']+)`;

const PLACES: Cut[] = [
  [/-----BEGIN [A-Z ]{1,40}-----[^]*?(?:-----END [A-Z ]{1,40}-----|$)/g, CUT],
  // Kubernetes
  after(String.raw`(?<!metadata\.name: )(?:Invalid|Unsupported|Duplicate) value: `),
  after('(?:Invalid|Unsupported|Duplicate) value: ', String.raw`(?:\[(?!\])${upTo(String.raw`(?<=\]): `)}|\d{6,})`),
  after(String.raw`(?:unknown|invalid|unexpected|bad) (?:value|argument|input):? |\bgot:? |must be of type \w{1,20}: `),
  after(
    '(?:unrecognized type|expected [a-z ]{1,20}, got|is of the type \\w{1,20}, expected)[: ]',
    `(?! ?[&a-z]) ?[^\\s,]+`,
  ),
  after("Object '\\w{1,20}' is missing in ", '[^]*'),
  [/error found in #\d+ byte of [^]*?(?:bigger context \.\.\.\|[^]*?(?:\|\.\.\.|$)|$)/g, CUT],
  // YAML and JSON
  after('(?:unknown anchor|yaml: anchor) ', `'${upTo(' referenced| value contains')}`),
  after('(?:could not find|undefined|unidentified) alias ', FLAG_VALUE),
  [/(cannot (?:unmarshal|decode) !{0,2}[^\s`]{1,80}) `[^]*?(?:`(?= into | as a )|$)/g, '$1'],
  [/(cannot unmarshal number) -?\d[\d.e+]*/g, '$1'],
  after(
    'constructor for the tag |(?:unknown|Unresolved|undefined) tag(?: handle)?:? ',
    String.raw`(?=['"]?!)${REST_OF_LINE}`,
  ),
  between(new RegExp(String.raw`\bkey (?!"${IDENTIFIER}")(?=".)`, 's'), /(?<=")(?= already (?:set|defined))/, 506),
  after('Unexpected token ', String.raw`'[^]{1,2}', (?:\.{3})?"[^]{0,200}?"(?:\.{3})?(?= is not valid JSON)`),
  between(/(?=".)/s, /(?<=")(?= is not valid JSON)/, 202),
  after(String.raw`duplicate entries for key \[[^\]\n]{0,300}?value=`),
  after('invalid map key: |unsupported map key of type: ', REST_OF_LINE),
  after('invalid (?:dotenv input line|Yaml document separator): |invalid literal source ', REST_OF_LINE),
  // Go's parsers
  after(String.raw`(?:strconv\.\w{1,12}: parsing|parsing time|cannot parse|(?:invalid|in) duration|unknown unit) `),
  after('(?:invalid port|invalid URL escape|unable to cast|invalid (?:CIDR|IP) address:?) '),
  after(String.raw`\bparse `, `${STRING}(?=: (?:invalid|net/url|first path|missing protocol))`),
  after('error parsing regexp: [^:]{1,60}: ', '`[^`]*`?'),
  // Helm
  between(/\bkey (?:map )?(?=".)/s, /(?<=")(?= has no value)/, 510),
  after('tpl function execution for |cannot parse template '),
  after("range can't iterate over |can't give argument to non-function |non-comparable types? ", REST_OF_LINE),
  after(
    String.raw`gotpl:\d+: (?:function|bad number syntax:|unexpected|undefined variable) `,
    `(?!"[a-z]+(?:[A-Z][a-z]+)*")${STRING}`,
  ),
  // Go prints a value whose type its format did not expect.
  after(String.raw`%!\w?\((?:EXTRA )?[\w.]{1,40}=`, REST_OF_LINE),
  after("at '[^'\\s]{0,253}': ", `'${upTo(' does not match pattern| is not valid |\\n')}`),
  // Kustomize
  after('node contents:', '[^]*'),
  [/( with config): `[^]*?(?:`(?=: )|$)/g, '$1'],
  after('JSON patch from |(?:literal|env) sources? ', String.raw`\[${upTo(String.raw`(?<=\])(?:: |\n?$)`)}`),
  between(/: (?=".)/s, /(?<=")(?= is not a valid key name)/, 304),
  // Jsonnet, CUE, Python, and the templates of an ApplicationSet
  after(String.raw`<(?:top-level-arg|extvar):[\w.-]{1,80}>:\S{1,20} (?:Unknown variable|Unexpected):? `, REST_OF_LINE),
  between(/RUNTIME ERROR: (?=.)/s, /(?= is not a base \d+ integer)/, 515),
  after(
    'conflicting values |invalid literal for \\w{1,9}\\(\\) with base \\d+: |could not convert string to float: ',
    FLAG_VALUE,
  ),
  after('conflicting values (?:…|\\w{1,20}) and '),
  after('failed to (?:execute go|parse) template ', upTo(': template: ')),
  // Shells, and what scripts call
  [/((?:sh|eval|line \d+|sh: \d+): )(?![a-z./][a-z\d./_-]*: )[^\s]{1,200}(?=: (?:command )?not found)/g, `$1${CUT}`],
  after(
    String.raw`(?:sh|line \d+|: \d+): `,
    String.raw`(?!${IDENTIFIER}: )\w{1,200}(?=: (?:unbound variable|parameter (?:null or )?not set))`,
  ),
  after(String.raw`variable not set \(strict mode\): `, `(?!"${IDENTIFIER}")${STRING}`),
  after(String.raw`\bsed: (?:\d+: |[^\n]{0,100}?: (?=s[/|#]))`, String.raw`(?:${STRING}|s[/|#]${REST_OF_LINE})`),
  between(/export: (?=.)/s, /(?=: (?:not a valid identifier|bad variable name))/, 508),
  after(
    String.raw`\b(?:string|number) \(|invalid header field value |end of array index: `,
    String.raw`(?:${STRING}|\d+)`,
  ),
  // Command lines, environments and headers
  after(
    '--set(?:-string|-json|-literal)?[= ]',
    String.raw`(?=[^\s=]{1,253}=)${upTo(String.raw`\s--[a-z]|[\x60'](?:[ :]|$)|\n`)}`,
  ),
  [
    new RegExp(
      String.raw`(--[a-z-]{0,20}(?:${CREDENTIAL_NAME}|pass|creds|username|literal)(?:[= ]|["'], ?(?=["'])))(?!-)${FLAG_VALUE}`,
      'gi',
    ),
    `$1${CUT}`,
  ],
  // Elsewhere, -p is a port or a patch.
  after(
    String.raw`\b(?:login|sshpass|mysql\w{0,5}|mongo\w{0,7})\b[^\n]{0,200}?[\s"']-p(?:["'], ?|[= ])?`,
    String.raw`(?![-\s])${FLAG_VALUE}`,
  ),
  [new RegExp(String.raw`(${ASSIGNED_NAME}(?:=| = ))${ASSIGNED_VALUE}`, 'gi'), `$1${CUT}`],
  // Any variable of an environment may be secret, unless it holds an address, a path, a switch or a small number.
  after(
    String.raw`\b[A-Z][A-Z\d]{0,40}_[A-Z\d_]{1,80}=`,
    String.raw`(?!https?://|/[a-z]{1,12}/|(?:true|false|\d{1,3})(?!\S))${ASSIGNED_VALUE}`,
  ),
  after(String.raw`\s(?:-u|--user) (?=[^\s:]{1,80}:)|for placeholder \S{1,253} in string [^\s:]{1,253}: `, FLAG_VALUE),
  after(String.raw`\b(?:Bearer|Basic) `, String.raw`(?![a-z]{1,15}\b)[\w.~+/=-]{8,}`),
  [/\?(?<=\w:\/\/?[^\s?"']{1,500}\?)(?!ref=[\w./-]{1,100}(?![^\s"':]))[^\s"']*[^\s"':]/g, `?${CUT}`],
  [/(?<![\w.:/-])[\w.-]{1,64}:[^\s@"'/]{1,200}@(?=tcp\(|[a-z][\w-]{0,63}[.:/](?<!sha\d{1,3}:))/g, ''],
  // Tokens that say what they are
  [
    /\b(?:gh[pousr]_|github_pat_|gl[a-z]{2,4}-(?=\w{0,20}[A-Z])|hv[sbr]\.|xox[a-z]-|[sr]k_live_|AGE-SECRET-KEY-|A[KS]IA|eyJ)[\w.-]{16,}/g,
    CUT,
  ],
  // Names in Kubernetes are in lower case, and those in code have few digits.
  [
    /(?<![A-Za-z\d])(?=(?:[A-Za-z]{0,40}\d+(?!\d)){3})(?=[a-z\d]{0,40}[A-Z])(?=[A-Z\d]{0,40}[a-z])[A-Za-z\d]{20,}/g,
    CUT,
  ],
  [/(hooks\.slack\.com\/)[\w/]+/g, `$1${CUT}`],
];

/** The index just after the bracket that closes the one at `start`, or the end if there is none. */
function endOfLiteral(message: string, start: number): number {
  let depth = 0;
  let quoted = false;
  // Go does not quote the strings in a map, so a password's own bracket looks like the end.
  const isInWord = (index: number): boolean => message[start] === '[' && /\w/.test(message[index + 1] ?? '');
  for (let index = start; index < message.length; index++) {
    const character = message[index];
    if (character === '\\') index++;
    else if (character === '"') quoted = !quoted;
    else if (quoted) continue;
    else if (character === '{' || character === '[') depth++;
    else if ((character === '}' || character === ']') && !isInWord(index) && --depth === 0) return index + 1;
  }
  return message.length;
}

/** Braces that hold no data of an object. */
const HARMLESS = anyOf(
  [
    /\{\}|(?<=["'])\{\{?(?=["'] )/,
    // A variable, a template's action, a count in a pattern
    /(?<=\$)\{\w{1,80}\}|\{\{-? ?(?:\.[\w.]{1,80}|end|else) ?-?\}\}|\{\d{1,3}(?:,\d{0,3})?\}/,
    // An RBAC rule, an Application's destination
    /\{APIGroups:[^{}]{1,500}\}|(?<=destination )\{[^{}]{1,500}\}/,
  ],
  'y',
);
/** The body of an HTTP error. */
const SERVER_ANSWER =
  /^\{\s*(?:"(?:code|status)": ?"?\w+"?,\s*)?"(?:errors?|message)": ?(?:\[\s*)?(?:\{\s*(?:"code": ?"?\w+"?,\s*)?"message": ?)?"([^"\\{]{1,200})(?:",\s*"(?:error_description|message)": ?"([^"\\{]{1,300}))?/;

/** An OAuth server gives a code, then a sentence, and in Azure the IDs of the request. */
function answerIn(literal: string): string | undefined {
  const [, error, description] = SERVER_ANSWER.exec(literal) ?? [];
  return description ? `${error}: ${description.replace(/ (?:Trace|Correlation|Request) ID: .*/, '')}` : error;
}

/** Cuts out JSON and Go's printed structs and maps. */
function withoutLiterals(message: string): string {
  const opening = /\{|(?<=\bmap)\[(?!string\]|interface \{)/g;
  let kept = '';
  let from = 0;
  for (let match = opening.exec(message); match; match = opening.exec(message)) {
    HARMLESS.lastIndex = match.index;
    if (HARMLESS.test(message)) {
      opening.lastIndex = HARMLESS.lastIndex;
      continue;
    }
    const end = endOfLiteral(message, match.index);
    kept += message.slice(from, match.index) + (answerIn(message.slice(match.index, end)) ?? `{${CUT}}`);
    from = opening.lastIndex = end;
  }
  return kept + message.slice(from);
}

export function withoutUrlCredentials(text: string, mark = ''): string {
  if (!text.includes('@')) return text;
  return text.replace(/\S+/g, (token) =>
    token.includes('@')
      ? urlCredentialsIn(token)
          .slice(0, 1)
          .reduce((rest, user) => rest.replace(`/${user}@`, () => `/${mark}`), token)
      : token,
  );
}

const NAMED_CREDENTIAL = new RegExp(String.raw`(${CREDENTIAL_NAME}\\?["']?: +)(${STRING}|[^\s"]+)`, 'gi');

/** After "token:" may come a token, but also the name of a Secret or the rest of a Go error. */
function withoutNamedCredentials(message: string): string {
  return message.replace(NAMED_CREDENTIAL, (whole, name: string, value: string) => {
    const isSentence =
      /:$|^[A-Z]?[a-z']+[,.]?$|^\d{3}$/.test(value) && (!/^p/i.test(name) || isOrdinary(value.toLowerCase()));
    const isSecretsName = /^secret\W*$/i.test(name) && /^"?[a-z\d./-]+"?[,.]?$/.test(value);
    return isSentence || isSecretsName ? whole : name + CUT;
  });
}

export function withoutQuotedValues(message: string): string {
  return withoutLiterals(
    PLACES.reduce<string>(
      (rest, cut) => (Array.isArray(cut) ? rest.replace(...cut) : cut(rest)),
      withoutNamedCredentials(message),
    ),
  );
}
