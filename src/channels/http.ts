import type { IncomingMessage } from 'node:http';
import { proxyFor } from '../net/proxy.ts';
import { startRequest } from '../net/request.ts';

type HttpRequest = {
  method?: string;
  headers?: Record<string, string>;
  body?: string;
  signal?: AbortSignal;
  /** False connects directly, whatever HTTPS_PROXY and HTTP_PROXY say. */
  proxy?: boolean;
};

export const TIMEOUT_MS = 10_000;

/** Failures to resolve, connect, pass the proxy or agree on TLS, all of which come before the request is sent. */
const NEVER_SENT =
  /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|EHOSTUNREACH|ENETUNREACH|EADDRNOTAVAIL)$|^PROXY_|CERT|UNABLE_TO_VERIFY/;

/**
 * Every channel's requests go through here. It makes one attempt, follows no redirect, and resolves once the headers
 * are in. The caller reads or discards the body, within the same time limit.
 */
export function httpRequest(
  url: string,
  { method = 'GET', headers, body, signal, proxy = true }: HttpRequest = {},
): Promise<IncomingMessage> {
  const options = {
    method,
    headers: { 'user-agent': 'Driftbell', ...headers },
    signal: signal ?? AbortSignal.timeout(TIMEOUT_MS),
  };
  return new Promise((resolve, reject) => {
    const target = new URL(url);
    const request = startRequest(target, options, proxy ? proxyFor(target) : undefined);
    request.on('response', resolve).on('error', reject).end(body);
  });
}

/** For an error of `httpRequest`. Any other request may have arrived. */
export function wasNeverSent({ code = '', syscall }: NodeJS.ErrnoException): boolean {
  return syscall === 'connect' || syscall === 'getaddrinfo' || NEVER_SENT.test(code);
}
