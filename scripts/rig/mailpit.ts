import { freePort } from './ports.ts';
import { flags, startProcess } from './process.ts';
import { removeScratch, scratchFolder } from './scratch.ts';
import { accepts, answersOk, type Server, startServer } from './server.ts';

export type Mail = { id: string; from: string; to: string[]; subject: string; text: string; html: string };

export type Mailpit = Server & {
  smtpPort: number;
  smtpUrl: string;
  /** The inbox in a browser, and the base of its API. */
  webUrl: string;
  /** Oldest first. */
  messages: () => Promise<Mail[]>;
  close: () => Promise<void>;
};

export async function startMailpit(): Promise<Mailpit> {
  const home = scratchFolder('mail');
  const [smtpPort, webPort] = [await freePort(), await freePort()];
  const webUrl = `http://127.0.0.1:${webPort}`;
  const args = flags({
    smtp: `127.0.0.1:${smtpPort}`,
    listen: `127.0.0.1:${webPort}`,
    database: 'mail.db',
    max: 0,
    'disable-version-check': true,
    'smtp-disable-rdns': true,
  });
  const server = await startServer(
    () => startProcess('mailpit', args, { home }),
    async () => (await answersOk(`${webUrl}/readyz`)) && accepts(smtpPort),
  );

  async function get(path: string): Promise<any> {
    const response = await fetch(`${webUrl}/api/v1/${path}`);
    if (!response.ok) throw new Error(`Mailpit answered ${response.status} for ${path}`);
    return response.json();
  }

  async function read(id: string): Promise<Mail> {
    const { From, To, Subject, Text, HTML } = await get(`message/${id}`);
    const to = To.map((person: { Address: string }) => person.Address);
    return { id, from: From.Address, to, subject: Subject, text: Text, html: HTML };
  }

  return {
    ...server,
    smtpPort,
    smtpUrl: `smtp://127.0.0.1:${smtpPort}`,
    webUrl,
    async messages() {
      const newestFirst: { ID: string }[] = (await get('messages?limit=10000')).messages;
      return Promise.all(newestFirst.toReversed().map(({ ID }) => read(ID)));
    },
    async close() {
      await server.stop();
      removeScratch(home);
    },
  };
}
