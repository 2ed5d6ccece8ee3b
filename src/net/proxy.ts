import { BlockList, isIP } from 'node:net';
import { unescape } from 'node:querystring';

export type Proxy = {
  scheme: 'http' | 'https' | 'socks5';
  host: string;
  port: number;
  login?: { user: string; password: string };
};

/** The request did not get past the proxy. `code` starts with `PROXY_`, and neither it nor the message is secret. */
export class ProxyError extends Error {
  readonly code: string;

  constructor(code: string, message: string) {
    super(message);
    this.code = `PROXY_${code}`;
  }
}

const SCHEMES: Record<string, Proxy['scheme']> = {
  'http:': 'http',
  'https:': 'https',
  'socks:': 'socks5',
  'socks5:': 'socks5',
  'socks5h:': 'socks5',
};
const DEFAULT_PORTS = { http: 80, https: 443, socks5: 1080 };

/** A URL's host as sockets take it: an IPv6 address has no brackets. */
export function hostOf({ hostname }: URL): string {
  return hostname.startsWith('[') ? hostname.slice(1, -1) : hostname;
}

export function portOf({ port, protocol }: URL): number {
  return Number(port) || (protocol === 'https:' ? 443 : 80);
}

/** Takes a URL or `host:port`. The error names the `setting` and never its value, which may hold a password. */
export function parseProxy(value: string, setting: string): Proxy {
  const written = value.includes('://') ? value.trim() : `http://${value.trim()}`;
  const url = URL.canParse(written) ? new URL(written) : undefined;
  const scheme = url && SCHEMES[url.protocol];
  // An unescaped "/", "?" or "#" in a password ends the host early, and the login would be taken for the proxy's name.
  if (!url?.hostname || !scheme || `${url.pathname}${url.search}${url.hash}`.includes('@')) {
    throw new ProxyError(
      'URL_INVALID',
      `${setting} is not an http://, https:// or socks5:// URL, with any password percent-encoded`,
    );
  }
  const login = url.username ? { user: unescape(url.username), password: unescape(url.password) } : undefined;
  return { scheme, host: hostOf(url), port: Number(url.port) || DEFAULT_PORTS[scheme], login };
}

/** `range` is an address, or a CIDR. */
function isWithin(host: string, range: string): boolean {
  const [address = '', prefix] = range.split('/');
  const family = isIP(address);
  if (family === 0 || family !== isIP(host) || !/^\d+$/.test(prefix ?? '0')) return false;
  const [type, bits] = family === 4 ? (['ipv4', 32] as const) : (['ipv6', 128] as const);
  if (Number(prefix) > bits) return false;
  const list = new BlockList();
  list.addSubnet(address, Number(prefix ?? bits), type);
  return list.check(host, type);
}

/** One entry of NO_PROXY, as Go reads it: `example.com` includes its subdomains, and `.example.com` is only those. */
function isExemptedBy(entry: string, host: string, port: number): boolean {
  if (entry === '*') return true;
  const [, name = entry, onlyPort] = /^\[(.+)\](?::(\d+))?$/.exec(entry) ?? /^([^:]+):(\d+)$/.exec(entry) ?? [];
  if (onlyPort !== undefined && Number(onlyPort) !== port) return false;
  if (isIP(host)) return isWithin(host, name);
  const domain = name.replace(/^\*\./, '.');
  return domain.startsWith('.') ? host.endsWith(domain) : host === domain || host.endsWith(`.${domain}`);
}

function isLoopback(host: string): boolean {
  return host === 'localhost' || isWithin(host, '127.0.0.0/8') || isWithin(host, '::1');
}

/** The proxy that kubectl would take for this URL, if any. Throws if that variable cannot be read. */
export function proxyFor(url: URL, env: NodeJS.ProcessEnv = process.env): Proxy | undefined {
  const upper = url.protocol === 'https:' ? 'HTTPS_PROXY' : 'HTTP_PROXY';
  const variable = env[upper] ? upper : upper.toLowerCase();
  const value = env[variable]?.trim();
  const host = hostOf(url);
  if (!value || isLoopback(host)) return undefined;
  const exempt = (env.NO_PROXY || env.no_proxy || '').toLowerCase().match(/[^\s,]+/g) ?? [];
  return exempt.some((entry) => isExemptedBy(entry, host, portOf(url))) ? undefined : parseProxy(value, variable);
}
