import { once } from 'node:events';
import { connect, createServer, type AddressInfo, type Socket } from 'node:net';

type Hold = { pattern: RegExp; onHeld: (release: (answer?: 'answered' | 'unanswered') => void) => void };

/** A TCP proxy to a server on loopback, which keeps one request back for as long as the test likes. */
export async function startHoldingProxy(target: string) {
  const url = new URL(target);
  const port = Number(url.port);
  const sockets = new Set<Socket>();
  let next: Hold | undefined;
  const server = createServer({ noDelay: true }, (client) => {
    const upstream = connect({ port, host: '127.0.0.1', noDelay: true });
    for (const socket of [client, upstream]) sockets.add(socket.on('error', () => {}));
    let isAnswerLost = false;
    upstream.on('data', (answer) => (isAnswerLost ? client.destroy() : client.write(answer)));
    upstream.on('end', () => client.end());
    client.on('data', (chunk) => {
      if (!next?.pattern.test(chunk.toString())) return void upstream.write(chunk);
      const { onHeld } = next;
      next = undefined;
      client.pause();
      onHeld((answer) => {
        isAnswerLost = answer === 'unanswered';
        upstream.write(chunk);
        client.resume();
      });
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  url.port = String((server.address() as AddressInfo).port);
  return {
    url: url.href,
    /** Resolves once the next request that matches is held, with the function that lets it go on. */
    hold: (pattern: RegExp) =>
      new Promise<Parameters<Hold['onHeld']>[0]>((onHeld) => void (next = { pattern, onHeld })),
    close() {
      server.close();
      for (const socket of sockets) socket.destroy();
    },
  };
}
