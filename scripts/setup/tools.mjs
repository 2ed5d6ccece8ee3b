import { spawnSync } from 'node:child_process';
import { existsSync, readdirSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { fail, onPath, root, runStep, say, toolsBin } from './shell.mjs';

/** Everything that is installed from conda-forge. A version is a prefix: 1.34 takes any 1.34.x. */
const TOOLS = [
  { name: 'redis-server', version: '8', program: 'redis-server' },
  { name: 'etcd', version: '3.4', program: 'etcd' },
  { name: 'kubernetes-server', version: '1.34', program: 'kube-apiserver' },
  { name: 'kubernetes-client', version: '1.34', program: 'kubectl' },
  { name: 'kubernetes-helm', version: '4', program: 'helm' },
  { name: 'argocd-cli', version: '3.4.3', program: 'argocd' },
  { name: 'mailpit', version: '1.30', program: 'mailpit' },
  { name: 'openssl', version: '3', program: 'openssl' },
];

const prefix = join(root, '.tools');
const records = join(prefix, 'conda-meta');

function isInstalled({ name, version, program }) {
  if (!existsSync(records) || !existsSync(join(toolsBin, program))) return false;
  const stem = `${name}-${version}`;
  return readdirSync(records).some((file) => file.startsWith(`${stem}.`) || file.startsWith(`${stem}-`));
}

/** `micromamba shell init` leaves only a shell function on PATH, and names the program in a variable. */
function findConda() {
  const named = [process.env.MAMBA_EXE, process.env.CONDA_EXE].find((file) => file && existsSync(file));
  return ['micromamba', 'mamba', 'conda'].map(onPath).find(Boolean) ?? named;
}

function installFromCondaForge(conda, tools, into = prefix) {
  const specs = tools.map(({ name, version }) => `${name}=${version}`);
  say(`Installing ${specs.join(', ')} into .tools/`);
  const verb = existsSync(join(into, 'conda-meta')) ? 'install' : 'create';
  runStep(
    conda,
    [verb, '--yes', '--quiet', '--prefix', into, '--override-channels', '--channel', 'conda-forge', ...specs],
    `Could not install ${specs.join(', ')} from conda-forge: check the network, or delete .tools/ and try again.`,
  );
}

/** Installs what is missing and puts it first on PATH. Without conda, programs already on PATH will do. */
export function ensureTools() {
  if (!onPath('git')) fail('Install git: the local Argo CD reads a real repository.');
  const missing = TOOLS.filter((tool) => !isInstalled(tool));
  const conda = findConda();
  if (conda && missing.length > 0) installFromCondaForge(conda, missing);
  process.env.PATH = toolsBin + delimiter + process.env.PATH;
  const absent = missing.map((tool) => tool.program).filter((program) => !onPath(program));
  if (absent.length > 0) {
    fail(`Install micromamba, mamba or conda, which is needed to get ${absent.join(', ')} from conda-forge.`);
  }
}

/** Installs a tool into a prefix of its own, off PATH, so that several versions can stand side by side. */
export function ensureToolIn(folder, tool) {
  if (existsSync(join(folder, 'bin', tool.program))) return;
  const conda = findConda() ?? fail(`Install micromamba, mamba or conda, which is needed to get ${tool.program}.`);
  installFromCondaForge(conda, [tool], folder);
}

/** Valkey's package also holds a `redis-server`, so it has a folder of its own that is not on PATH. */
export function ensureValkey() {
  if (onPath('valkey-server')) return;
  ensureToolIn(join(prefix, 'valkey'), { name: 'valkey-server', version: '9', program: 'valkey-server' });
}

/** Returns whether a Redis server is on PATH afterwards. */
export function ensureRedis() {
  // Last, so that the user's own kubectl and credential plugins still win.
  process.env.PATH += delimiter + toolsBin;
  const found = () => Boolean(onPath('valkey-server') ?? onPath('redis-server'));
  if (found()) return true;
  const conda = findConda();
  if (conda) {
    const redis = TOOLS.filter((tool) => tool.program === 'redis-server');
    installFromCondaForge(conda, redis);
  } else {
    for (const [command, ...args] of systemInstallCommands()) {
      say(`Installing Redis: ${[command, ...args].join(' ')}`);
      if (spawnSync(command, args, { stdio: ['inherit', 2, 2] }).status !== 0) break;
    }
  }
  return found();
}

function systemInstallCommands() {
  if (onPath('brew')) return [['brew', 'install', 'redis']];
  if (!onPath('apt-get')) return [];
  const isRoot = process.getuid() === 0;
  if (!isRoot && !(onPath('sudo') && process.stdin.isTTY)) return [];
  const apt = isRoot ? ['apt-get'] : ['sudo', 'apt-get'];
  return [
    [...apt, 'update', '-qq'],
    [...apt, 'install', '-y', '-qq', 'redis-server'],
  ];
}
