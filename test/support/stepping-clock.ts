import { renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { removeScratch, scratchFolder } from '../../scripts/rig/scratch.ts';

/** The clock of one machine. Give `env` to each process that runs on it. */
export function steppingClock(shiftMs = 0) {
  const home = scratchFolder('clock');
  const file = join(home, 'shift');
  function shiftTo(ms: number) {
    writeFileSync(`${file}.next`, `${ms}`);
    renameSync(`${file}.next`, file);
  }
  shiftTo(shiftMs);
  return {
    env: { NODE_OPTIONS: `--import=${new URL('shifted-clock.mjs', import.meta.url).href}`, CLOCK_SHIFT_FILE: file },
    shiftTo,
    close: async () => removeScratch(home),
  };
}
