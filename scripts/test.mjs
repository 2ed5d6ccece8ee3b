import { spawn } from 'node:child_process';
import { join } from 'node:path';
import { ALERTMANAGER, ensureDebianProgram, PROMTOOL } from './setup/debian.mjs';
import { networkNamespacePrefix } from './setup/isolate.mjs';
import { build, ensurePackages } from './setup/project.mjs';
import { root, say } from './setup/shell.mjs';
import { ensureTools, ensureValkey } from './setup/tools.mjs';

ensurePackages();
ensureTools();
ensureValkey();
ensureDebianProgram(ALERTMANAGER);
ensureDebianProgram(PROMTOOL);
build();

const isolated = networkNamespacePrefix();
if (isolated.length === 0) {
  say("No network namespace is available, so Argo CD's metrics port listens on every interface during its tests.");
}
const vitest = [process.execPath, join(root, 'node_modules/vitest/vitest.mjs'), 'run', ...process.argv.slice(2)];
const [command, ...args] = [...isolated, ...vitest];
const child = spawn(command, args, { cwd: root, stdio: 'inherit' });
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => child.kill(signal));
child.on('exit', (code) => process.exit(code ?? 1));
