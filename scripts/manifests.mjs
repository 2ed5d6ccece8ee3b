import { writeFileSync } from 'node:fs';
import { PLAIN_MANIFESTS, renderPlain } from './manifests/plain.mjs';
import { ensureTools } from './setup/tools.mjs';

ensureTools();
for (const manifest of PLAIN_MANIFESTS) writeFileSync(manifest.file, renderPlain(manifest));
