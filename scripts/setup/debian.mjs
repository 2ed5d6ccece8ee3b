import { spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fail, onPath, root, say } from './shell.mjs';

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
const toolsBin = join(root, '.tools', 'bin');

/** Uses package lists of its own, since the system's may be empty or old and only root can update them. */
function download(name, folder) {
  mkdirSync(join(folder, 'lists', 'partial'), { recursive: true });
  const options = [`Dir::State::Lists=${folder}/lists`, `Dir::Cache=${folder}`, 'APT::Sandbox::User=root'];
  const apt = (...args) =>
    spawnSync('apt-get', ['-qq', ...options.flatMap((option) => ['-o', option]), ...args], {
      cwd: folder,
      stdio: ['ignore', 2, 2],
    });
  apt('update');
  apt('download', name);
  return readdirSync(folder).find((file) => file.endsWith('.deb'));
}

export function unpack(name, into = unpacked) {
  const folder = mkdtempSync(join(tmpdir(), 'driftbell-apt-'));
  try {
    const file = download(name, folder);
    mkdirSync(into, { recursive: true });
    return (
      file !== undefined &&
      spawnSync('dpkg', ['-x', join(folder, file), into], { stdio: ['ignore', 2, 2] }).status === 0
    );
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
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
