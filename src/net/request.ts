import http from 'node:http';
import https from 'node:https';
import type { Duplex } from 'node:stream';
import type { Proxy } from './proxy.ts';
import { connectToProxy, loginHeaders, openTunnel, refusal } from './tunnel.ts';

/** When busy sockets stop answering, idle ones in the pool do too, so none is kept for long. */
export const POOL = { keepAlive: true, timeout: 4000 };

const agents = new Map<string, http.Agent>();

/** Plain HTTP is handed over whole, as many proxies allow tunnels only to port 443. */
function isForwarded(proxy: Proxy, isTls: boolean): boolean {
  return !isTls && proxy.scheme !== 'socks5';
}

/** An agent keeps connections apart by their TLS settings, so one serves every client of a proxy. */
function agentFor(proxy: Proxy, isTls: boolean): http.Agent {
  const key = JSON.stringify([proxy, isTls]);
  const known = agents.get(key);
  if (known) return known;
  const agent = new (isTls ? https : http).Agent(POOL);
  const startTls = agent.createConnection.bind(agent);
  agent.createConnection = (target, done) => {
    (isForwarded(proxy, isTls) ? connectToProxy(proxy) : openTunnel(proxy, target.host ?? '', Number(target.port)))
      .then((socket) => (isTls ? startTls(Object.assign({ socket }, target)) : socket))
      .then(
        (socket) => done?.(null, socket as Duplex),
        (error: Error) => (done as (error: Error) => void)(error),
      );
    return undefined;
  };
  agents.set(key, agent);
  return agent;
}

/** Starts a request, directly or through the proxy. The caller listens for `response` and `error`, and ends it. */
export function startRequest(url: URL, options: https.RequestOptions, proxy: Proxy | undefined): http.ClientRequest {
  const isTls = url.protocol === 'https:';
  const { request } = isTls ? https : http;
  if (!proxy) return request(url, options);
  const agent = agentFor(proxy, isTls);
  if (!isForwarded(proxy, isTls)) return request(url, { ...options, agent });

  const forwarded = request(url, {
    ...options,
    agent,
    path: `${url.origin}${url.pathname}${url.search}`,
    headers: Object.assign(loginHeaders(proxy), options.headers),
  });
  return forwarded.once('response', ({ statusCode }) => {
    if (statusCode !== 407) return;
    forwarded.emit('error', refusal(proxy, statusCode));
    forwarded.destroy();
  });
}
