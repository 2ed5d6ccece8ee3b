import yaml from 'js-yaml';
import { spend } from '../../lib/expanded-size.ts';
import { UserError } from '../../lib/user-error.ts';
import { countLines, parseEach, type Document } from './document.ts';

// The config needs `yaml` for the line of each key, but it is too slow for a fleet's dump.

const MAX_DEPTH = 200;
const MAX_ALIAS_GROWTH = 5_000_000;
const MAX_MERGED_KEYS = 500_000;

/** A directive such as %YAML belongs to the document below it. */
const DOCUMENT_START = /^(?=---(?:\s|$))(?<!^%.*\r?\n)/m;

const TRUE = /^(true|True|TRUE|yes|Yes|YES|on|On|ON|y|Y)$/;
const FALSE = /^(false|False|FALSE|no|No|NO|off|Off|OFF|n|N)$/;

/** As kubectl reads YAML: `yes` is true, `<<` merges, and a timestamp stays text. */
const SCHEMA = yaml.CORE_SCHEMA.extend({
  implicit: [
    new yaml.Type('tag:yaml.org,2002:bool', {
      kind: 'scalar',
      resolve: (text: string) => TRUE.test(text) || FALSE.test(text),
      construct: (text: string) => TRUE.test(text),
    }),
    new yaml.Type('tag:yaml.org,2002:merge', { kind: 'scalar', resolve: (text) => text === '<<' }),
  ],
});

const OPTIONS = { schema: SCHEMA, maxDepth: MAX_DEPTH, maxTotalMergeKeys: MAX_MERGED_KEYS };

const NO_BREAK_SPACE = 'this line has a no-break space; retype its spaces';

function tooManyAliases(): UserError {
  return new UserError(`its YAML aliases expand past the limit of ${MAX_ALIAS_GROWTH / 1e6} MB; write them out`);
}

/** The parser's own messages quote the source, which may be a secret. */
function cureFor(reason: string, line: string): string {
  if (line.includes('\u00A0')) return NO_BREAK_SPACE;
  if (line.startsWith('```')) return 'this is a Markdown fence; keep only what is inside it';
  if (line.startsWith('//')) return 'neither JSON nor YAML has "//" comments; remove it';
  if (line.includes('{{')) return 'this is a template; render it first';
  if (/^ *\t/.test(line)) return 'YAML cannot be indented with tabs; use spaces';
  if (reason.includes('duplicated')) return 'a key appears twice; if a new object starts here, put "---" before it';
  if (reason.includes('maxDepth')) return `nested deeper than the limit of ${MAX_DEPTH} levels`;
  return 'not valid YAML; check the indentation, brackets and quotes';
}

function parseDocument(text: string, line: number): Document[] {
  try {
    return yaml.loadAll(text, null, OPTIONS).map((data) => ({ line, data }));
  } catch (error) {
    const { reason = '', mark } = error as Partial<yaml.YAMLException>;
    if (reason.includes('maxTotalMergeKeys')) throw tooManyAliases();
    const failedAt = mark?.position ?? 0;
    // The parser reads these as text, and stumbles only on a later line.
    const earlier = text.slice(0, failedAt).search(/^(?:[ -]* )?[\w./-]+:\u00A0|^\/\//m);
    const at = earlier === -1 ? failedAt : earlier;
    const [source = ''] = text.slice(text.lastIndexOf('\n', at - 1) + 1, at + 200).split('\n', 1);
    return [{ line: line + countLines(text.slice(0, at)), problem: cureFor(reason, source) }];
  }
}

export function parseYaml(text: string): Document[] {
  // Without aliases, data is never larger than its text.
  let budget = text.length + MAX_ALIAS_GROWTH;
  return parseEach(text.split(DOCUMENT_START), (piece, line) => {
    // Pasted from a web page, such indentation is valid YAML with another meaning.
    const pasted = piece.includes('\u00A0') ? piece.search(/^[ -]*\u00A0[ \u00A0-]*[\w./][\w./-]*:(\s|$)/m) : -1;
    if (pasted !== -1) return [{ line: line + countLines(piece.slice(0, pasted)), problem: NO_BREAK_SPACE }];
    const documents = parseDocument(piece, line);
    if (/&\S/.test(piece)) for (const each of documents) if ('data' in each) budget = spend(each.data, budget);
    if (budget < 0) throw tooManyAliases();
    return documents;
  });
}
