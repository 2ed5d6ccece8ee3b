import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { writeCertificate } from './control-plane.ts';
import { freePort } from './ports.ts';
import { run, startProcess } from './process.ts';
import { removeScratch, scratchFolder } from './scratch.ts';
import { type Server, startServer } from './server.ts';

/** Keeps its data across `stop` and `start`. */
export type RedisServer = Server & {
  port: number;
  url: string;
  /** With `tls`, the certificate to trust. */
  caFile: string;
  cli: (...args: string[]) => Promise<string>;
  close: () => Promise<void>;
};

export type RedisOptions = {
  program?: string;
  password?: string;
  tls?: boolean;
  /** Lines of its config file, which the server may rewrite. */
  settings?: string[];
  sentinel?: boolean;
};

export async function startRedis(options: RedisOptions = {}): Promise<RedisServer> {
  const { program = 'redis-server', password, tls, settings = [], sentinel } = options;
  const home = scratchFolder('redis');
  const port = await freePort();
  const caFile = join(home, 'tls.crt');
  if (tls) await writeCertificate(home);
  const lines = [
    'bind 127.0.0.1',
    ...(tls
      ? ['port 0', `tls-port ${port}`, 'tls-cert-file tls.crt', 'tls-key-file tls.key', 'tls-auth-clients no']
      : [`port ${port}`]),
    ...(sentinel ? [] : ['appendonly yes', 'save ""']),
    ...(password ? [`requirepass ${JSON.stringify(password)}`] : []),
    ...settings,
  ];
  writeFileSync(join(home, 'redis.conf'), `${lines.join('\n')}\n`);
  const server = await startServer(
    () => startProcess(program, ['redis.conf', ...(sentinel ? ['--sentinel'] : [])], { home }),
    (child) => /ready to accept|Sentinel ID is/i.test(child.stdout()),
  );
  const cliArgs = ['-p', `${port}`, ...(tls ? ['--tls', '--cacert', caFile] : [])];
  return {
    ...server,
    port,
    url: `${tls ? 'rediss' : 'redis'}://${password ? `:${encodeURIComponent(password)}@` : ''}127.0.0.1:${port}`,
    caFile,
    cli: async (...command) =>
      (await run('redis-cli', [...cliArgs, ...command], { home, env: { REDISCLI_AUTH: password } })).trimEnd(),
    async close() {
      await server.stop();
      removeScratch(home);
    },
  };
}
