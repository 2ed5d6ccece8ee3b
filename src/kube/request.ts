import type http from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { readText } from '../net/body.ts';
import { startRequest } from '../net/request.ts';
import type { ApiServer, RequestOptions } from './connect.ts';
import { noteServerTime } from './server-clock.ts';
import { unlessAborted, watchdog } from './timeout.ts';

/** The API server gives up on a request after 60 s, and then says so itself. */
const DEFAULT_TIMEOUT_MS = 65_000;
const CONNECT_TIMEOUT_MS = 5000;
export const MAX_BODY_MIB = 256;
/** As in client-go. */
export const MOST_RETRIES = 10;

type ApiRequest = {
  method?: string;
  path: string;
  query?: Record<string, string | number | boolean | undefined>;
  headers?: Record<string, string>;
  /** A string is sent as it is, and anything else as JSON. */
  body?: unknown;
  signal?: AbortSignal;
  /** For each attempt, from credentials to the last byte. No retry starts later than this after the first. */
  timeoutMs?: number;
  /** Reads the body of a 200, in place of parsing it whole. */
  read?: (response: http.IncomingMessage) => Promise<unknown>;
};

/** `body` is the text itself when that is not JSON, as with a proxy's error page. */
export type ApiResponse = { status: number; body: unknown; warnings: string[]; retryAfterMs?: number };

type DryRun = Pick<ApiRequest, 'path' | 'query' | 'signal' | 'timeoutMs'> & {
  type: 'merge' | 'apply';
  body: object;
};

export class TooLarge extends Error {
  constructor() {
    super(`the answer is larger than ${MAX_BODY_MIB} MiB`);
  }
}

function send(
  api: ApiServer,
  { method = 'GET', path, query = {}, headers, body }: ApiRequest,
  { proxy, renew: _renew, ...options }: RequestOptions,
  signal: AbortSignal,
): Promise<http.IncomingMessage> {
  const url = new URL(api.server + path);
  for (const [key, value] of Object.entries(query)) if (value !== undefined) url.searchParams.set(key, String(value));
  const isTls = url.protocol === 'https:';
  const defaults = {
    accept: 'application/json',
    'user-agent': 'driftbell',
    ...(body !== undefined && { 'content-type': 'application/json' }),
  };

  return new Promise((resolve, reject) => {
    const request = startRequest(
      url,
      { ...options, method, signal, headers: Object.assign(defaults, options.headers, headers) },
      proxy,
    );
    request.on('response', (response) => noteServerTime(api, response));
    request.on('response', resolve).on('error', reject);
    request.once('socket', (socket) => {
      // A tunnel is connected already, but has yet to agree on TLS.
      if (isTls ? request.reusedSocket : !socket.connecting) return;
      const giveUp = (): void => void request.destroy(new Error(`no connection after ${CONNECT_TIMEOUT_MS / 1000}s`));
      const timer = setTimeout(giveUp, CONNECT_TIMEOUT_MS);
      // A listener left on the socket would keep this request for as long as the connection lasts.
      const stopTimer = (): void => {
        clearTimeout(timer);
        socket.off('close', stopTimer);
      };
      socket.once(isTls ? 'secureConnect' : 'connect', stopTimer).once('close', stopTimer);
    });
    request.end(body === undefined || typeof body === 'string' ? body : JSON.stringify(body));
  });
}

/** Resolves when the headers are in. `signal` also ends the body. A 401 is tried once more if that brings new credentials. */
export async function openRequest(
  api: ApiServer,
  request: ApiRequest,
  signal: AbortSignal,
): Promise<http.IncomingMessage> {
  signal.throwIfAborted();
  const options = await unlessAborted(api.requestOptions(), signal);
  const response = await unlessAborted(send(api, request, options, signal), signal);
  if (response.statusCode !== 401 || !options.renew) return response;
  const isRenewed = await unlessAborted(options.renew(), signal).catch((error: unknown) => {
    response.destroy();
    throw error;
  });
  if (!isRenewed) return response;
  response.destroy();
  return unlessAborted(
    api.requestOptions().then((renewed) => send(api, request, renewed, signal)),
    signal,
  );
}

/** How long the server asks us to wait before we try again. As in client-go, only a 429 or a 5xx can ask. */
export function retryAfterOf({ statusCode = 0, headers }: http.IncomingMessage): number | undefined {
  const seconds = headers['retry-after'] ?? '';
  return (statusCode === 429 || statusCode >= 500) && /^\d+$/.test(seconds) ? Number(seconds) * 1000 : undefined;
}

export async function readBody(response: http.IncomingMessage): Promise<unknown> {
  const text = await readText(response, MAX_BODY_MIB * 2 ** 20);
  if (text === undefined) throw new TooLarge();
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

/** Each is `299 - "text"`, and Node joins repeats with commas. Headers arrive as Latin-1, but hold UTF-8. */
function warningsOf(response: http.IncomingMessage): string[] {
  const header = Buffer.from(response.headers.warning ?? '', 'latin1').toString();
  return [...header.matchAll(/\d{3} \S+ "((?:[^"\\]|\\.)*)"/g)].map(([, text = '']) => text.replace(/\\(.)/g, '$1'));
}

async function attempt(api: ApiServer, request: ApiRequest): Promise<ApiResponse> {
  const deadline = watchdog(request.timeoutMs ?? DEFAULT_TIMEOUT_MS, request.signal);
  deadline.start();
  try {
    const response = await openRequest(api, request, deadline.signal);
    const read = (response.statusCode === 200 && request.read) || readBody;
    return {
      status: response.statusCode ?? 0,
      body: await read(response),
      warnings: warningsOf(response),
      retryAfterMs: retryAfterOf(response),
    };
  } catch (error) {
    throw deadline.signal.aborted ? deadline.signal.reason : error;
  } finally {
    deadline.release();
  }
}

/** Any status is an answer, and only a failure to get one throws. It tries again when the server says when to. */
export async function requestJson(api: ApiServer, request: ApiRequest): Promise<ApiResponse> {
  const lastStart = performance.now() + (request.timeoutMs ?? DEFAULT_TIMEOUT_MS);
  for (let retries = 0; ; retries++) {
    const response = await attempt(api, request);
    const { retryAfterMs } = response;
    if (retryAfterMs === undefined || retries === MOST_RETRIES || performance.now() + retryAfterMs > lastStart)
      return response;
    await sleep(retryAfterMs, undefined, { signal: request.signal });
  }
}

/** The only write verb that Driftbell sends. Admission runs and its warnings come back, but nothing is stored. */
export function dryRunPatch(api: ApiServer, { type, query, ...request }: DryRun): Promise<ApiResponse> {
  return requestJson(api, {
    ...request,
    method: 'PATCH',
    query: { ...query, dryRun: 'All' },
    headers: { 'content-type': type === 'merge' ? 'application/merge-patch+json' : 'application/apply-patch+yaml' },
  });
}
