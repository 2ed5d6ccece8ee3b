import { once } from 'node:events';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import type { TLSSocket } from 'node:tls';
import { afterEach, beforeAll, expect, test, vi } from 'vitest';
import { writeCertificate } from '../../../scripts/rig/control-plane.ts';
import { removeScratch, scratchFolder } from '../../../scripts/rig/scratch.ts';
import { connect, connectionTo } from '../../../src/kube/connect.ts';
import { loadKubeconfig } from '../../../src/kube/kubeconfig.ts';
import { requestJson } from '../../../src/kube/request.ts';
import { UserError } from '../../../src/lib/user-error.ts';

const API_VERSION = 'client.authentication.k8s.io/v1';
const folder = scratchFolder('plugin');
let cert: string, key: string, server: string;
let plugins = 0;

beforeAll(async () => {
  cert = await writeCertificate(folder);
  key = readFileSync(join(folder, 'tls.key'), 'utf8');
  const api = createServer(
    { cert, key, ca: cert, requestCert: true, rejectUnauthorized: false },
    (request, response) => {
      const who = (request.socket as TLSSocket).getPeerX509Certificate()
        ? 'certificate'
        : request.headers.authorization;
      response.writeHead(who?.includes('revoked') ? 401 : 200).end(who);
    },
  );
  await once(api.listen(0, '127.0.0.1'), 'listening');
  server = `https://127.0.0.1:${(api.address() as AddressInfo).port}`;
  return () => (api.close().closeAllConnections(), removeScratch(folder));
});
afterEach(() => void vi.useRealTimers());

const prints = (status: object, apiVersion = API_VERSION) =>
  `printf '%s' '${JSON.stringify({ apiVersion, kind: 'ExecCredential', status })}'`;

/** A kubeconfig whose plugin is this shell script. */
function pluginThat(script: string, exec: object = {}, user: object = {}) {
  const file = join(folder, `plugin-${++plugins}`);
  const become = (next: string) => writeFileSync(file, `#!/bin/sh\necho $$ >> "$0.runs"\n${next}`, { mode: 0o700 });
  become(script);
  const extensions = [{ name: 'client.authentication.k8s.io/exec', extension: { audience: 'shop' } }];
  const kubeconfig = `${file}.json`;
  const content = {
    clusters: [{ name: 'a', cluster: { server, 'certificate-authority': 'tls.crt', extensions } }],
    users: [{ name: 'a', user: { exec: { apiVersion: API_VERSION, command: file, ...exec }, ...user } }],
    contexts: [{ name: 'a', context: { cluster: 'a', user: 'a' } }],
    'current-context': 'a',
  };
  writeFileSync(kubeconfig, JSON.stringify(content));
  const lines: string[] = [];
  const runs = () => (existsSync(`${file}.runs`) ? readFileSync(`${file}.runs`, 'utf8').trim().split('\n') : []);
  /** As the service asks, on a new connection each time. */
  async function ask() {
    const caller = { env: { PATH: process.env.PATH }, log: (line) => lines.push(line) };
    const api = connectionTo(await loadKubeconfig(kubeconfig, {}), undefined, caller);
    const { status, body } = await requestJson(api, { path: '/' });
    return `${status} ${String(body)}`;
  }
  return { file, kubeconfig, lines, runs, become, ask, askMany: () => Promise.all(Array.from({ length: 12 }, ask)) };
}

const useFakeClock = () => vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'performance', 'Date'] });

async function until(condition: () => unknown) {
  while (!condition()) await setImmediate();
}

test('twelve requests run the plugin once, and a token with no expiry is kept for good', async () => {
  useFakeClock();
  const plugin = pluginThat(prints({ token: 'one' }));
  expect(new Set(await plugin.askMany())).toEqual(new Set(['200 Bearer one']));
  vi.advanceTimersByTime(86_400_000);
  await plugin.ask();
  expect(plugin.runs()).toHaveLength(1);
});

test('a token is kept until it expires', async () => {
  useFakeClock();
  const plugin = pluginThat(prints({ token: 'one', expirationTimestamp: new Date(Date.now() + 60_000) }));
  await plugin.ask();
  plugin.become(prints({ token: 'two' }));
  expect(await plugin.ask()).toBe('200 Bearer one');
  vi.advanceTimersByTime(60_000);
  expect(await plugin.ask()).toBe('200 Bearer two');
});

test('a revoked token is replaced by one more run, and no request fails', async () => {
  const plugin = pluginThat(prints({ token: 'revoked', expirationTimestamp: '2999-01-01T00:00:00Z' }));
  await connect(plugin, {});
  plugin.become(prints({ token: 'fresh' }));
  expect(new Set(await plugin.askMany())).toEqual(new Set(['200 Bearer fresh']));
  expect(plugin.runs()).toHaveLength(2);
});

test.each([
  ['whose token is always refused', prints({ token: 'revoked' }), 2],
  ['that fails', 'exit 1', 1],
])('a plugin %s is not run without pause, and is used once it is mended', async (_, script, runs) => {
  useFakeClock();
  const plugin = pluginThat(script);
  for (let round = 0; round < 4; round++) expect(await plugin.ask().catch(String)).toMatch(/^401|exit code 1/);
  expect(plugin.runs()).toHaveLength(runs);
  plugin.become(prints({ token: 'fresh' }));
  vi.advanceTimersByTime(10_000);
  expect(await plugin.ask()).toBe('200 Bearer fresh');
});

