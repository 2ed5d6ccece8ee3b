import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { ensurePackages } from './setup/project.mjs';
import { root } from './setup/shell.mjs';
import { ensureTools } from './setup/tools.mjs';

ensurePackages();
ensureTools();

const vitest = [join(root, 'node_modules/vitest/vitest.mjs'), 'run', '--config', 'test/package/vitest.config.ts'];
process.exit(spawnSync(process.execPath, vitest, { cwd: root, stdio: 'inherit' }).status ?? 1);
