import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const folders = new Set<string>();

export function scratchFolder(name: string): string {
  const folder = mkdtempSync(join(tmpdir(), `driftbell-${name}-`));
  folders.add(folder);
  return folder;
}

export function removeScratch(folder: string): void {
  // Argo CD's repo server takes its own permissions off the clones it is not using.
  spawnSync('chmod', ['-R', 'u+rwX', folder]);
  rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
  folders.delete(folder);
}

process.on('exit', () => folders.forEach(removeScratch));
