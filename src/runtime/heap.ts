import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';

/** Each byte of a watch is in up to two buffers, and together they must stay well within the heap's room to grow. */
const COLLECT_EVERY_BYTES = 3 * 2 ** 20;

let collect: NodeJS.GCFunction | undefined;
let droppedBytes = 0;

/** Sets the garbage collector for a service that runs for long. */
export function tuneHeap(): void {
  // Left alone, V8 lets the heap reach four times its live size between full collections.
  setFlagsFromString('--heap-growing-percent=25');
  // It also learns that Redis's replies live long, and then keeps every row in them until the next full collection.
  setFlagsFromString('--no-allocation-site-pretenuring');
  setFlagsFromString('--expose-gc');
  // Only a context made after that flag has the function.
  collect = runInNewContext('gc') as NodeJS.GCFunction;
}

/**
 * V8 counts dead buffers as growth of the heap, but they do not fill the young generation. So it would free them with
 * full collections, which take far longer than the minor one that this asks for.
 */
export function noteDroppedBuffers(bytes: number): void {
  droppedBytes += bytes;
  if (droppedBytes < COLLECT_EVERY_BYTES) return;
  droppedBytes = 0;
  collect?.({ type: 'minor' });
}
