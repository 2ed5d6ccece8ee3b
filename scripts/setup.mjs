import { ALERTMANAGER, ensureDebianProgram } from './setup/debian.mjs';
import { ensurePackages } from './setup/project.mjs';
import { ensureTools } from './setup/tools.mjs';

ensurePackages();
ensureTools();
ensureDebianProgram(ALERTMANAGER);
