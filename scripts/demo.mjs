import { build, ensurePackages } from './setup/project.mjs';
import { ensureTools } from './setup/tools.mjs';

ensurePackages();
ensureTools();
build();

const { register } = await import('tsx/esm/api');
register();
await import('./demo/main.ts');
