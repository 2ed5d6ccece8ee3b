import { build, ensurePackages, runBuilt } from './setup/project.mjs';

ensurePackages();
build();
await runBuilt(['scan', ...process.argv.slice(2)]);
