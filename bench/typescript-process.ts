import { fileURLToPath } from 'node:url';
import { startProcess, type Child } from '../scripts/rig/process.ts';

/** For parts of the harness that must not share its event loop, which takes the times. */
export function startTypeScript(file: URL, args: (string | number)[], home: string): Child {
  const words = ['--import', import.meta.resolve('tsx'), fileURLToPath(file), ...args.map(String)];
  return startProcess(process.execPath, words, { home });
}
