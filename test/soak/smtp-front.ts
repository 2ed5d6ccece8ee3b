import { once } from 'node:events';
import { connect, createServer, type Socket } from 'node:net';
import { freePort } from '../support/cluster.ts';
import { refusedBy } from './poison.ts';

/** `unconfirmed` passes the mail on, and hangs up instead of saying so. */
export type SmtpMode = 'pass' | 'busy' | 'refusing' | 'slow' | 'mute' | 'unconfirmed';

const GREETINGS = { busy: '421 4.7.0 Too many connections\r\n', refusing: '554 5.3.2 Not accepting mail\r\n' };
const SLOW_REPLY_MS = 700;
const POISONED = new RegExp(`^Subject:(?:.|\\r\\n )*?(${refusedBy('mail').source})`, 'm');

/** Stands before Mailpit, misbehaves on request, and refuses the poisoned mails as a spam filter would. */
export async function startSmtpFront(mailpitPort: number) {
  let mode: SmtpMode = 'pass';
  const clients = new Set<Socket>();
  const muted = new Set<Socket>();
  const refused: string[] = [];

  const server = createServer((client) => {
    clients.add(client.on('error', () => {}).on('close', () => clients.delete(client)));
    if (mode === 'busy' || mode === 'refusing') return void client.resume().end(GREETINGS[mode]);
    if (mode === 'mute') return void muted.add(client.resume());
    const upstream = connect(mailpitPort, '127.0.0.1').on('error', () => client.destroy());
    client.on('close', () => upstream.destroy());
    let said = '';
    client.on('data', (chunk) => {
      said += chunk.toString();
      const name = POISONED.exec(said)?.[1];
      if (!name) return void upstream.write(chunk);
      if (!said.endsWith('\r\n.\r\n')) return;
      refused.push(name);
      client.end('554 5.7.1 Message rejected as spam\r\n');
    });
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
    /** The Application of each mail that was refused for its content. */
    refused,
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
