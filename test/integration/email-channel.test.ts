import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { afterEach, beforeEach, expect, onTestFinished, test } from 'vitest';
import { startMailpit, type Mailpit } from '../../scripts/rig/mailpit.ts';
import { emailChannel } from '../../src/channels/email/channel.ts';
import { checkSmtp } from '../../src/channels/email/smtp.ts';
import { digestMessage, issueMessage, NOW, RECOVERED, sampleIssue, section } from '../support/channel-samples.ts';

let mailpit: Mailpit;
beforeEach(async () => {
  mailpit = await startMailpit();
});
afterEach(() => mailpit.close());

const open = (url = mailpit.smtpUrl, to = ['a@example.com']) =>
  emailChannel({ url, from: 'Driftbell <driftbell@example.com>', to, argocdUrl: 'https://argocd.example.com' });

async function headersOfEach(): Promise<any[]> {
  const mails = await mailpit.messages();
  return Promise.all(
    mails.map(async ({ id }) => (await fetch(`${mailpit.webUrl}/api/v1/message/${id}/headers`)).json()),
  );
}

/** Stands before Mailpit. `answer` may give its own reply to a command, or `drop` to cut the line once Mailpit has the mail. */
async function relay(answer: (command: string) => string | undefined) {
  const server = createServer((client) => {
    const upstream = connect(mailpit.smtpPort, '127.0.0.1');
    let dropping = false;
    upstream.on('data', (reply) => {
      if (dropping && reply.includes('queued')) client.destroy();
      // Without pipelining each command comes alone.
      else client.write(reply.toString().replace(/250-PIPELINING\r\n/, ''));
    });
    client.on('data', (command) => {
      const reply = answer(command.toString());
      if (reply === 'drop') dropping = true;
      if (reply && !dropping) client.write(`${reply}\r\n`);
      else upstream.write(command);
    });
    client.on('close', () => upstream.destroy()).on('error', () => {});
    upstream.on('error', () => client.destroy());
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return `smtp://127.0.0.1:${(server.address() as any).port}`;
}

test('an alert, its follow-up and its end form one thread, and an acknowledgement sends nothing', async () => {
  const channel = open();
  const ref = await channel.post(issueMessage());
  await channel.update(ref, issueMessage({ ack: { by: 'ops', via: 'cli', at: NOW } }, 'ack'));
  await channel.followUp(ref, issueMessage({ severity: 'critical' }, 'worse'), 'Now critical');
  await channel.update(ref, issueMessage(RECOVERED));

  const mails = await mailpit.messages();
  const subject = '[Driftbell] Warning: shop has been out of sync for 26h, and auto-sync is off';
  expect(mails.map((mail) => mail.subject)).toEqual([
    subject,
    `Re: ${subject}`,
    '[Driftbell] Resolved: shop had been out of sync for 26h',
  ]);
  for (const body of [mails[0].text, mails[0].html]) {
    expect(body).toMatch(/2026-03-02 09:00 UTC[^]*Review the diff[^]*argocd.example.com\/applications\/argocd\/shop/);
  }
  expect(mails[1].text).toContain('Now critical');

  const headers = await headersOfEach();
  const reply = { 'In-Reply-To': [ref.messageId], References: [ref.messageId] };
  expect(headers).toMatchObject([
    { 'Message-Id': [ref.messageId], 'Auto-Submitted': ['auto-generated'] },
    reply,
    reply,
  ]);
  expect(new Set(headers.map((each) => each['Message-Id'][0])).size).toBe(3);
});

test('a digest of thousands stays under the size that Gmail clips, and keeps its totals', async () => {
  const many = section(Array(500).fill(sampleIssue()), 5000);
  await open().post(digestMessage({ opened: many, stillOpen: many, resolved: many }));
  const [{ id, subject, text, html }] = await mailpit.messages();
  const raw = await (await fetch(`${mailpit.webUrl}/api/v1/message/${id}/raw`)).arrayBuffer();
  expect(raw.byteLength).toBeLessThan(80_000);
  expect(subject).toContain('10000 open (5000 new)');
  for (const body of [text, html]) expect(body).toMatch(/shop has been[^]*and 49\d\d more/);
});

test('a connection cut after the mail was taken is ambiguous, and the retry has the same Message-ID', async () => {
  const cut = open(await relay((command) => (command.startsWith('DATA') ? 'drop' : undefined)));
  await expect(cut.post(issueMessage())).rejects.toMatchObject({ failure: { kind: 'ambiguous' } });
  const { messageId } = await open().post(issueMessage());
  expect(await headersOfEach()).toMatchObject([{ 'Message-Id': [messageId] }, { 'Message-Id': [messageId] }]);
});

test.each([
  ['451 4.3.0 try later', 'transient'],
  ['550 5.1.1 no such user', 'permanent'],
])('"%s" is %s', async (reply, kind) => {
  const url = await relay((command) => (command.startsWith('RCPT') ? reply : undefined));
  await expect(open(url).post(issueMessage())).rejects.toMatchObject({
    failure: { kind },
    message: expect.stringContaining(reply),
  });
});

test('a relay that refuses a greeting with no domain takes the mail, and passes the check', async () => {
  const greetings: string[] = [];
  const url = await relay((command) => {
    if (!/^(EH|HE)LO/.test(command)) return undefined;
    greetings.push(command.trim());
    return /^\w+ [a-z][\w.-]*\.[a-z]+\s*$/.test(command) ? undefined : '421 4.7.0 Try again later, closing connection';
  });
  await open(url).post(issueMessage());
  await checkSmtp(url, 'ops@example.org');
  await checkSmtp(url, 'Ops <ops@bücher.example>');
  await open(`${url}?name=relay-client.example.net`).post(issueMessage());
  expect(greetings).toEqual([
    'EHLO example.com',
    'EHLO example.org',
    'EHLO xn--bcher-kva.example',
    'EHLO relay-client.example.net',
  ]);
  expect(await mailpit.messages()).toHaveLength(2);
});

test('a refusal of the content is about that one mail, and a refusal of the sender is not', async () => {
  const refusing = async (start: RegExp) =>
    open(await relay((command) => (start.test(command) ? '554 5.7.1 refused' : undefined)))
      .post(issueMessage())
      .catch(({ failure }) => failure);
  expect(await refusing(/\r\n\.\r\n$|^\.\r\n$/)).toEqual({ kind: 'permanent', isAboutMessage: true });
  expect(await refusing(/^MAIL FROM/)).toEqual({ kind: 'permanent' });
});

test('a server that is down is transient', async () => {
  await mailpit.stop();
  await expect(open().post(issueMessage())).rejects.toMatchObject({ failure: { kind: 'transient' } });
});

test('when one recipient is deferred and one unknown, only the deferred one is tried again', async () => {
  const replies = new Map([
    ['RCPT TO:<later@example.com>', '450 greylisted'],
    ['RCPT TO:<gone@example.com>', '550 no such user'],
  ]);
  const asked: string[] = [];
  const url = await relay((command) => {
    if (command.startsWith('RCPT')) asked.push(command.trim());
    return replies.get(command.trim());
  });
  const channel = open(url, ['a@example.com', 'later@example.com', 'gone@example.com']);
  await expect(channel.post(issueMessage())).rejects.toMatchObject({ failure: { kind: 'transient' } });
  replies.delete('RCPT TO:<later@example.com>');
  expect(await channel.post(issueMessage())).toMatchObject({ refused: 'gone@example.com' });
  expect(asked.slice(3)).toEqual(['RCPT TO:<later@example.com>']);
  expect(await mailpit.messages()).toHaveLength(2);
});
