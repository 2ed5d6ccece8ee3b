// npm's `prepare` step. In a checkout it only builds; the rest is for `npm install --global git+URL`.
//
// npm prepares a git package by running `npm install` in a temporary clone, and lets that inherit --global
// (github.com/npm/cli/issues/8440). So the clone gets no packages, and the folder that the package is about to be unpacked
// into is replaced by a link to the clone. package.json bundles one small dependency for the same reason: npm then
// unpacks this package before its dependencies, which would otherwise be lost with the folder.
import { existsSync, mkdirSync, realpathSync, unlinkSync } from 'node:fs';
import { basename, join } from 'node:path';
import { build, ensurePackages } from './setup/project.mjs';
import { root } from './setup/shell.mjs';

const { env } = process;
const isGlobal = env.npm_config_global === 'true' || env.npm_config_location === 'global';

if (isGlobal && basename(root).startsWith('git-clone')) {
  // That inner install calls this too. npm calls it again once the install is over.
  if (env._PACOTE_NO_PREPARE_) process.exit(0);

  const destination = join(env.npm_config_global_prefix, 'lib', 'node_modules', env.npm_package_name);
  if (existsSync(destination) && realpathSync(destination) === realpathSync(root)) {
    unlinkSync(destination);
    mkdirSync(destination);
  }
  delete env.npm_config_global;
  delete env.npm_config_location;
  ensurePackages();
}
build();