test('a plugin may give a client certificate', async () => {
  expect(await pluginThat(prints({ clientCertificateData: cert, clientKeyData: key })).ask()).toBe('200 certificate');
});

test("a token in the kubeconfig is used in the plugin's place", async () => {
  const plugin = pluginThat('exit 1', {}, { token: 'own' });
  expect([await plugin.ask(), plugin.runs()]).toEqual(['200 Bearer own', []]);
});

test('the plugin gets its arguments and variables, and is told of the cluster if it asks', async () => {
  const script = `echo "$KUBERNETES_EXEC_INFO" > "$0.$1$REGION"; ${prints({ token: 'one' })}`;
  const plugin = pluginThat(script, { args: ['in'], env: [{ name: 'REGION', value: 'fo' }], provideClusterInfo: true });
  await plugin.ask();
  const cluster = { server, 'certificate-authority-data': btoa(cert), config: { audience: 'shop' } };
  expect(JSON.parse(readFileSync(`${plugin.file}.info`, 'utf8'))).toEqual({
    apiVersion: API_VERSION,
    kind: 'ExecCredential',
    spec: { interactive: false, cluster },
  });
});

test.each([
  ['was not found. Run brew install login', '', { command: 'no-such-plugin', installHint: 'Run\nbrew install login' }],
  ['cannot be started (EACCES)', '', { command: './tls.crt' }],
  ['needs a terminal', '', { interactiveMode: 'Always' }],
  ['has a bad exec.interactiveMode', '', { interactiveMode: 'hunter2' }],
  ['failed with exit code 3', 'echo hunter2; echo hunter2 >&2; exit 3', {}],
  ['something other than an ExecCredential', 'echo hunter2', {}],
  ['neither a token nor a certificate', prints({}), {}],
  ['a token with a line break', prints({ token: 'hunter2\nmore' }), {}],
  ['only one of a certificate and its key', prints({ clientKeyData: 'hunter2' }), {}],
  ['cannot be used', prints({ clientCertificateData: 'x', clientKeyData: 'hunter2' }), {}],
  ['another apiVersion', prints({ token: 'hunter2' }, `${API_VERSION}alpha1`), {}],
  ['more than 1 MiB', 'yes hunter2', {}],
])('a broken plugin gets one line that says "%s", and quotes nothing of it', async (message, script, exec) => {
  const error = await pluginThat(script, exec)
    .ask()
    .catch((thrown) => thrown);
  expect(error).toBeInstanceOf(UserError);
  expect(error.message).toContain(message);
  expect(error.message).not.toMatch(/hunter2|\n/);
});

test('what a plugin says reaches the log without its token or the secrets that it was given', async () => {
  const script = `{ echo "using $2 and $API_KEY"; echo 'got hunter2'; echo '{"refresh_token": "short"}'
    echo 'cached eyJhbGci.eyJzdWIi.c2ln'; sed -n 2p "$(dirname "$0")/tls.key"; printf done; } >&2; ${prints({ token: 'hunter2' })}`;
  const plugin = pluginThat(script, {
    args: ['--client-secret', 'sesame'],
    env: [{ name: 'API_KEY', value: 'xyzzy' }],
  });
  await plugin.ask();
  expect(plugin.lines).toEqual([
    'using [redacted] and [redacted]',
    'got [redacted]',
    '{"refresh_token": [redacted]',
    'cached [redacted]',
    '[redacted]',
    'done',
  ]);
});

test('a sign-in code is logged while the plugin waits, the plugin is blamed for the wait, and it is given time', async () => {
  useFakeClock();
  const prompt = 'To sign in, open https://login.test/devicelogin and enter the code H7QK2M9ZD to authenticate.';
  const script = `echo '${prompt}' >&2; until [ -e "$0.done" ]; do sleep 0.05; done; ${prints({ token: 'one' })}`;
  const plugin = pluginThat(script);
  const first = plugin.ask().catch(String);
  await until(() => plugin.runs().length > 0 && vi.advanceTimersByTime(1) && plugin.lines.length > 0);
  expect(plugin.lines).toEqual([prompt]);
  vi.advanceTimersByTime(20_000);
  expect(await first).toContain('has not finished');
  vi.advanceTimersByTime(120_000);
  writeFileSync(`${plugin.file}.done`, '');
  expect([await plugin.ask(), plugin.runs().length]).toEqual(['200 Bearer one', 1]);
});

test('a plugin that hangs in silence is ended after a minute', async () => {
  useFakeClock();
  const plugin = pluginThat('exec sleep 600');
  const failure = connect(plugin, { PATH: process.env.PATH }).catch(String);
  await until(() => plugin.runs()[0] && vi.getTimerCount() > 0);
  vi.advanceTimersByTime(60_000);
  expect(await failure).toContain('did not finish in 60s');
  vi.useRealTimers();
  await vi.waitFor(() => expect(() => process.kill(Number(plugin.runs()[0]), 0)).toThrow('ESRCH'), 10_000);
});
