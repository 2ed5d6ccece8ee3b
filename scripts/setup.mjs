import { ALERTMANAGER, ensureDebianProgram, PROMTOOL } from './setup/debian.mjs';
import { ensurePackages } from './setup/project.mjs';
import { ensureTools, ensureValkey } from './setup/tools.mjs';

ensurePackages();
ensureTools();
ensureValkey();
ensureDebianProgram(ALERTMANAGER);
ensureDebianProgram(PROMTOOL);
