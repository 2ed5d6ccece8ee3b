import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { fail, root, runStep, say } from './shell.mjs';

function readJson(...path) {
  return JSON.parse(readFileSync(join(root, ...path), 'utf8'));
}

/** package.json's `engines` are the releases that can `require()` an ES module, which loading CEL needs. */
function checkNode() {
  if (process.features.require_module) return;
  fail(`Install Node.js 22.12 or newer, or a Node.js 20 from 20.19 on: this is ${process.versions.node}.`);
}

function packagesMatchLockfile() {
  return Object.entries(readJson('package-lock.json').packages).every(([folder, { version, optional }]) => {
    if (folder === '') return true;
    if (!existsSync(join(root, folder, 'package.json'))) return optional === true;
    return readJson(folder, 'package.json').version === version;
  });
}

export function ensurePackages() {
  checkNode();
  if (packagesMatchLockfile()) return;
  say('Installing npm packages');
  runStep(
    'npm',
    ['install', '--no-save', '--include=dev', '--ignore-scripts', '--no-audit', '--no-fund'],
    'Could not install the npm packages: fix what npm reports above, then try again.',
  );
}

export function build() {
  runStep('npm', ['run', '--silent', 'build'], 'The build failed: fix the errors above, then try again.');
}

/** Runs the built program in this process, so that signals and the exit code are its own. */
export async function runBuilt(args) {
  const main = join(root, 'dist/cli/main.js');
  process.argv = [process.execPath, main, ...args];
  await import(pathToFileURL(main).href);
}
