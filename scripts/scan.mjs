import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { build, ensurePackages } from './setup/project.mjs';
import { root } from './setup/shell.mjs';

ensurePackages();
build();

const main = join(root, 'dist/cli/main.js');
process.argv = [process.execPath, main, 'scan', ...process.argv.slice(2)];
await import(pathToFileURL(main).href);
