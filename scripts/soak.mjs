import { networkNamespacePrefix } from './setup/isolate.mjs';
import { build, ensurePackages } from './setup/project.mjs';
import { handOver } from './setup/shell.mjs';
import { ensureTools } from './setup/tools.mjs';

ensurePackages();
ensureTools();
build();

handOver([...networkNamespacePrefix(), process.execPath, '--import', 'tsx', ...process.argv.slice(2)]);
