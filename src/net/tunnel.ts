import { once } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import { connect, isIP, isIPv6, type Socket } from 'node:net';
import { ProxyError, type Proxy } from './proxy.ts';

/** Under the ten seconds that a channel waits, so that a silent proxy is known to have passed nothing on. */
export const TUNNEL_TIMEOUT_MS = 8000;

function authority(host: string, port: number): string {
  return `${isIPv6(host) ? `[${host}]` : host}:${port}`;
}

function failure({ host, port }: Proxy, code: string, what: string): ProxyError {
  return new ProxyError(code, `the proxy ${authority(host, port)} ${what}`);
}

export function refusal(proxy: Proxy, status: number): ProxyError {
  const cure = status === 407 ? '; check the user and password in its URL' : '';
  return failure(proxy, `HTTP_${status}`, `answered ${status} ${http.STATUS_CODES[status] ?? ''}`.trim() + cure);
}

/** A request to an HTTP proxy itself. */
export function askProxy({ scheme, host, port, login }: Proxy, options: https.RequestOptions): http.ClientRequest {
  const basic = login && Buffer.from(`${login.user}:${login.password}`).toString('base64');
  const headers = Object.assign({}, options.headers, basic && { 'proxy-authorization': `Basic ${basic}` });
  // Node would otherwise check the proxy's certificate against the Host header, which names the server behind it.
  const servername = isIP(host) ? '' : host;
  return (scheme === 'https' ? https : http).request({ ...options, host, port, servername, headers });
}

async function httpTunnel(proxy: Proxy, host: string, port: number, signal: AbortSignal): Promise<Socket> {
  const path = authority(host, port);
  const headers = { host: path, connection: 'keep-alive' };
  const request = askProxy(proxy, { method: 'CONNECT', path, headers, agent: false, signal }).end();
  const [{ statusCode = 0 }, socket] = (await once(request, 'connect')) as [http.IncomingMessage, Socket];
  if (statusCode >= 200 && statusCode < 300) return socket;
  socket.destroy();
  throw refusal(proxy, statusCode);
}

async function socksTunnel(proxy: Proxy, host: string, port: number, signal: AbortSignal): Promise<Socket> {
  const { SocksClient } = await import('socks');
  const socket = connect({ host: proxy.host, port: proxy.port, signal });
  await once(socket, 'connect');
  try {
    await SocksClient.createConnection({
      command: 'connect',
      existing_socket: socket,
      proxy: {
        type: 5,
        host: proxy.host,
        port: proxy.port,
        userId: proxy.login?.user,
        password: proxy.login?.password,
      },
      destination: { host, port },
    });
    return socket;
  } catch (error) {
    socket.destroy();
    // Only the message is kept, as the library's error carries the password.
    throw failure(proxy, 'SOCKS_FAILED', `made no connection: ${(error as Error).message}`);
  }
}

/** A connection to `host` through the proxy, which is given the name: it may resolve nowhere else. */
export async function openTunnel(proxy: Proxy, host: string, port: number): Promise<Socket> {
  const late = new AbortController();
  const timer = setTimeout(() => late.abort(), TUNNEL_TIMEOUT_MS);
  try {
    return await (proxy.scheme === 'socks5' ? socksTunnel : httpTunnel)(proxy, host, port, late.signal);
  } catch (error) {
    if (late.signal.aborted) throw failure(proxy, 'TIMEOUT', `made no connection in ${TUNNEL_TIMEOUT_MS / 1000}s`);
    if (error instanceof ProxyError) throw error;
    const { code = 'FAILED' } = error as NodeJS.ErrnoException;
    throw failure(proxy, code, `cannot be reached (${code})`);
  } finally {
    clearTimeout(timer);
  }
}
