import { once } from 'node:events';
import { connect, createServer, type Socket } from 'node:net';
import { freePort } from '../support/cluster.ts';

/** `unconfirmed` passes the mail on, and hangs up instead of saying so. */
export type SmtpMode = 'pass' | 'busy' | 'refusing' | 'slow' | 'mute' | 'unconfirmed';

const GREETINGS = { busy: '421 4.7.0 Too many connections\r\n', refusing: '554 5.3.2 Not accepting mail\r\n' };
const SLOW_REPLY_MS = 700;

/** Stands before Mailpit, and misbehaves on request. */
export async function startSmtpFront(mailpitPort: number) {
  let mode: SmtpMode = 'pass';
  const clients = new Set<Socket>();
  const muted = new Set<Socket>();

  const server = createServer((client) => {
    clients.add(client.on('error', () => {}).on('close', () => clients.delete(client)));
    if (mode === 'busy' || mode === 'refusing') return void client.resume().end(GREETINGS[mode]);
    if (mode === 'mute') return void muted.add(client.resume());
    const upstream = connect(mailpitPort, '127.0.0.1').on('error', () => client.destroy());
    client.on('close', () => upstream.destroy()).pipe(upstream);
    const delay = mode === 'slow' ? SLOW_REPLY_MS : 0;
    upstream.on('data', (reply) => {
      if (mode === 'unconfirmed' && reply.includes('queued')) client.destroy();
      else setTimeout(() => client.write(reply), delay);
    });
  });
  const port = await freePort();
  await once(server.listen(port, '127.0.0.1'), 'listening');

  return {
    url: `smtp://127.0.0.1:${port}`,
    set(next: SmtpMode) {
      mode = next;
      for (const client of muted) client.destroy();
      muted.clear();
    },
    async close() {
      for (const client of clients) client.destroy();
      await new Promise((resolve) => server.close(resolve));
    },
  };
}
