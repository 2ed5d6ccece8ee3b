import { closeSync, openSync, readSync } from 'node:fs';
import { isAlias, isMap, isNode, isScalar, isSeq, LineCounter, parseDocument, visit } from 'yaml';
import type { Document, ErrorCode } from 'yaml';
import { UserError } from '../model/user-error.ts';
import { decodeText } from './decode.ts';
import { redactor } from './redact.ts';

const MAX_KIB = 256;
const MAX_ALIAS_EXPANSIONS = 1000;

export type ConfigDocument = {
  /** Plain data in which every scalar is a string or null, so `007` and `1.10` stay as typed. */
  data: unknown;
  errorAt(path: PropertyKey[], message: string): UserError;
};

// The parser's own messages quote the source, which may be a secret.
const SYNTAX_CURES: { [code in ErrorCode]?: string } = {
  DUPLICATE_KEY: 'this key appears twice; merge the two',
  TAB_AS_INDENT: 'YAML cannot be indented with tabs; use spaces',
  MULTIPLE_DOCS: 'a second YAML document starts here; the config is one document',
  TAG_RESOLVE_FAILED: 'put quotes around a value that starts with "!"',
  BAD_DQ_ESCAPE: 'use single quotes around a value with a backslash',
  RESOURCE_EXHAUSTION: 'nested too deeply',
};

function syntaxCure(code: ErrorCode, line: string): string {
  const usual = /[[{].*\$\{/.test(line)
    ? 'inside { } or [ ], put quotes around "${VAR}"'
    : 'check the indentation, brackets and quotes';
  return SYNTAX_CURES[code] ?? `not valid YAML; ${usual}`;
}

/** Reads in a loop, as the file may be a pipe, which has no size to ask for. */
function readLimited(file: string): Buffer {
  const buffer = Buffer.alloc(MAX_KIB * 1024 + 1);
  let size = 0;
  try {
    const fd = openSync(file, 'r');
    try {
      for (let read = -1; read !== 0; size += read) read = readSync(fd, buffer, size, buffer.length - size, null);
    } finally {
      closeSync(fd);
    }
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    const why = { ENOENT: 'no such file', EISDIR: 'it is a folder', EACCES: 'permission denied' }[code ?? ''] ?? code;
    throw new UserError(`Cannot read the config ${file}: ${why}. Check --config or DRIFTBELL_CONFIG.`);
  }
  if (size === buffer.length) throw new UserError(`${file}: a config can be at most ${MAX_KIB} KiB`);
  return buffer.subarray(0, size);
}

function substitute(value: string, env: NodeJS.ProcessEnv, fail: (message: string) => Error): string {
  return value.replace(/\$\$\{|\$\{(?:([A-Za-z_]\w*)\})?/g, (found, name?: string) => {
    if (found === '$${') return '${';
    if (!name) throw fail('write a variable as ${NAME}, or a literal "${" as "$${"');
    const replacement = env[name];
    if (typeof replacement !== 'string') throw fail(`the environment variable ${name} is not set`);
    if (replacement === '' && found === value) throw fail(`the environment variable ${name} is empty`);
    return replacement;
  });
}

/** Where the deepest part of `path` that the file has begins. */
function offsetOf(document: Document, path: PropertyKey[]): number {
  let node: unknown = document.contents;
  let offset = 0;
  for (const step of path) {
    const pair = isMap(node) ? node.items.find(({ key }) => isScalar(key) && String(key.value) === step) : undefined;
    node = isSeq(node) ? node.items[Number(step)] : pair?.value;
    const start = pair?.key ?? node;
    if (!isNode(start)) break;
    offset = start.range?.[0] ?? offset;
  }
  return offset;
}

export function readDocument(file: string, env: NodeJS.ProcessEnv): ConfigDocument {
  const source = decodeText(readLimited(file));
  const lineCounter = new LineCounter();
  const lineOf = (offset: number): number => Math.max(1, lineCounter.linePos(offset).line);
  const errorAtOffset = (offset: number, message: string): UserError =>
    new UserError(`${file}:${lineOf(offset)}: ${redactor([])(message)}`.replace(/[\p{Cc}\p{Cf}]/gu, '?'));

  if (source.includes('\0')) throw errorAtOffset(0, 'this is not UTF-8 text; save the file as UTF-8');
  const document = parseDocument(source, { lineCounter, merge: true, prettyErrors: false, logLevel: 'error' });
  const [problem] = [...document.errors, ...document.warnings];
  if (problem) {
    const line = source.split('\n')[lineOf(problem.pos[0]) - 1] ?? '';
    throw errorAtOffset(problem.pos[0], syntaxCure(problem.code, line));
  }

  const anchors = new Set<string | undefined>();
  visit(document, (role, node) => {
    if (!isNode(node)) return;
    const fail = (message: string): UserError => errorAtOffset(node.range?.[0] ?? 0, message);
    anchors.add(node.anchor);
    if (isAlias(node) && !anchors.has(node.source)) throw fail('put quotes around a value that starts with "*"');
    if (role === 'key' && !isScalar(node)) throw fail('a key must be plain text; put quotes around "{{" and the like');
    if (!isScalar(node) || node.value === null || typeof node.value === 'symbol') return;
    const typed = node.source ?? '';
    if (typed.includes('\uFFFD')) throw fail('this is not UTF-8 text; save the file as UTF-8');
    if (/^[“”„‘’]/.test(typed)) throw fail('YAML does not know curly quotes; use straight ones');
    node.value = role === 'key' ? typed : substitute(typed, env, fail);
  });

  let data: unknown;
  try {
    data = document.toJS({ maxAliasCount: MAX_ALIAS_EXPANSIONS });
  } catch {
    throw new UserError(
      `${file}: aliases expand over ${MAX_ALIAS_EXPANSIONS} times, or "<<" merges what is no mapping`,
    );
  }
  return { data, errorAt: (path, message) => errorAtOffset(offsetOf(document, path), message) };
}
