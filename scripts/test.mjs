import { join } from 'node:path';
import { networkNamespacePrefix } from './setup/isolate.mjs';
import { build, ensurePackages } from './setup/project.mjs';
import { handOver, root, say } from './setup/shell.mjs';
import { ensureTestPrograms } from './setup/test-programs.mjs';

ensurePackages();
ensureTestPrograms();
build();

const isolated = networkNamespacePrefix();
if (isolated.length === 0) {
  say("No network namespace is available, so Argo CD's metrics port listens on every interface during its tests.");
}
const vitest = [process.execPath, join(root, 'node_modules/vitest/vitest.mjs'), 'run', ...process.argv.slice(2)];
handOver([...isolated, ...vitest]);
