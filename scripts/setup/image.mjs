import { existsSync, mkdirSync, readFileSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { fail, onPath, root, runStep, say } from './shell.mjs';
import { ensureToolIn } from './tools.mjs';

const folder = join(root, '.tools', 'image');

function ensureSystemProgram(name) {
  if (onPath(name)) return;
  const cure = `Install ${name}, for example with: sudo apt-get install ${name}`;
  if (process.getuid() !== 0 || !onPath('apt-get')) fail(cure);
  runStep('apt-get', ['update', '-qq'], cure);
  runStep('apt-get', ['install', '-y', '-qq', '--no-install-recommends', name], cure);
}

export function ensureImageTools() {
  ensureSystemProgram('buildah');
}

/**
 * Makes what the Dockerfile's base is made of, with no image registry: a minimal Debian 12, and the same major version
 * of Node.js under /usr/local. Returns the name by which buildah reads it.
 */
export function ensureStandInBase() {
  const [, version] = /^ARG BASE=node:(\d+)/m.exec(readFileSync(join(root, 'Dockerfile'), 'utf8'));
  const archive = join(folder, `node-${version}.tar`);
  if (existsSync(archive)) return `oci-archive:${archive}`;

  say('Making a stand-in for the base image in .tools/image');
  ensureSystemProgram('mmdebstrap');
  const [node, work] = [join(folder, `node-${version}`), join(folder, 'work')];
  ensureToolIn(node, { name: 'nodejs', version, program: 'node' });
  rmSync(work, { recursive: true, force: true });
  mkdirSync(work);
  const cure = 'Could not make the stand-in base image: fix the error above, then try again.';
  runStep('mmdebstrap', ['--quiet', '--variant=minbase', 'bookworm', join(work, 'debian.tar')], cure);
  const buildah = (...args) =>
    runStep('buildah', ['--storage-driver=vfs', `--root=${work}/storage`, `--runroot=${work}/run`, ...args], cure);
  buildah('from', '--name=base', 'scratch');
  buildah('add', '--quiet', 'base', join(work, 'debian.tar'), '/');
  buildah('copy', '--quiet', 'base', node, '/usr/local');
  buildah('config', '--env=PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin', 'base');
  // Where the npm registry is a mirror, npm in the build must trust what npm trusts here.
  if (process.env.NODE_EXTRA_CA_CERTS) {
    buildah('copy', '--quiet', 'base', process.env.NODE_EXTRA_CA_CERTS, '/etc/extra-ca.pem');
    buildah('config', '--env=NODE_EXTRA_CA_CERTS=/etc/extra-ca.pem', 'base');
  }
  buildah('commit', '--quiet', '--rm', '--disable-compression', 'base', `oci-archive:${work}/base.tar`);
  renameSync(join(work, 'base.tar'), archive);
  rmSync(work, { recursive: true, force: true });
  return `oci-archive:${archive}`;
}
