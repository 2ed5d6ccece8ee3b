import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { kubeconfigFor, writeCertificate } from '../../scripts/rig/control-plane.ts';
import { kubeClient } from '../../scripts/rig/kube-client.ts';
import { freePort } from '../../scripts/rig/ports.ts';
import { scratchFolder } from '../../scripts/rig/scratch.ts';
import { startTypeScript } from '../typescript-process.ts';
import { until } from '../until.ts';
import type { Publication } from './server.ts';

export type LastEvent = { index: number; reconciledAt: number };

export type Replay = {
  pid: number;
  kubeconfig: string;
  /** Returns once the last event can be read. */
  publish: (publication: Publication) => Promise<LastEvent>;
  /** Throws unless it was listed this often: a client that lists again skips the events that were to be timed. */
  expectLists: (count: number) => Promise<void>;
  close: () => Promise<void>;
};

export async function startReplay(apps: number): Promise<Replay> {
  const home = scratchFolder('replay');
  const port = await freePort();
  const url = `https://127.0.0.1:${port}`;
  const ca = await writeCertificate(home);
  const kubeconfig = join(home, 'kubeconfig');
  writeFileSync(kubeconfig, JSON.stringify(kubeconfigFor(url, ca, 'unchecked')));
  const server = startTypeScript(new URL('server.ts', import.meta.url), [port, apps], home);
  await until('the replay server is ready', [server], () => server.stdout().includes('ready'));
  const api = kubeClient(url, ca, 'unchecked');
  return {
    pid: server.pid,
    kubeconfig,
    publish: (publication) => api.request('POST', '/publish', publication),
    async expectLists(count) {
      const lists = await api.request('GET', '/lists');
      if (lists !== count) throw new Error(`Applications were listed ${lists} times, not ${count}`);
    },
    close: server.close,
  };
}
