import { fields, items, type Fields } from '../lib/fields.ts';
import { isPlain } from './ordinary-words.ts';
import { publicUrl } from './sources.ts';
import { readKey, type Key } from './value-keys.ts';
import { isFirst, PATCH_ADDRESS, readLine, type Line } from './value-line.ts';
import { PAST_LIMIT, use, VALUE_LIMITS, wordsAtMost, type Allowance } from './value-limits.ts';

/**
 * `isCredential` means that its name or its place in a URL says so. Each word of it is then secret on its own.
 * `isSetting` means that neither its words nor any key above it suggest a secret, as in `className: nginx`.
 */
export type SuppliedValue = { text: string; isCredential: boolean; isSetting?: boolean };

/** The values that are secret in an object's errors, and the names that are not, even when a value repeats them. */
export type Supplied = { values: SuppliedValue[]; names: string[] };

type Place = { isPatch: boolean; isGuarded: boolean };

/** What has been found so far, and what need not be read again. */
type Reading = Supplied & {
  left?: Allowance;
  /** For each text, the ways in which it has been added. */
  added: Map<string, number>;
  keys: Map<string, Key>;
  lines: Map<string, Line>;
  patchLines: Map<string, Line>;
};

/** The ways to add a text. Each has a second bit, for adding it as a credential. */
const AS = { value: 1, scalar: 4, setting: 16, yaml: 64, patch: 256, address: 1024 };

const DEEPEST = 64;

/** The fields of a list element that an ApplicationSet's template makes its Applications' names and destinations of. */
const ELEMENT_NAME = /^(?:cluster|project|app|application|namespace)(?:_?name)?$|^name$/i;
const VALUES_FILE =
  /(?<=(?:^|\s)(?:-f|--values)[ =])[\w./-]{1,253}|(?<![\w./-])(?=[\w./-]{0,253}values)[\w./-]{1,253}\.ya?ml\b/g;

