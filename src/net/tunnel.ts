import { once } from 'node:events';
import http from 'node:http';
import { connect, isIP, isIPv6, type Socket } from 'node:net';
import { connect as connectTls } from 'node:tls';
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

/** For a request to an HTTP proxy itself. */
export function loginHeaders({ login }: Proxy): Record<string, string> {
  if (!login) return {};
  return { 'proxy-authorization': `Basic ${Buffer.from(`${login.user}:${login.password}`).toString('base64')}` };
}

async function httpTunnel(proxy: Proxy, socket: Socket, host: string, port: number): Promise<void> {
  const path = authority(host, port);
  const headers = { host: path, connection: 'keep-alive', ...loginHeaders(proxy) };
  const request = http.request({ method: 'CONNECT', path, headers, createConnection: () => socket }).end();
  const [{ statusCode = 0 }] = (await once(request, 'connect')) as [http.IncomingMessage];
  if (statusCode < 200 || statusCode >= 300) throw refusal(proxy, statusCode);
}

async function socksTunnel(proxy: Proxy, socket: Socket, host: string, port: number): Promise<void> {
  const { SocksClient } = await import('socks');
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
  } catch (error) {
    // Only the message is kept, as the library's error carries the password.
    throw failure(proxy, 'SOCKS_FAILED', `made no connection: ${(error as Error).message}`);
  }
}

/** A connection to the proxy, once `prepare` has had its turn on it. Every failure until then names the proxy. */
export async function connectToProxy(proxy: Proxy, prepare?: (socket: Socket) => Promise<void>): Promise<Socket> {
  const { scheme, host, port } = proxy;
  const socket =
    scheme === 'https' ? connectTls({ host, port, servername: isIP(host) ? '' : host }) : connect(port, host);
  let timer: NodeJS.Timeout | undefined;
  const broken = new Promise<never>((_, reject) => {
    socket.once('error', reject);
    const late = (): void => reject(failure(proxy, 'TIMEOUT', `made no connection in ${TUNNEL_TIMEOUT_MS / 1000}s`));
    timer = setTimeout(late, TUNNEL_TIMEOUT_MS);
  });
  try {
    const prepared = once(socket, scheme === 'https' ? 'secureConnect' : 'connect').then(() => prepare?.(socket));
    await Promise.race([prepared, broken]);
    return socket;
  } catch (error) {
    socket.destroy();
    if (error instanceof ProxyError) throw error;
    const { code = 'FAILED' } = error as NodeJS.ErrnoException;
    throw failure(proxy, code, `cannot be reached (${code})`);
  } finally {
    clearTimeout(timer);
  }
}

/** A connection to `host` through the proxy, which is given the name: it may resolve nowhere else. */
export function openTunnel(proxy: Proxy, host: string, port: number): Promise<Socket> {
  const tunnel = proxy.scheme === 'socks5' ? socksTunnel : httpTunnel;
  return connectToProxy(proxy, (socket) => tunnel(proxy, socket, host, port));
}
