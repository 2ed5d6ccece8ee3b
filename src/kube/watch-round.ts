import type { IncomingMessage } from 'node:http';
import { parsedJson } from '../lib/fields.ts';
import { noteDroppedBuffers } from '../net/buffers.ts';
import type { ApiServer } from './connect.ts';
import { linesOf } from './lines.ts';
import { ApiError, type ListSource } from './list.ts';
import { openRequest, readBody, retryAfterOf } from './request.ts';
import { watchdog } from './timeout.ts';

const SILENCE_MARGIN_MS = 5000;

/** `line` is the event as it came. */
export type WatchEvent = { deleted: boolean; object: unknown; line: Buffer };

/** Reads an event from its bytes. Undefined means that it must be parsed. */
export type Skim<Skimmed> = (line: Buffer) => (Skimmed & { resourceVersion: string }) | undefined;

/** The events of one read. Each is parsed only when it is asked for, so few objects are alive at a time. */
export type Batch = {
  /** Leaves out bookmarks, and ends before a bad event. The round goes on after the last that was taken. */
  changes<Skimmed = never>(skim?: Skim<Skimmed>): Iterable<WatchEvent | Skimmed>;
};

/** How far a batch has been read. */
type Progress = { resourceVersion?: string; hasChanges?: true; failure?: Error };

type Round = { resourceVersion: string; seconds: number; signal: AbortSignal };
type RawEvent = { type?: unknown; object?: { code?: unknown; metadata?: { resourceVersion?: unknown } } } | null;

function parseEvent(line: Buffer, progress: Progress): WatchEvent | undefined {
  // The parser's own message would quote the line, which may hold an object's secrets.
  const { type, object } = (parsedJson(line.toString()) as RawEvent | undefined) ?? {};
  const version = object?.metadata?.resourceVersion;
  const isChange = type === 'ADDED' || type === 'MODIFIED' || type === 'DELETED';
  if (type === 'ERROR') progress.failure = new ApiError(Number(object?.code) || 500, object);
  else if ((!isChange && type !== 'BOOKMARK') || typeof version !== 'string' || version === '') {
    progress.failure = new Error('the watch sent a malformed event');
  } else progress.resourceVersion = version;
  return isChange && !progress.failure ? { deleted: type === 'DELETED', object, line } : undefined;
}

function* changesIn<Skimmed>(
  lines: Buffer[],
  progress: Progress,
  skim?: Skim<Skimmed>,
): Generator<WatchEvent | Skimmed> {
  for (const line of lines) {
    const skimmed = skim?.(line);
    if (skimmed) progress.resourceVersion = skimmed.resourceVersion;
    const change = skimmed ?? parseEvent(line, progress);
    if (progress.failure) return;
    if (!change) continue;
    progress.hasChanges = true;
    yield change;
  }
}

/** Throws unless the server accepts the watch. */
export async function openWatch(
  api: ApiServer,
  { path, fieldSelector, labelSelector }: ListSource,
  { resourceVersion, seconds, signal }: Round,
): Promise<IncomingMessage> {
  const query = {
    watch: true,
    allowWatchBookmarks: true,
    timeoutSeconds: seconds,
    resourceVersion,
    fieldSelector,
    labelSelector,
  };
  const response = await openRequest(api, { path, query }, signal);
  if (response.statusCode === 200) return response;
  throw new ApiError(response.statusCode ?? 0, await readBody(response), retryAfterOf(response));
}

/** Asks for a watch, and reads none of it. Gives the error if that fails. */
export async function errorOfWatch(api: ApiServer, source: ListSource, round: Round): Promise<unknown> {
  const silence = watchdog(SILENCE_MARGIN_MS, round.signal);
  silence.start();
  try {
    return void (await openWatch(api, source, { ...round, signal: silence.signal })).destroy();
  } catch (error) {
    return error;
  } finally {
    silence.release();
  }
}

/** One watch request. It returns when the server ends it cleanly, and throws on any other end. */
export async function* watchRound(api: ApiServer, source: ListSource, round: Round): AsyncGenerator<[Batch, Progress]> {
  // A live server ends the round on time even if it has nothing to say, so a longer silence is a dead socket.
  const silence = watchdog(round.seconds * 1000 + SILENCE_MARGIN_MS, round.signal);
  silence.start();
  try {
    const response = await openWatch(api, source, { ...round, signal: silence.signal });
    // The server counts the round from now, however long a credential plugin or a proxy took.
    silence.start();
    for await (const lines of linesOf(response)) {
      silence.stop();
      const progress: Progress = {};
      if (lines.length > 0) yield [{ changes: (skim) => changesIn(lines, progress, skim) }, progress];
      const bytes = lines.reduce((sum, line) => sum + line.length, 0);
      // A waiting generator keeps what it last held, and a quiet watch may wait for the whole round.
      lines.length = 0;
      noteDroppedBuffers(bytes);
      if (progress.failure) throw progress.failure;
      silence.start();
    }
  } catch (error) {
    throw silence.signal.aborted ? silence.signal.reason : error;
  } finally {
    silence.release();
  }
}