/** The user and password of each URL in a text. A password may hold "/" or "@", and a file path has one slash left. */
export function urlCredentialsIn(text: string): string[] {
  if (!text.includes('@')) return [];
  return [...text.matchAll(/(?<=[a-z]:\/\/?)(?!\/)\S+/gi)].flatMap(([rest]) => {
    const [address = ''] = rest.split(/["'],|,(?=\w{1,10}:\/\/)/, 1);
    const user = address.slice(
      0,
      Math.max(0, address.replace(/@(?=sha\d+:|v?\d+\.\d+(?:\.\d+)?(?![\d.]))/g, '-').lastIndexOf('@')),
    );
    const isHostAndPath = /^[\w-]+\.[\w.-]+(?::\d+)?\/[^:@]*$/.test(user);
    return user === '' || user === 'git' || isHostAndPath ? [] : [user];
  });
}

function keyOf(name: string, { keys, left }: Reading): Key {
  let key = keys.get(name);
  if (key) return key;
  use(left, 'keys', 1 + Math.floor(name.length / 32));
  keys.set(name, (key = readKey(name)));
  return key;
}

function isNew(text: string, way: number, isCredential: boolean, { added }: Reading): boolean {
  const [bit, before] = [isCredential ? way * 2 : way, added.get(text) ?? 0];
  if (before & bit) return false;
  added.set(text, before | bit);
  return true;
}

function addValue(value: SuppliedValue, reading: Reading): void {
  const { text, isCredential, isSetting } = value;
  if (!isNew(text, isSetting ? AS.setting : AS.value, isCredential, reading)) return;
  use(reading.left, 'values', 1);
  use(reading.left, 'valueLength', text.length);
  use(reading.left, 'valueWords', wordsAtMost(text));
  reading.values.push(value);
}

function addCredentials(text: string, reading: Reading): void {
  for (const user of urlCredentialsIn(text)) addValue({ text: user, isCredential: true }, reading);
  if (!/[?&]/.test(text)) return;
  for (const [, key = '', value = ''] of text.matchAll(/[?&]([\w-]{1,40})=([^\s&"']+)/g))
    if (keyOf(key, reading).isCredential || /sig|key/i.test(key))
      addValue({ text: value, isCredential: true }, reading);
}

/** It is tried at the first "=" or ":" only, and reads the key backwards from there. */
const ASSIGNMENT = /(?<=([\w.-]{1,80})["']? ?)=(?!=|$)|(?<=([\w.-]{1,80})["']?):(?: |(?=["']))/y;

function keyAndValueOf(part: string): [key: string, value: string] {
  const at = part.search(/[=:]/);
  if (at < 1) return ['', part];
  ASSIGNMENT.lastIndex = at;
  const found = ASSIGNMENT.exec(part);
  const key = found?.[1] ?? found?.[2];
  return key && at - key.length <= 82 ? [key, part.slice(ASSIGNMENT.lastIndex)] : ['', part];
}

/** A tool may split a value: Helm does at commas, and a driver does with a connection string. */
function addScalar(text: string, isCredential: boolean, reading: Reading): void {
  if (!isNew(text, AS.scalar, isCredential, reading)) return;
  addValue({ text, isCredential }, reading);
  const parts = text.split(/[,;&|{}[\]]+| -+(?=[a-z])/);
  use(reading.left, 'lines', parts.length - 1);
  for (const part of parts.length > 1 ? new Set(parts) : parts) {
    const [key, value] = keyAndValueOf(part);
    if (value !== text)
      addValue({ text: value, isCredential: isCredential || keyOf(key, reading).isCredential }, reading);
  }
  addCredentials(text, reading);
  if (!isCredential && /-f|values/.test(text))
    for (const [file] of text.matchAll(VALUES_FILE)) reading.names.push(file);
}

/** `isGuarded` means that a key above it may hold a secret, or that it is in a patch, whose keys say too little. */
function addKeyed(text: string, key: Key, isGuarded: boolean, reading: Reading): void {
  const maySet = !isGuarded && !key.mayHoldSecret;
  if (maySet && (reading.added.get(text) ?? 0) & AS.setting) return;
  if (maySet && isPlain(text.replace(/^(["'])(.*)\1$/, '$2')))
    addValue({ text, isCredential: false, isSetting: true }, reading);
  else addScalar(text, key.isCredential, reading);
}

/** A comment is mostly prose, but may hold an old password. */
function addComment(comment: string, reading: Reading): void {
  if (!/[\d:]|[A-Z]{2}/.test(comment)) return;
  const words = comment.split(/\s+/, reading.left && reading.left.lines + 1);
  use(reading.left, 'lines', words.length);
  let before = '';
  for (const word of words) {
    const isCredential = before.endsWith(':') && keyOf(before.slice(0, -1), reading).isCredential;
    if (isCredential || /\d|[A-Z]{2}/.test(word)) addScalar(word, isCredential, reading);
    before = word;
  }
}

function useNewLine(line: string, { left }: Reading): void {
  use(left, 'newLines', 1);
  use(left, 'newLength', line.length);
}

function linesOf(text: string, { left }: Reading): string[] {
  const lines = text.split('\n', left && left.lines + 1);
  use(left, 'lines', lines.length);
  return lines;
}

function lineOf(written: string, isPatch: boolean, reading: Reading): Line {
  const lines = isPatch ? reading.patchLines : reading.lines;
  let line = lines.get(written);
  if (line) return line;
  useNewLine(written, reading);
  lines.set(written, (line = readLine(written, isPatch)));
  return line;
}

/** It is read by line and not parsed, because the error is often that it does not parse. */
function addYaml(yaml: string, { isPatch, isGuarded }: Place, reading: Reading): void {
  if (!isNew(yaml, isPatch ? AS.patch : AS.yaml, isGuarded, reading)) return;
  let block: { indent: number; isCredential: boolean } | undefined;
  let lastKey = keyOf('', reading);
  let guardedFrom = Infinity;
  for (const written of linesOf(yaml, reading)) {
    const line = lineOf(written, isPatch, reading);
    const { indent, content, scalar, comment } = line;
    if (content === '') continue;
    if (block && indent > block.indent) {
      if (isFirst(line, block.isCredential ? 'credentialText' : 'text'))
        addLineOfText(content, block.isCredential, reading);
      continue;
    }
    if (comment !== undefined && isFirst(line, 'comment')) addComment(comment, reading);
    const key = line.key === undefined ? lastKey : keyOf(line.key, reading);
    block = line.isBlock ? { indent, isCredential: key.isCredential } : undefined;
    // A list may be indented no further than its key. In a pair, `name` says what `value` holds.
    const isName = line.key === 'name';
    if (indent < guardedFrom || (indent === guardedFrom && !content.startsWith('-'))) guardedFrom = Infinity;
    if ((isName ? keyOf(scalar, reading) : key).mayHoldSecret)
      guardedFrom = Math.min(guardedFrom, isName ? indent - 1 : indent);
    const isUnderGuard = isGuarded || guardedFrom <= indent || key.mayHoldSecret;
    if (
      !block &&
      scalar &&
      !line.isAddress &&
      isFirst(line, key.isCredential ? 'credential' : isUnderGuard ? 'guarded' : 'plain')
    )
      addKeyed(scalar.replace(/^(?:&[\w-]+|!!\w+) +/, ''), key, isUnderGuard, reading);
    if (!isName) lastKey = key;
  }
}

/** A line of a file that is embedded in a value. It may be YAML itself. */
function addLineOfText(line: string, isCredential: boolean, reading: Reading): void {
  if (isCredential || !/^[a-zA-Z_-]+:$/.test(line)) addScalar(line, isCredential, reading);
}

function addText(text: string, key: Key, place: Place, reading: Reading): void {
  use(reading.left, 'length', text.length);
  if (key.holds === 'values' || key.holds === 'patches') addYaml(text, place, reading);
  else if (!/\s/.test(text) && !text.endsWith(':')) addKeyed(text, key, place.isGuarded, reading);
  else {
    for (const written of linesOf(text, reading)) {
      const line = lineOf(written, false, reading);
      if (isFirst(line, key.isCredential ? 'credentialText' : 'text'))
        addLineOfText(line.content, key.isCredential, reading);
    }
  }
}

function addValues(value: unknown, name: string, outer: Place, reading: Reading, depth: number): void {
  const { isPatch } = outer;
  const key = keyOf(name, reading);
  const place = outer.isGuarded || !(isPatch || key.mayHoldSecret) ? outer : { isPatch, isGuarded: true };
  use(reading.left, 'lines', 1);
  if (depth > DEEPEST || (isPatch && PATCH_ADDRESS.test(name))) return;
  if (typeof value === 'number') addScalar(String(value), key.isCredential, reading);
  else if (typeof value === 'string') addText(value, key, place, reading);
  else if (Array.isArray(value)) for (const item of value) addValues(item, name, place, reading, depth + 1);
  else {
    const mapping = fields(value);
    const pairName = typeof mapping.name === 'string' && !isPatch ? mapping.name : 'value';
    for (const field of Object.keys(mapping))
      addValues(mapping[field], field === 'value' ? pairName : field, place, reading, depth + 1);
  }
}

function addElementNames(element: Fields, { names }: Supplied): void {
  for (const [key, value] of Object.entries(element))
    if (ELEMENT_NAME.test(key) && typeof value === 'string' && /^[a-z\d.-]{1,253}$/.test(value)) names.push(value);
}

function addPairs(pairs: unknown[], reading: Reading, depth: number): void {
  for (const item of pairs) {
    const pair = fields(item);
    const name = typeof pair.name === 'string' ? pair.name : '';
    // What a name that is no text was meant to say is not known.
    const place = { isPatch: false, isGuarded: typeof pair.name === 'object' };
    for (const field of Object.keys(pair))
      if (field !== 'name' && field !== 'valueFrom') addValues(pair[field], name, place, reading, depth + 1);
  }
}

function addAddress(text: string, key: Key, reading: Reading): void {
  if (!isNew(text, AS.address, key.isPublic, reading)) return;
  useNewLine(text, reading);
  addCredentials(text, reading);
  if (key.isPublic) reading.names.push(publicUrl(text));
}

function walk(value: unknown, name: string, reading: Reading, depth: number): void {
  if (depth > DEEPEST) return;
  const key = keyOf(name, reading);
  if (key.holds === 'pairs' && Array.isArray(value)) addPairs(value, reading, depth);
  else if (key.holds) {
    addValues(value, name, { isPatch: key.holds === 'patches', isGuarded: false }, reading, depth);
    if (name === 'elements') for (const element of items(value)) addElementNames(element, reading);
  } else if (name === 'commonMetadata') {
    walk(fields(value).annotations, 'commonAnnotations', reading, depth + 1);
  } else if (typeof value === 'string') {
    if (name !== 'message' && value.includes('://')) addAddress(value, key, reading);
    else if (key.isPublic) reading.names.push(value);
  } else if (Array.isArray(value)) for (const item of value) walk(item, name, reading, depth + 1);
  else {
    const mapping = fields(value);
    for (const field of Object.keys(mapping)) walk(mapping[field], field, reading, depth + 1);
  }
}

function read(add: (reading: Reading) => void, left?: Allowance): Supplied {
  const supplied: Supplied = { values: [], names: [] };
  add({ ...supplied, left, added: new Map(), keys: new Map(), lines: new Map(), patchLines: new Map() });
  return supplied;
}

function addObjects(objects: Fields[], reading: Reading): void {
  for (const { metadata, status, ...rest } of objects) {
    const { name, namespace } = fields(metadata);
    walk([{ name, namespace }, rest, status], '', reading, 0);
  }
}

/** For values that the caller has picked out itself. */
export function suppliedTexts(texts: string[]): Supplied {
  return read((reading) => addValues(texts, '', { isPatch: false, isGuarded: true }, reading, 0));
}

/** What objects of any kind supply to the tools that render them, now or in a sync that their status records. */
export function suppliedBy(...objects: Fields[]): Supplied {
  return read((reading) => addObjects(objects, reading));
}

/** The same for the service, which must not wait long. Undefined past a limit: no text about the objects is then safe. */
export function suppliedWithinLimits(...objects: Fields[]): Supplied | undefined {
  try {
    return read((reading) => addObjects(objects, reading), { ...VALUE_LIMITS });
  } catch (error) {
    if (error === PAST_LIMIT) return undefined;
    throw error;
  }
}
