import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';

/** Each byte read is in up to two buffers, and together they must stay well within the heap's room to grow. */
const COLLECT_EVERY_BYTES = 3 * 2 ** 20;

let collect: NodeJS.GCFunction | undefined;
let droppedBytes = 0;

function garbageCollector(): NodeJS.GCFunction {
  setFlagsFromString('--expose-gc');
  // Only a context made after that flag has the function.
  return runInNewContext('gc') as NodeJS.GCFunction;
}

/**
 * V8 counts dead buffers as growth of the heap, but they do not fill the young generation. So it would free them with
 * full collections, which take far longer than the minor one that this asks for.
 */
export function noteDroppedBuffers(bytes: number): void {
  droppedBytes += bytes;
  if (droppedBytes < COLLECT_EVERY_BYTES) return;
  droppedBytes = 0;
  (collect ??= garbageCollector())({ type: 'minor' });
}
