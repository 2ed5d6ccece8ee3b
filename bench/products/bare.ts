import { fileURLToPath } from 'node:url';
import { flags, startProcess } from '../../scripts/rig/process.ts';
import { scratchFolder } from '../../scripts/rig/scratch.ts';
import { timed, until } from '../until.ts';
import type { Product } from './product.ts';

const PROGRAM = fileURLToPath(new URL('bare-watcher.mjs', import.meta.url));

export type Bare = Product & { untilPass: (pass: number) => Promise<void> };

export async function startBare(kubeconfig: string, settings: Record<string, string | number> = {}): Promise<Bare> {
  const options = { home: scratchFolder('bare'), env: { KUBECONFIG: kubeconfig } };
  const child = startProcess(process.execPath, [PROGRAM, ...flags(settings)], options);
  const says = (words: string) =>
    until(`the bare watcher says "${words}"`, [child], () => child.stdout().includes(words));
  return {
    readyMs: await timed(() => says('listed')),
    processes: { 'bare watcher': child.pid },
    untilPass: (pass) => says(`pass ${pass} read`),
    stop: child.close,
  };
}
