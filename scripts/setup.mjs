import { ensurePackages } from './setup/project.mjs';
import { ensureTestPrograms } from './setup/test-programs.mjs';

ensurePackages();
ensureTestPrograms();
