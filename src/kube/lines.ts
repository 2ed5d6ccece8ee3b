import type { IncomingMessage } from 'node:http';
import { finished } from 'node:stream';
import { setImmediate } from 'node:timers/promises';

/** Ten times etcd's limit for one object, which leaves room for JSON's escapes. */
const MAX_LINE_MIB = 16;
/** How much is read ahead while the caller is busy. It becomes the next batch. */
const READ_AHEAD_BYTES = 2 ** 21;
const NEWLINE = 0x0a;

/** Yields all that has come since the last time. The stream's own iterator reads too little ahead, and costs more. */
async function* chunksOf(response: IncomingMessage): AsyncGenerator<Buffer[]> {
  const chunks: Buffer[] = [];
  let size = 0;
  let end: { error?: Error | null } | undefined;
  let wake: (() => void) | undefined;
  response.on('data', (chunk: Buffer) => {
    chunks.push(chunk);
    size += chunk.length;
    if (size >= READ_AHEAD_BYTES) response.pause();
    wake?.();
  });
  finished(response, (error) => {
    end = { error };
    wake?.();
  });
  try {
    while (chunks.length > 0 || !end) {
      if (chunks.length === 0) await new Promise<void>((resolve) => (wake = resolve));
      if (chunks.length === 0) continue;
      // TLS hands over 16 KB at a time, and the rest of this read comes first.
      await setImmediate();
      size = 0;
      response.resume();
      yield chunks.splice(0);
    }
    if (end.error) throw end.error;
  } finally {
    response.destroy();
  }
}

/** The start of a line whose end has yet to come. */
type Unfinished = { pieces: Buffer[]; size: number };

/** Empties `chunks`. A long line's pieces are joined once, when its end comes. */
function takeLines(chunks: Buffer[], unfinished: Unfinished): Buffer[] {
  const lines: Buffer[] = [];
  for (const chunk of chunks.splice(0)) {
    for (let start = 0; start < chunk.length;) {
      const newline = chunk.indexOf(NEWLINE, start);
      const piece = chunk.subarray(start, newline === -1 ? undefined : newline);
      unfinished.size += piece.length;
      if (unfinished.size > MAX_LINE_MIB * 2 ** 20) throw new Error(`a watch event is larger than ${MAX_LINE_MIB} MiB`);
      unfinished.pieces.push(piece);
      if (newline === -1) break;
      if (unfinished.size > 0) lines.push(unfinished.pieces.length === 1 ? piece : Buffer.concat(unfinished.pieces));
      [unfinished.pieces, unfinished.size, start] = [[], 0, newline + 1];
    }
  }
  return lines;
}

/** Yields the whole lines of each read of a watch. */
export async function* linesOf(response: IncomingMessage): AsyncGenerator<Buffer[]> {
  const unfinished: Unfinished = { pieces: [], size: 0 };
  for await (const chunks of chunksOf(response)) yield takeLines(chunks, unfinished);
  if (unfinished.size > 0) throw new Error('the watch ended in the middle of an event');
}
