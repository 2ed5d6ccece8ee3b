import { expect, test } from 'vitest';
import { parseProxy, proxyFor } from '../../../src/net/proxy.ts';

const hostFor = (url: string, env: Record<string, string>) => proxyFor(new URL(url), env)?.host;

test('each scheme has its own variable, and upper case wins', () => {
  const env = { HTTPS_PROXY: 'upper.test', https_proxy: 'lower.test', HTTP_PROXY: '', http_proxy: 'plain.test' };
  expect([hostFor('https://a.test', env), hostFor('http://a.test', env)]).toEqual(['upper.test', 'plain.test']);
  expect(hostFor('https://a.test', { HTTP_PROXY: 'plain.test', ALL_PROXY: 'all.test' })).toBeUndefined();
  expect(hostFor('https://a.test', { https_proxy: 'lower.test', no_proxy: 'a.test' })).toBeUndefined();
});

test.each([
  ['', ['localhost:6443', '127.0.0.1', '127.8.9.1', '[::1]'], ['a.test', '10.0.0.1']],
  ['corp.test', ['corp.test', 'api.corp.test'], ['notcorp.test']],
  ['.corp.test', ['api.corp.test'], ['corp.test']],
  ['*.corp.test', ['api.corp.test'], ['corp.test']],
  [' a.test , B.TEST,,', ['a.test', 'b.test'], ['c.test']],
  ['a.test:443,b.test:6443', ['a.test', 'b.test:6443'], ['a.test:6443', 'b.test']],
  ['10.0.0.0/8,192.0.2.7', ['10.200.0.1:6443', '192.0.2.7'], ['11.0.0.1', '192.0.2.8', '10.test']],
  ['fd00::/8,[2001:db8::1]:443,2001:db8::2', ['[fd12::1]', '[2001:db8::1]', '[2001:db8::2]'], ['[2001:db8::1]:80']],
  ['10.0.0.0/99,10.0.0.0/,:443,0.1', [], ['10.0.0.1']],
  ['a.test,*', ['b.test', '10.0.0.1'], []],
])('NO_PROXY=%s is read as kubectl reads it', (NO_PROXY, direct, proxied) => {
  const isDirect = (host: string) => !hostFor(`https://${host}`, { HTTPS_PROXY: 'proxy.test', NO_PROXY });
  expect([...direct, ...proxied].filter(isDirect)).toEqual(direct);
});

test.each([
  ['proxy.test:3128', { scheme: 'http', host: 'proxy.test', port: 3128 }],
  ['https://proxy.test/\n', { scheme: 'https', host: 'proxy.test', port: 443 }],
  ['socks5h://[fd00::1]', { scheme: 'socks5', host: 'fd00::1', port: 1080 }],
  [
    'me:p%2Fw@x@proxy.test:80',
    { scheme: 'http', host: 'proxy.test', port: 80, login: { user: 'me', password: 'p/w@x' } },
  ],
])('%j is a proxy', (value, proxy) => {
  expect(parseProxy(value, 'HTTPS_PROXY')).toEqual(proxy);
});

test.each(['ftp://me:hunter2@proxy.test', 'http://me:hunter2#@proxy.test', 'http://me:12/hunter2@proxy.test'])(
  '%s is refused, and its password is not repeated',
  (value) => {
    expect(() => parseProxy(value, 'HTTPS_PROXY')).toThrow(/^HTTPS_PROXY is not an http(?!.*hunter2)/);
  },
);
