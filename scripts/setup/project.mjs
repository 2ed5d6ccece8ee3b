import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { fail, root, runStep, say } from './shell.mjs';

function readJson(...path) {
  return JSON.parse(readFileSync(join(root, ...path), 'utf8'));
}

function checkNode() {
  const least = readJson('package.json').engines.node.replace('>=', '');
  if (process.versions.node.localeCompare(least, 'en', { numeric: true }) < 0) {
    fail(`Install Node.js ${least} or newer: this is ${process.versions.node}.`);
  }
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
