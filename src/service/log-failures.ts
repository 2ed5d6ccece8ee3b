import type { Logger } from 'pino';
import type { Engine } from '../engine/engine.ts';

/** Logs each failure once, when it begins. It stays under "not checked" for as long as it lasts. */
export function logFailures(log: Logger, { failures }: Engine): void {
  for (const { what, why } of failures.unlogged.splice(0)) log.warn({ what, why }, 'not checked');
}
