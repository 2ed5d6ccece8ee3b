import type { IncomingMessage } from 'node:http';
import { PassThrough, pipeline } from 'node:stream';
import type { ApiServer } from './connect.ts';
import { ApiError, type ListSource } from './list.ts';
import { openRequest, readBody, retryAfterOf } from './request.ts';
import { watchdog } from './timeout.ts';

const SILENCE_MARGIN_MS = 5000;
/** Ten times etcd's limit for one object, which leaves room for JSON's escapes. */
const MAX_LINE_MIB = 16;
/** How much is read ahead while the caller is busy. It becomes the next batch, and a small one is cheap to collect. */
const READ_AHEAD_BYTES = 2 ** 19;
const NEWLINE = 0x0a;

export type WatchEvent = { deleted: boolean; object: unknown };
/** `changes` is empty when only bookmarks came. */
type Batch = { changes: WatchEvent[]; resourceVersion: string };

type RawEvent = { type?: unknown; object?: { code?: unknown; metadata?: { resourceVersion?: unknown } } } | null;

/** Yields the whole lines of each read. A long line's pieces are joined once, when its end comes. */
async function* linesOf(response: IncomingMessage): AsyncGenerator<string[]> {
  const readAhead = new PassThrough({ readableHighWaterMark: READ_AHEAD_BYTES });
  // An error reaches the loop below, through readAhead.
  pipeline(response, readAhead, () => {});
  let pieces: Buffer[] = [];
  let size = 0;
  for await (const chunk of readAhead as AsyncIterable<Buffer>) {
    const lines: string[] = [];
    for (let start = 0; start < chunk.length;) {
      const newline = chunk.indexOf(NEWLINE, start);
      const piece = chunk.subarray(start, newline === -1 ? undefined : newline);
      size += piece.length;
      if (size > MAX_LINE_MIB * 2 ** 20) throw new Error(`a watch event is larger than ${MAX_LINE_MIB} MiB`);
      pieces.push(piece);
      if (newline === -1) break;
      if (size > 0) lines.push((pieces.length === 1 ? piece : Buffer.concat(pieces)).toString());
      [pieces, size, start] = [[], 0, newline + 1];
    }
    yield lines;
  }
  if (size > 0) throw new Error('the watch ended in the middle of an event');
}

function parseEvent(line: string): RawEvent {
  try {
    return JSON.parse(line) as RawEvent;
  } catch {
    // The parser's message quotes the line, which may hold an object's secrets.
    return null;
  }
}

/** The events before a bad one are valid, so they are yielded before it throws. */
function* batchOf(lines: string[]): Generator<Batch> {
  const batch: Batch = { changes: [], resourceVersion: '' };
  let failure: Error | undefined;
  for (const line of lines) {
    const { type, object } = parseEvent(line) ?? {};
    const version = object?.metadata?.resourceVersion;
    const isChange = type === 'ADDED' || type === 'MODIFIED' || type === 'DELETED';
    if (type === 'ERROR') failure = new ApiError(Number(object?.code) || 500, object);
    else if ((!isChange && type !== 'BOOKMARK') || typeof version !== 'string' || version === '') {
      failure = new Error('the watch sent a malformed event');
    } else batch.resourceVersion = version;
    if (failure) break;
    if (isChange) batch.changes.push({ deleted: type === 'DELETED', object });
  }
  if (batch.resourceVersion) yield batch;
  if (failure) throw failure;
}

/** One watch request. It returns when the server ends it cleanly, and throws on any other end. */
export async function* watchRound(
  api: ApiServer,
  { path, fieldSelector, labelSelector }: ListSource,
  { resourceVersion, seconds, signal }: { resourceVersion: string; seconds: number; signal: AbortSignal },
): AsyncGenerator<Batch> {
  const query = {
    watch: true,
    allowWatchBookmarks: true,
    timeoutSeconds: seconds,
    resourceVersion,
    fieldSelector,
    labelSelector,
  };
  // A live server ends the round on time even if it has nothing to say, so a longer silence is a dead socket.
  const silence = watchdog(seconds * 1000 + SILENCE_MARGIN_MS, signal);
  silence.start();
  try {
    const response = await openRequest(api, { path, query }, silence.signal);
    if (response.statusCode !== 200)
      throw new ApiError(response.statusCode ?? 0, await readBody(response), retryAfterOf(response));
    // The server counts the round from now, however long a credential plugin or a proxy took.
    silence.start();
    for await (const lines of linesOf(response)) {
      silence.stop();
      yield* batchOf(lines);
      silence.start();
    }
  } catch (error) {
    throw silence.signal.aborted ? silence.signal.reason : error;
  } finally {
    silence.release();
  }
}
