import { renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { removeScratch, scratchFolder } from '../../scripts/rig/scratch.ts';

/** The date that one replica's processes see. That of the machine, and so of Redis, Slack and the cluster, stays true. */
export async function createClock() {
  const folder = scratchFolder('clock');
  const file = join(folder, 'shift');

  function shiftBy(ms: number) {
    writeFileSync(`${file}.new`, `${ms}`);
    renameSync(`${file}.new`, file);
  }
  shiftBy(0);

  const preload = new URL('../support/shifted-clock.mjs', import.meta.url).href;
  return {
    env: { NODE_OPTIONS: `--import=${preload}`, CLOCK_SHIFT_FILE: file },
    shiftBy,
    close: async () => removeScratch(folder),
  };
}
