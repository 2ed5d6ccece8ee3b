import { join } from 'node:path';
import { ensurePackages } from './setup/project.mjs';
import { handOver, root } from './setup/shell.mjs';
import { ensureTools } from './setup/tools.mjs';

ensurePackages();
ensureTools();

const vitest = join(root, 'node_modules/vitest/vitest.mjs');
handOver([process.execPath, vitest, 'run', '--config', 'test/package/vitest.config.ts']);
