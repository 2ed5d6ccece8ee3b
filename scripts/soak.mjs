import { spawn } from 'node:child_process';
import { networkNamespacePrefix } from './setup/isolate.mjs';
import { build, ensurePackages } from './setup/project.mjs';
import { root } from './setup/shell.mjs';
import { ensureTools } from './setup/tools.mjs';

ensurePackages();
ensureTools();
build();

const [command, ...args] = [...networkNamespacePrefix(), process.execPath, '--import', 'tsx', ...process.argv.slice(2)];
const child = spawn(command, args, { cwd: root, stdio: 'inherit' });
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => child.kill(signal));
child.on('exit', (code) => process.exit(code ?? 1));
