import { domainToASCII } from 'node:url';
import { createTransport } from 'nodemailer';
import { shortLine } from '../../lib/text.ts';
import { failed, ok, type Check } from '../../model/check.ts';
import { DeliveryError, type SendFailure } from '../channel.ts';
import { TIMEOUT_MS } from '../http.ts';
import type { Mail } from './html.ts';

type Outgoing = Mail & { messageId: string; inReplyTo?: string };

type SmtpError = Error & { code?: string; responseCode?: number; syscall?: string; recipient?: string };

const MOST_REMEMBERED = 1000;

/** Also our name in the greeting: a pod's host name has no dot, and strict relays refuse the `[127.0.0.1]` used then. */
export function domainOf(from: string): string {
  const domain = /@([^@>\s]+)>?\s*$/.exec(from)?.[1] ?? '';
  return /^[\w.-]+$/.test(domain) ? domain : domainToASCII(domain) || 'driftbell.invalid';
}

/** A `name` in the URL's query wins, for a relay that wants another. */
function greetingAs(url: string, from: string): string {
  const named = new URL(url);
  if (!named.searchParams.has('name')) named.searchParams.set('name', domainOf(from));
  return named.href;
}

/** `send` makes one attempt, and gives the addresses that were refused for good while others took the mail. */
export function smtpSender(
  url: string,
  from: string,
  to: string[],
): { send(mail: Outgoing): Promise<string[]>; close(): void } {
  // No pool: a pooled transport resends on its own. A slow server may take 30 s over any one step.
  const transport = createTransport({
    url: greetingAs(url, from),
    connectionTimeout: 20_000,
    greetingTimeout: 60_000,
    socketTimeout: 90_000,
    disableFileAccess: true,
    disableUrlAccess: true,
  });
  /**
   * By Message-ID, the recipients still waiting for a mail that others have. If this is lost, the others get it twice.
   */
  const remaining = new Map<string, { to: string[]; refused: string[] }>();

  async function send(mail: Outgoing): Promise<string[]> {
    const rest = remaining.get(mail.messageId);
    let refusals: SmtpError[];
    try {
      const sent = await transport.sendMail({
        ...mail,
        from,
        to,
        envelope: rest && { from, to: rest.to },
        references: mail.inReplyTo,
        textEncoding: 'base64',
        headers: { 'Auto-Submitted': 'auto-generated', 'X-Auto-Response-Suppress': 'All' },
      });
      refusals = sent.rejectedErrors ?? [];
    } catch (error) {
      const failed = smtpFailure(error as SmtpError);
      if (!rest || failed.failure.kind !== 'permanent') throw failed;
      remaining.delete(mail.messageId);
      return [...rest.refused, ...rest.to];
    }
    remaining.delete(mail.messageId);
    const deferred = refusals.filter((refusal) => kindOf(refusal) === 'transient');
    const refused = [
      ...(rest?.refused ?? []),
      ...addressesOf(refusals.filter((refusal) => !deferred.includes(refusal))),
    ];
    if (!deferred[0]) return refused;
    remaining.set(mail.messageId, { to: addressesOf(deferred), refused });
    if (remaining.size > MOST_REMEMBERED) remaining.delete(remaining.keys().next().value ?? '');
    throw smtpFailure(deferred[0]);
  }

  return { send, close: () => transport.close() };
}

function addressesOf(refusals: SmtpError[]): string[] {
  return refusals.flatMap(({ recipient }) => recipient ?? []);
}

function smtpFailure(error: SmtpError): DeliveryError {
  const kind = kindOf(error);
  const isContentRefused = kind === 'permanent' && error.code === 'EMESSAGE';
  const failure: SendFailure = isContentRefused ? { kind, isAboutMessage: true } : { kind };
  return new DeliveryError(`SMTP: ${shortLine(error.message, 300)}`, failure);
}

function kindOf({ responseCode, code, syscall }: SmtpError): Exclude<SendFailure['kind'], 'throttled'> {
  if (responseCode) return responseCode >= 500 ? 'permanent' : 'transient';
  if (code === 'EENVELOPE' || code === 'EAUTH' || code === 'EMESSAGE') return 'permanent';
  if (code === 'EDNS' || code === 'ETLS' || syscall === 'connect') return 'transient';
  // The connection broke, perhaps after the server had taken the mail.
  return 'ambiguous';
}

export async function checkSmtp(url: string, from: string): Promise<Check> {
  const { host } = new URL(url);
  const timeouts = { connectionTimeout: TIMEOUT_MS, greetingTimeout: TIMEOUT_MS, socketTimeout: TIMEOUT_MS };
  try {
    await createTransport({ url: greetingAs(url, from), ...timeouts }).verify();
    return ok('SMTP', `${host} is ready to take mail`);
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    const cure =
      code === 'EAUTH'
        ? 'Check the user and password in email.url.'
        : 'Check the host and port in email.url. Port 465 needs smtps://.';
    return failed('SMTP', `${host}: ${message}`, cure);
  }
}
