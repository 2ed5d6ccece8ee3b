import { freePort } from './ports.ts';
import { run, startProcess } from './process.ts';
import { removeScratch, scratchFolder } from './scratch.ts';
import { type Server, startServer } from './server.ts';

/** Keeps its data across `stop` and `start`. */
export type RedisServer = Server & {
  port: number;
  url: string;
  cli: (...args: string[]) => Promise<string>;
  close: () => Promise<void>;
};

export async function startRedis(): Promise<RedisServer> {
  const home = scratchFolder('redis');
  const port = await freePort();
  const args = ['--bind', '127.0.0.1', '--port', `${port}`, '--appendonly', 'yes', '--save', ''];
  const server = await startServer(
    () => startProcess('redis-server', args, { home }),
    (child) => /ready to accept/i.test(child.stdout()),
  );
  return {
    ...server,
    port,
    url: `redis://127.0.0.1:${port}`,
    cli: async (...command) => (await run('redis-cli', ['-p', `${port}`, ...command], { home })).trimEnd(),
    async close() {
      await server.stop();
      removeScratch(home);
    },
  };
}
