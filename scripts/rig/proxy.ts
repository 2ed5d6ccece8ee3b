import { once } from 'node:events';
import { connect, createServer, type Socket } from 'node:net';
import { freePort } from './ports.ts';

export type FaultProxy = {
  port: number;
  /** Resets every connection, once. New ones are served as before. */
  cut: () => void;
  /** Resets every connection, and each new one as it arrives. */
  refuse: () => void;
  /** Every connection, and each new one, stays open and passes nothing either way. */
  blackhole: () => void;
  /** New connections work again. Blackholed ones stay mute, as behind a NAT that forgot them. */
  restore: () => void;
  /** `total` counts every attempt, refused ones too. `open` counts those that neither we nor the client closed. */
  connections: () => { total: number; open: number };
  close: () => Promise<void>;
};

/** A TCP proxy to a port on loopback. TLS passes through untouched. */
export async function startProxy(targetPort: number): Promise<FaultProxy> {
  let mode: 'pass' | 'refuse' | 'blackhole' = 'pass';
  let total = 0;
  const upstreamOf = new Map<Socket, Socket | undefined>();

  const server = createServer({ noDelay: true }, (client) => {
    total++;
    client.on('error', () => {});
    if (mode === 'refuse') return void client.resetAndDestroy();
    upstreamOf.set(client, undefined);
    client.on('close', () => {
      upstreamOf.get(client)?.destroy();
      upstreamOf.delete(client);
    });
    if (mode === 'blackhole') return void client.resume();
    const upstream = connect({ port: targetPort, host: '127.0.0.1', noDelay: true });
    upstream.on('error', () => client.destroy());
    upstreamOf.set(client, upstream);
    client.pipe(upstream).pipe(client);
  });
  const port = await freePort();
  await once(server.listen(port, '127.0.0.1'), 'listening');

  function cut(): void {
    for (const client of upstreamOf.keys()) {
      // A socket that is already shutting down cannot be reset.
      if (client.writableEnded) client.destroy();
      else client.resetAndDestroy();
    }
  }

  return {
    port,
    cut,
    refuse() {
      mode = 'refuse';
      cut();
    },
    blackhole() {
      mode = 'blackhole';
      for (const [client, upstream] of upstreamOf) {
        upstream?.unpipe(client).destroy();
        // Keep reading, or the client's own close would go unseen.
        client.unpipe().resume();
      }
    },
    restore() {
      mode = 'pass';
    },
    connections: () => ({ total, open: upstreamOf.size }),
    async close() {
      cut();
      await new Promise((resolve) => server.close(resolve));
    },
  };
}
