import { rm } from 'node:fs/promises';
import { dirname } from 'node:path';
import { build } from 'esbuild';
import type { TestProject } from 'vitest/node';

/**
 * Joins dist/ and its packages into a few files, at the project's DRIFTBELL_MAIN. The integration tests start the program
 * hundreds of times, and most of a start is spent on finding and reading modules.
 */
export async function setup({ config }: TestProject) {
  const outdir = dirname(config.env.DRIFTBELL_MAIN!);
  await build({
    absWorkingDir: config.root,
    entryPoints: ['dist/cli/main.js'],
    outdir,
    bundle: true,
    splitting: true,
    format: 'esm',
    platform: 'node',
    // Each package then resolves to the file that Node.js would load.
    conditions: [],
    // A CommonJS package that is loaded with import() would lose its named exports.
    external: ['socks'],
    keepNames: true,
    banner: { js: "const require = process.getBuiltinModule('node:module').createRequire(import.meta.url);" },
    logLevel: 'error',
  });
  return () => rm(outdir, { recursive: true });
}
