import { delimiter } from 'node:path';
import { fileURLToPath } from 'node:url';
import { defineConfig } from 'vitest/config';
import { Sequencer } from './test/support/sequencer.ts';

const toolsBin = fileURLToPath(new URL('.tools/bin', import.meta.url));
// As deep as dist/cli/, so that the program finds its package.json. Each run has its own.
const bundled = fileURLToPath(new URL(`.bundle/${process.pid}/main.js`, import.meta.url));

function project(name: string, timeout: number, more = {}) {
  return {
    extends: true as const,
    test: { name, include: [`test/${name}/**/*.test.ts`], testTimeout: timeout, hookTimeout: timeout, ...more },
  };
}

export default defineConfig({
  test: {
    // A file that starts servers waits for about a third of its time, so three of them fill two cores.
    maxWorkers: 3,
    sequence: { sequencer: Sequencer },
    env: { PATH: toolsBin + delimiter + process.env.PATH },
    projects: [
      // Importing src/ anew for each file would take longer than the tests.
      project('unit', 60_000, { isolate: false, setupFiles: 'test/support/fresh-modules.ts' }),
      project('repo', 30_000),
      project('integration', 240_000, { globalSetup: 'test/support/bundle.ts', env: { DRIFTBELL_MAIN: bundled } }),
      project('e2e', 300_000),
    ],
  },
});
