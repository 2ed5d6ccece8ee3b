import { join } from 'node:path';
import { ensureImageTools, ensureStandInBase } from './setup/image.mjs';
import { ensurePackages } from './setup/project.mjs';
import { handOver, root } from './setup/shell.mjs';
import { ensureTools } from './setup/tools.mjs';

ensurePackages();
ensureTools();
ensureImageTools();
process.env.DRIFTBELL_BASE_IMAGE ||= ensureStandInBase();

const vitest = join(root, 'node_modules/vitest/vitest.mjs');
handOver([process.execPath, vitest, 'run', '--config', 'test/image/vitest.config.ts']);
