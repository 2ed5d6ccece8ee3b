// This folder runs before any npm package is installed, so it is plain JavaScript on Node's own modules.
import { spawn, spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const root = fileURLToPath(new URL('../..', import.meta.url));
export const toolsBin = join(root, '.tools', 'bin');

export function say(line) {
  console.error(line);
}

export function fail(line) {
  say(line);
  process.exit(2);
}

export function onPath(program) {
  return (process.env.PATH ?? '')
    .split(delimiter)
    .map((folder) => join(folder, program))
    .find((file) => existsSync(file));
}

/** Output goes to stderr, which keeps stdout for the results of whatever runs after the set-up. */
export function runStep(command, args, lineOnFailure) {
  if (spawnSync(command, args, { cwd: root, stdio: ['ignore', 2, 2] }).status !== 0) fail(lineOnFailure);
}

/** Runs a command in the project's root, passes signals on to it, and exits as it does. */
export function handOver([command, ...args]) {
  const child = spawn(command, args, { cwd: root, stdio: 'inherit' });
  for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => child.kill(signal));
  child.on('exit', (code) => process.exit(code ?? 1));
}
