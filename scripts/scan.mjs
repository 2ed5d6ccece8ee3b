import { build, ensurePackages, runDriftbell } from './setup/project.mjs';

ensurePackages();
build();
await runDriftbell(['scan', ...process.argv.slice(2)]);
