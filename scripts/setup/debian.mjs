import { spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fail, onPath, root, say, toolsBin } from './shell.mjs';

/**
 * `name` is the program, `from` is its Debian package if that has another name, and
 * `upstream` is what the program's makers call it.
 * `dataDir` is a folder under /usr that the program has built in and cannot start without.
 */
export const ALERTMANAGER = {
  name: 'prometheus-alertmanager',
  upstream: 'alertmanager',
  dataDir: '/usr/share/prometheus',
};

export const PROMTOOL = { name: 'promtool', from: 'prometheus' };

const unpacked = join(root, '.tools', 'debian');

/** Uses package lists of its own, since the system's may be empty or old and only root can update them. */
function download(command, folder) {
  mkdirSync(join(folder, 'lists', 'partial'), { recursive: true });
  const options = [
    `Dir::State::Lists=${folder}/lists`,
    `Dir::Cache=${folder}`,
    `Dir::Cache::Archives=${folder}`,
    'Debug::NoLocking=true',
    'APT::Sandbox::User=root',
  ];
  const apt = (...args) =>
    spawnSync('apt-get', ['-qq', ...options.flatMap((option) => ['-o', option]), ...args], {
      cwd: folder,
      stdio: ['ignore', 2, 2],
    });
  apt('update');
  return apt(...command).status === 0 ? readdirSync(folder).filter((file) => file.endsWith('.deb')) : [];
}

function unpackDownloads(command, into) {
  const folder = mkdtempSync(join(tmpdir(), 'driftbell-apt-'));
  try {
    const files = download(command, folder);
    mkdirSync(into, { recursive: true });
    const extract = (file) => spawnSync('dpkg', ['-x', join(folder, file), into], { stdio: ['ignore', 2, 2] });
    return files.length > 0 && files.every((file) => extract(file).status === 0);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

export function unpack(name, into = unpacked) {
  return unpackDownloads(['download', name], into);
}

/** Also unpacks those of their dependencies that the system lacks. Nothing is installed. */
export function unpackWithDependencies(names, into) {
  return unpackDownloads(['install', '--download-only', '--reinstall', '--no-install-recommends', ...names], into);
}

/** Makes the path relative at the same length, so that the program looks for `usr` in its working folder. */
function relocate(program, dataDir) {
  const relative = dataDir.replace('/usr/', 'usr//');
  writeFileSync(program, readFileSync(program, 'latin1').replaceAll(dataDir, relative), 'latin1');
}

/**
 * Unpacks one Debian package into .tools/debian without root, and links its program into .tools/bin.
 * No dependencies come with it, which suits Go programs. Call it after `ensureTools`, which sets PATH.
 */
export function ensureDebianProgram({ name, from = name, upstream = name, dataDir }) {
  if (onPath(name) ?? onPath(upstream)) return;
  if (!onPath('apt-get')) fail(`Install ${upstream} and put it on PATH: conda-forge has no current build of it.`);
  say(`Unpacking Debian's ${from} into .tools/`);
  if (!unpack(from)) fail(`Could not download ${from} with apt-get: check the network, or put ${upstream} on PATH.`);
  if (dataDir) relocate(join(unpacked, 'usr', 'bin', name), dataDir);
  mkdirSync(toolsBin, { recursive: true });
  rmSync(join(toolsBin, name), { force: true });
  symlinkSync(join('..', 'debian', 'usr', 'bin', name), join(toolsBin, name));
}
