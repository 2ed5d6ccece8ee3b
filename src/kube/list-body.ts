import { fields, parsedJson } from '../lib/fields.ts';
import { MAX_BODY_MIB, TooLarge } from './request.ts';

// A page of 500 Applications is 12 MB of JSON, and several times that once parsed. So it is kept as bytes, and its items
// are parsed a few at a time.

const QUOTE = 0x22;
const BACKSLASH = 0x5c;
const OPEN_BRACE = 0x7b;
const CLOSE_BRACE = 0x7d;
const OPEN_BRACKET = 0x5b;
const CLOSE_BRACKET = 0x5d;
/** Inside the list's object and its array. */
const ITEM_DEPTH = 2;
const PARSED_AT_ONCE_BYTES = 2 ** 18;

/** In `outline`, `{"cut":N}` stands for the item whose bytes are `cuts[N]`. It is undefined if the body is not JSON. */
export type ListBody = { outline: unknown; cuts: Buffer[][] };

type Scan = { depth: number; isInString: boolean; isEscaped: boolean };

/** The places in the chunk at which an item begins or ends. */
function edgesIn(chunk: Buffer, scan: Scan): number[] {
  const edges: number[] = [];
  let { depth, isInString } = scan;
  let at = scan.isEscaped ? 1 : 0;
  for (; at < chunk.length; at++) {
    const byte = chunk[at];
    if (isInString) {
      if (byte === QUOTE) isInString = false;
      else if (byte === BACKSLASH) at++;
    } else if (byte === QUOTE) isInString = true;
    else if (byte === OPEN_BRACE || byte === OPEN_BRACKET) {
      if (depth++ === ITEM_DEPTH) edges.push(at);
    } else if ((byte === CLOSE_BRACE || byte === CLOSE_BRACKET) && --depth === ITEM_DEPTH) edges.push(at + 1);
  }
  Object.assign(scan, { depth, isInString, isEscaped: at > chunk.length });
  return edges;
}

export async function readListBody(response: AsyncIterable<Buffer>): Promise<ListBody> {
  const scan: Scan = { depth: 0, isInString: false, isEscaped: false };
  const outline: Buffer[] = [];
  const cuts: Buffer[][] = [];
  let pieces = outline;
  let size = 0;
  for await (const chunk of response) {
    size += chunk.length;
    if (size > MAX_BODY_MIB * 2 ** 20) throw new TooLarge();
    let from = 0;
    for (const edge of edgesIn(chunk, scan)) {
      pieces.push(chunk.subarray(from, edge));
      from = edge;
      if (pieces === outline) outline.push(Buffer.from(`{"cut":${cuts.push((pieces = [])) - 1}}`));
      else pieces = outline;
    }
    pieces.push(chunk.subarray(from));
  }
  return { outline: parsedJson(Buffer.concat(outline).toString()), cuts };
}

/** Parses the outline's `items`, and lets go of their bytes. It yields at least once. */
export function* parsedItems(items: unknown[], cuts: Buffer[][]): Generator<unknown[]> {
  let parsed: unknown[] = [];
  let size = 0;
  for (const item of items) {
    if (size >= PARSED_AT_ONCE_BYTES) {
      yield parsed;
      [parsed, size] = [[], 0];
    }
    const pieces = cuts[fields(item).cut as number]?.splice(0);
    const json = pieces && Buffer.concat(pieces).toString();
    const value = json === undefined ? item : parsedJson(json);
    if (value === undefined) throw new Error('the answer is not a Kubernetes list');
    parsed.push(value);
    size += json?.length ?? 0;
  }
  yield parsed;
}
