import { build, ensurePackages, runBuilt } from './setup/project.mjs';
import { fail } from './setup/shell.mjs';
import { ensureRedis } from './setup/tools.mjs';

const args = process.argv.slice(2);
// A config may name a Redis of its own. If it does not, Driftbell says what is missing.
const hasConfig = Boolean(process.env.DRIFTBELL_CONFIG) || args.some((arg) => arg.startsWith('--config'));

ensurePackages();
if (!ensureRedis() && !hasConfig) {
  fail('Install Redis ("sudo apt-get install redis-server" or "brew install redis"), or micromamba to get it for you.');
}
build();
await runBuilt(['run', ...args]);
