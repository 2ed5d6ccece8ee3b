import type { Server } from 'node:http';
import type { Socket } from 'node:net';

/** Each may hold a body of 256 KiB, so together they hold 32 MiB at most. */
export const MOST_CONNECTIONS = 128;

/**
 * Makes room for a new connection by closing the oldest one that is not waiting for our answer. Refusing the new one, as
 * `maxConnections` does, would let slow clients lock out Kubernetes' probes and Slack's clicks.
 */
export function capConnections(server: Server): void {
  /** Oldest first, each with the number of its requests that we have read whole and not yet answered. */
  const open = new Map<Socket, { unanswered: number }>();

  server.on('connection', (socket: Socket) => {
    if (open.size >= MOST_CONNECTIONS) {
      const all = [...open];
      const [oldest] = all.find(([, { unanswered }]) => unanswered === 0) ?? all[0] ?? [];
      if (oldest) open.delete(oldest.destroy());
    }
    open.set(socket, { unanswered: 0 });
    socket.once('close', () => open.delete(socket));
  });

  server.prependListener('request', (request, response) => {
    const { socket } = request;
    const state = open.get(socket);
    if (!state) return;
    // A client that reuses its connection is as recent as its last request.
    open.delete(socket);
    open.set(socket, state);
    request.once('end', () => {
      if (response.writableEnded) return;
      state.unanswered++;
      response.once('close', () => state.unanswered--);
    });
  });
}
