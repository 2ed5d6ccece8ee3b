import { existsSync, realpathSync, symlinkSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { stringify } from 'yaml';
import { freePort } from './ports.ts';
import { flags, startProcess } from './process.ts';
import { removeScratch, scratchFolder } from './scratch.ts';
import { answersOk, type Server, startServer } from './server.ts';

export type FiringAlert = {
  labels: Record<string, string>;
  annotations: Record<string, string>;
  startsAt: string;
  endsAt: string;
  generatorURL?: string;
};

export type Alertmanager = Server & {
  port: number;
  url: string;
  firing: () => Promise<FiringAlert[]>;
  close: () => Promise<void>;
};

/** Debian's build, unpacked, reads its templates from `usr` in its working folder. */
export function programFor(home: string): string {
  const folders = (process.env.PATH ?? '').split(delimiter);
  const debians = folders.map((folder) => join(folder, 'prometheus-alertmanager')).find(existsSync);
  if (!debians) return 'alertmanager';
  symlinkSync(join(realpathSync(debians), '../..'), join(home, 'usr'));
  return debians;
}

/** Alone and on loopback. It notifies `notify`, a webhook, of each alert and each end without delay. */
export async function startAlertmanager({ notify }: { notify?: string } = {}): Promise<Alertmanager> {
  const home = scratchFolder('alertmanager');
  const port = await freePort();
  const url = `http://127.0.0.1:${port}`;
  const config = {
    route: { receiver: 'all', group_by: ['...'], group_wait: '0s', group_interval: '1s' },
    receivers: [{ name: 'all', webhook_configs: notify ? [{ url: notify, send_resolved: true }] : [] }],
  };
  writeFileSync(join(home, 'config.yaml'), stringify(config));
  const args = flags({
    'config.file': 'config.yaml',
    'storage.path': 'data',
    'web.listen-address': `127.0.0.1:${port}`,
    'cluster.listen-address': '',
  });
  const program = programFor(home);
  const server = await startServer(
    () => startProcess(program, args, { home }),
    () => answersOk(`${url}/-/ready`),
  );
  return {
    ...server,
    port,
    url,
    firing: async () => (await fetch(`${url}/api/v2/alerts`)).json() as Promise<FiringAlert[]>,
    async close() {
      await server.stop();
      removeScratch(home);
    },
  };
}
