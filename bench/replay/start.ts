import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { kubeconfigFor, writeCertificate } from '../../scripts/rig/control-plane.ts';
import { kubeClient } from '../../scripts/rig/kube-client.ts';
import { scratchFolder } from '../../scripts/rig/scratch.ts';
import { startTypeScript } from '../typescript-process.ts';
import { until } from '../until.ts';
import type { Counts } from './api.ts';
import type { Publication } from './server.ts';

export type LastEvent = { cluster?: string; index: number; reconciledAt: number };

export type ReplayServer = {
  pid: number;
  /** One for each cluster. */
  kubeconfigs: string[];
  /** Of the first cluster. */
  kubeconfig: string;
  command: (name: string, body?: unknown) => Promise<any>;
  counts: () => Promise<Counts>;
  /** Throws unless it was listed this often: a client that lists again skips the events that were to be timed. */
  expectLists: (count: number) => Promise<void>;
  close: () => Promise<void>;
};

export type Replay = ReplayServer & {
  /** Returns once the last event can be read. */
  publish: (publication: Publication) => Promise<LastEvent>;
};

export async function startReplayServer(program: URL, fleet: unknown): Promise<ReplayServer> {
  const home = scratchFolder('replay');
  const ca = await writeCertificate(home);
  const server = startTypeScript(program, [JSON.stringify(fleet)], home);
  await until('the replay server is ready', [server], () => server.stdout().endsWith(']\n'));
  void server.exited.then(() => process.stderr.write(server.stderr()));
  const urls = (JSON.parse(server.stdout()) as number[]).map((port) => `https://127.0.0.1:${port}`);
  const kubeconfigs = urls.map((url, cluster) => {
    const file = join(home, `kubeconfig-${cluster}`);
    writeFileSync(file, JSON.stringify(kubeconfigFor(url, ca, 'unchecked')));
    return file;
  });
  const api = kubeClient(urls[0]!, ca, 'unchecked');
  const command = (name: string, body: unknown = {}): Promise<any> => api.request('POST', `/${name}`, body);
  return {
    pid: server.pid,
    kubeconfigs,
    kubeconfig: kubeconfigs[0]!,
    command,
    counts: () => command('counts'),
    async expectLists(count) {
      const { lists } = await command('counts');
      if (lists !== count) throw new Error(`Applications were listed ${lists} times, not ${count}`);
    },
    close: server.close,
  };
}

export async function startReplay(apps: number): Promise<Replay> {
  const server = await startReplayServer(new URL('server.ts', import.meta.url), apps);
  return { ...server, publish: (publication) => server.command('publish', publication) };
}
