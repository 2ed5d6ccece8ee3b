// npm run bench: installs and builds what is needed, then runs main.ts where it sees only its own loopback.
import { spawn } from 'node:child_process';
import { join } from 'node:path';
import { networkNamespacePrefix } from '../scripts/setup/isolate.mjs';
import { build, ensurePackages } from '../scripts/setup/project.mjs';
import { fail, root } from '../scripts/setup/shell.mjs';
import { ensureTools } from '../scripts/setup/tools.mjs';

ensurePackages();
const { register } = await import('tsx/esm/api');
register();
const { needsPeers, readOptions } = await import('./options.ts');
const options = readOptions();

if (process.platform !== 'linux') fail('Run the benchmark on Linux: it reads memory and processor time from /proc.');
const isolated = networkNamespacePrefix();
if (isolated.length === 0) fail('Allow network namespaces ("unshare --net"): the benchmark runs only inside one.');
ensureTools();
if (needsPeers(options)) (await import('./install-peers.mjs')).installPeers();
build();

const main = [process.execPath, '--import', 'tsx', join(root, 'bench/main.ts'), ...process.argv.slice(2)];
const [command, ...args] = [...isolated, ...main];
const child = spawn(command, args, { cwd: root, stdio: 'inherit' });
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => child.kill(signal));
child.on('exit', (code) => process.exit(code ?? 1));
