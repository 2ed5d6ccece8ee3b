import { once } from 'node:events';
import { connect } from 'node:net';
import { type Child, untilReady } from './process.ts';

/** A process that can go away and come back on the same port, with the same data. */
export type Server = {
  start: () => Promise<void>;
  /** SIGKILL, unless a gentler signal is given. */
  stop: (signal?: NodeJS.Signals) => Promise<void>;
  restart: () => Promise<void>;
  output: () => string;
};

export async function startServer(launch: () => Child, isReady: (child: Child) => unknown): Promise<Server> {
  let child: Child | undefined;
  async function start(): Promise<void> {
    if (child?.running()) return;
    const started = (child = launch());
    await untilReady(started, () => isReady(started));
  }
  async function stop(signal: NodeJS.Signals = 'SIGKILL'): Promise<void> {
    child?.signal(signal);
    await child?.exited;
    await child?.close();
  }
  await start();
  return {
    start,
    stop,
    restart: () => stop().then(start),
    output: () => (child ? child.stdout() + child.stderr() : ''),
  };
}

export async function accepts(port: number): Promise<boolean> {
  const socket = connect(port, '127.0.0.1');
  await once(socket, 'connect');
  socket.destroy();
  return true;
}

export async function answersOk(url: string): Promise<boolean> {
  const response = await fetch(url, { signal: AbortSignal.timeout(5000) });
  await response.arrayBuffer();
  return response.ok;
}
