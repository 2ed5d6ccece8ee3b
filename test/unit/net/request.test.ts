import '../../support/no-lookups.mjs';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { type AddressInfo, createServer as createTcpServer } from 'node:net';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { afterEach, beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { run } from '../../../scripts/rig/process.ts';
import { removeScratch, scratchFolder } from '../../../scripts/rig/scratch.ts';
import { httpRequest, wasNeverSent } from '../../../src/channels/http.ts';
import { parseProxy } from '../../../src/net/proxy.ts';
import { startRequest } from '../../../src/net/request.ts';
import { TUNNEL_TIMEOUT_MS } from '../../../src/net/tunnel.ts';
import { startHttpProxy, startSocksProxy } from '../../support/forward-proxy.ts';
import { startHookServer } from '../../support/hook-server.ts';

const LOGIN = 'me:hunter2/#';
let ca: Buffer;
let key: Buffer;
let hook: Awaited<ReturnType<typeof startHookServer>>;
let hosts: Record<string, number>;

beforeAll(async () => {
  const home = scratchFolder('proxy');
  const request =
    'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -keyout key -out cert -subj /CN=secure.test';
  await run('openssl', request.split(' '), { home });
  ca = readFileSync(join(home, 'cert'));
  key = readFileSync(join(home, 'key'));
  const secure = createServer({ cert: ca, key }, (_, response) => response.end('hello'));
  removeScratch(home);
  await once(secure.listen(0, '127.0.0.1'), 'listening');
  hook = await startHookServer();
  const { port } = secure.address() as AddressInfo;
  hosts = { 'secure.test': port, 'impostor.test': port, 'plain.test': Number(new URL(hook.url).port) };
  return () => (secure.close().closeAllConnections(), hook.close());
});
afterEach(() => void vi.useRealTimers().unstubAllEnvs());

function useProxy(url: string) {
  for (const name of ['HTTP_PROXY', 'HTTPS_PROXY']) vi.stubEnv(name, url);
  for (const name of ['NO_PROXY', 'no_proxy']) vi.stubEnv(name, '');
}

describe.each([
  ['an HTTP', startHttpProxy, 'CONNECT secure.test:443'],
  ['a SOCKS', startSocksProxy, 'secure.test:443'],
])('%s proxy', (_, start, asked) => {
  async function started() {
    const proxy = await start(hosts, LOGIN);
    onTestFinished(() => proxy.close());
    useProxy(proxy.url);
    return proxy;
  }

  test('is given the name, keeps its tunnel, and cannot stand in for the server', async () => {
    const proxy = await started();
    const get = async (url: string) =>
      text((await once(startRequest(new URL(url), { ca }, parseProxy(proxy.url, '')).end(), 'response'))[0]);
    expect([await get('https://secure.test'), await get('https://secure.test')]).toEqual(['hello', 'hello']);
    expect(proxy.asked).toEqual([asked]);
    await expect(get('https://impostor.test')).rejects.toMatchObject({ code: 'ERR_TLS_CERT_ALTNAME_INVALID' });
  });

  test("carries plain HTTP, with the server's login and not its own", async () => {
    await started();
    (await httpRequest('http://you:secret@plain.test/a?b', { method: 'POST', body: 'x' })).resume();
    const { headers, ...request } = hook.requests.at(-1)!;
    expect(request).toMatchObject({ path: '/a?b', raw: 'x' });
    expect(headers).toMatchObject({ host: 'plain.test', authorization: `Basic ${btoa('you:secret')}` });
    expect(headers['proxy-authorization']).toBeUndefined();
  });

  test('that refuses a host or a login, or is down, has sent nothing, and its password is in no error', async () => {
    const proxy = await started();
    const failure = (url: string) => httpRequest(url).catch((error) => error);
    const errors = [await failure('https://other.test')];
    useProxy(proxy.url.replace('me:', 'wrong:'));
    errors.push(await failure('https://secure.test'), await failure('http://plain.test'));
    await proxy.close();
    errors.push(await failure('https://secure.test'), await failure('http://other.test'));
    for (const error of errors) {
      expect(error.message).toContain(`the proxy ${proxy.address} `);
      expect(wasNeverSent(error)).toBe(true);
      expect(JSON.stringify([error, error.message])).not.toContain('hunter2');
    }
  });
});

test('an https:// proxy whose certificate is not trusted is told nothing, its password included', async () => {
  const proxy = await startHttpProxy(hosts, LOGIN, { cert: ca, key });
  onTestFinished(() => proxy.close());
  useProxy(proxy.url);
  for (const url of ['https://secure.test', 'http://plain.test']) {
    const error = await httpRequest(url).catch((thrown) => thrown);
    expect(error.message).toBe(`the proxy ${proxy.address} cannot be reached (DEPTH_ZERO_SELF_SIGNED_CERT)`);
    expect(wasNeverSent(error)).toBe(true);
  }
  expect(proxy.asked).toEqual([]);
});

test.each(['http', 'socks5'])('a %s proxy that never answers is given up', async (scheme) => {
  const mute = createTcpServer();
  await once(mute.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void mute.close());
  useProxy(`${scheme}://127.0.0.1:${(mute.address() as AddressInfo).port}`);
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
  const failure = httpRequest('https://secure.test').catch((error) => error);
  const [socket] = await once(mute, 'connection');
  await once(socket, 'data');
  vi.advanceTimersByTime(TUNNEL_TIMEOUT_MS);
  expect(await failure).toMatchObject({ code: 'PROXY_TIMEOUT' });
  await once(socket, 'close');
});
