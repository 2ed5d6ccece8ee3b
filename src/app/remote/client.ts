import { STATUS_CODES, type IncomingHttpHeaders } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { httpRequest, wasNeverSent } from '../../channels/http.ts';
import { fields, parsedJson, text, type Fields } from '../../lib/fields.ts';
import { redactor } from '../../lib/redact.ts';
import { shortLine } from '../../lib/text.ts';
import { UserError } from '../../lib/user-error.ts';
import { readText } from '../../net/body.ts';

export type Query = Record<string, string | number | boolean | readonly string[] | undefined>;

/** `has` is a field of the answer, by which it is told from another service's. `path` follows /api/v1. */
type ApiRequest = { method?: string; path: string; query?: Query; body?: object; has: string; waitMs?: number };

export type Client = <Answer>(request: ApiRequest) => Promise<Answer>;

type Reply = { status: number; headers: IncomingHttpHeaders; json: Fields };

/** The first question makes the service read the whole store. */
const WAIT_MS = 20_000;
const MOST_BYTES = 64 * 1024 * 1024;
const RATE_LIMIT = { retries: 5, longestWaitMs: 60_000 };

function urlOf(server: string, { path, query = {} }: ApiRequest): string {
  const pairs = Object.entries(query).flatMap(([name, values = []]) =>
    [values].flat().map((value): [string, string] => [name, String(value)]),
  );
  return `${server}/api/v1${path}${pairs.length > 0 ? `?${new URLSearchParams(pairs).toString()}` : ''}`;
}

async function exchange(server: string, token: string, request: ApiRequest, signal: AbortSignal): Promise<Reply> {
  const { method, body } = request;
  const answer = await httpRequest(urlOf(server, request), {
    method,
    headers: {
      authorization: `Bearer ${token}`,
      accept: 'application/json',
      ...(body && { 'content-type': 'application/json' }),
    },
    body: body && JSON.stringify(body),
    // A proxy could read the token of a request that is not encrypted.
    proxy: server.startsWith('https:'),
    signal,
  });
  const content = await readText(answer, MOST_BYTES);
  if (content === undefined) throw new Error(`its answer is over ${MOST_BYTES / 1024 / 1024} MB`);
  const { statusCode: status = 0, headers } = answer;
  return { status, headers, json: fields(parsedJson(content)) };
}

function whyUnreached(server: string, { code = '', message }: NodeJS.ErrnoException): string {
  if (/CERT|SELF_SIGNED|UNABLE_TO_VERIFY/.test(code))
    return `Cannot trust ${server}: ${code}. Use a host that its certificate names, and put a private CA in NODE_EXTRA_CA_CERTS.`;
  if (code === 'EPROTO' || code.startsWith('ERR_SSL'))
    return `${server} does not speak TLS. Check --server: Driftbell itself listens on http://.`;
  const why = code === '' || code.startsWith('PROXY_') ? message : code;
  return `Cannot reach ${server}: ${why}. Check --server, and that Driftbell is running.`;
}

function whyRefused(server: string, { status, headers, json }: Reply): string {
  const said = `${server} answered ${status} ${STATUS_CODES[status] ?? ''}`.trim();
  if (status >= 300 && status < 400) {
    const origin = URL.parse(headers.location ?? '', server)?.origin ?? server;
    return `${said}, to a page on ${origin}. The token is not sent on, so give --server an address that needs no redirect.`;
  }
  const error = text(json.error);
  if (error && status === 401) return `${server} refused the token. Set DRIFTBELL_TOKEN to one of its web.tokens.`;
  if (error && status === 404 && json.code !== 'not-found')
    return `${server} has no such route. Check --server, and its version.`;
  if (error) return status === 400 || status === 404 ? error : `${said}: ${error}`;
  const what = headers['content-type']?.includes('html') ? 'a web page' : "something other than Driftbell's API";
  return `${said}, with ${what}. Check --server, and any proxy or sign-in page in front of Driftbell.`;
}

/** It follows no redirect, so the token goes to `server` alone. */
export function createClient(server: string, token: string): Client {
  const refusal = (message: string): UserError => new UserError(shortLine(redactor([token])(message), 2000));

  function send(request: ApiRequest): Promise<Reply> {
    const { method = 'GET', waitMs = WAIT_MS } = request;
    const signal = AbortSignal.timeout(waitMs);
    return exchange(server, token, request, signal).catch((error: NodeJS.ErrnoException) => {
      const why = signal.aborted ? `${server} did not answer within ${waitMs / 1000}s.` : whyUnreached(server, error);
      throw refusal(method === 'GET' || wasNeverSent(error) ? why : `${why} The change may have been made.`);
    });
  }

  return async <Answer>(request: ApiRequest): Promise<Answer> => {
    for (let retries = 0; ; retries++) {
      const reply = await send(request);
      if (reply.status < 300 && request.has in reply.json) return reply.json as Answer;
      // A long history has more pages than the rate limit lets through at once.
      const waitMs = reply.status === 429 ? Number(reply.headers['retry-after']) * 1000 : Number.NaN;
      if (waitMs <= RATE_LIMIT.longestWaitMs && retries < RATE_LIMIT.retries) await sleep(waitMs);
      else throw refusal(whyRefused(server, reply));
    }
  };
}
