import type { Socket } from 'node:net';
import { promisify } from 'node:util';
import { Agent, buildConnector } from 'undici';
import { hostOf, portOf, proxyFor } from './proxy.ts';
import { openTunnel } from './tunnel.ts';

/**
 * Connects one WebSocket, through the proxy if its address calls for one. `hangUp` drops the connection, which a
 * WebSocket cannot do by itself when its peer has gone silent.
 */
export function createSocketDispatcher(): { dispatcher: Agent; hangUp: () => void } {
  const connect = promisify(buildConnector({ allowH2: false })) as (to: buildConnector.Options) => Promise<Socket>;
  let socket: Socket | undefined;
  let isOver = false;

  async function open(to: buildConnector.Options): Promise<Socket> {
    const url = new URL(`${to.protocol}//${to.host}`);
    const proxy = proxyFor(url);
    const httpSocket = proxy && (await openTunnel(proxy, hostOf(url), portOf(url)));
    socket = httpSocket && url.protocol === 'http:' ? httpSocket : await connect({ ...to, httpSocket });
    if (!isOver) return socket;
    socket.destroy();
    throw new Error('the connection is no longer wanted');
  }

  return {
    dispatcher: new Agent({
      connect: (to, done) =>
        void open(to).then(
          (opened) => done(null, opened),
          (error: Error) => done(error, null),
        ),
    }),
    hangUp() {
      isOver = true;
      socket?.destroy();
    },
  };
}
