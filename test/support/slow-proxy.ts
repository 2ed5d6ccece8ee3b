import { once } from 'node:events';
import { connect, createServer, type AddressInfo, type Socket } from 'node:net';

/** A TCP proxy to a port on loopback, whose answers come late once `delay` has been called. */
export async function startSlowProxy(targetPort: number) {
  let delayMs = 0;
  const sockets = new Set<Socket>();
  const server = createServer({ noDelay: true }, (client) => {
    const upstream = connect({ port: targetPort, host: '127.0.0.1', noDelay: true });
    for (const socket of [client, upstream]) sockets.add(socket.on('error', () => {}));
    client.pipe(upstream).on('data', (answer) => setTimeout(() => client.write(answer), delayMs));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    port: (server.address() as AddressInfo).port,
    delay: (ms: number) => void (delayMs = ms),
    close() {
      server.close();
      for (const socket of sockets) socket.destroy();
    },
  };
}
