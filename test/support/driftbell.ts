import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { onTestFailed, onTestFinished } from 'vitest';
import { type DriftbellOptions, MAIN, startDriftbell } from '../../scripts/rig/driftbell.ts';
import { runToEnd } from '../../scripts/rig/process.ts';
import { removeScratch, scratchFolder } from '../../scripts/rig/scratch.ts';

export { type Driftbell, startDriftbell } from '../../scripts/rig/driftbell.ts';

/** Call inside a test. Driftbell ends with the test, and its output is shown if the test fails. */
export async function runDriftbell(options: DriftbellOptions) {
  const driftbell = await startDriftbell(options);
  onTestFinished(driftbell.close);
  onTestFailed(() => console.error(`${driftbell.stdout().slice(-4000)}\n${driftbell.stderr().slice(-8000)}`));
  return driftbell;
}

type CliOptions = { files?: Record<string, string | Uint8Array>; env?: Record<string, string>; input?: string };

/** One command of the built program, in a fresh folder that is also HOME and holds only `files`. */
export async function runCli(args: string[], { files = {}, ...options }: CliOptions = {}) {
  const home = scratchFolder('cli');
  try {
    for (const [name, content] of Object.entries(files)) writeFileSync(join(home, name), content);
    return await runToEnd(process.execPath, [MAIN, ...args], { home, ...options });
  } finally {
    removeScratch(home);
  }
}
