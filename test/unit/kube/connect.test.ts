import { mkdirSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { removeScratch, scratchFolder } from '../../../scripts/rig/scratch.ts';
import { connect } from '../../../src/kube/connect.ts';
import { UserError } from '../../../src/lib/user-error.ts';

const folder = scratchFolder('kubeconfig');
afterAll(() => removeScratch(folder));

function write(name: string, content: string | Buffer) {
  writeFileSync(join(folder, name), content, { mode: 0o700 });
  return join(folder, name);
}

const kubeconfig = (name: string, user = '{ token: hunter2 }') => `
current-context: ${name}
clusters: [{ name: ${name}, cluster: { server: "https://${name}.invalid/" } }]
users: [{ name: me, user: ${user} }]
contexts: [{ name: ${name}, context: { cluster: ${name}, user: me, namespace: ns-${name} } }]`;

async function authorization(file: string) {
  const api = await connect({ kubeconfig: file }, {});
  return async () => ((await api.requestOptions()).headers as Record<string, string>).Authorization;
}

test('KUBECONFIG merges as in kubectl: the first file wins, and a missing one is skipped', async () => {
  const files = [join(folder, 'absent'), write('a', kubeconfig('a')), write('b', kubeconfig('b', '{ token: other }'))];
  const env = { KUBECONFIG: files.join(delimiter) };
  expect(await connect({}, env)).toMatchObject({ server: 'https://a.invalid', namespace: 'ns-a' });
  const second = await connect({ context: 'b' }, env);
  expect(second.server).toBe('https://b.invalid');
  expect((await second.requestOptions()).headers).toEqual({ Authorization: 'Bearer hunter2' });
});

test('~/.kube/config is found, also as PowerShell saves it', async () => {
  mkdirSync(join(folder, 'home/.kube'), { recursive: true });
  write('home/.kube/config', Buffer.from(`\uFEFF${kubeconfig('home')}`, 'utf16le'));
  expect((await connect({}, { HOME: join(folder, 'home') })).server).toBe('https://home.invalid');
});

test('lines may end in a lone CR', async () => {
  const file = write('cr', `# mine${kubeconfig('cr')}`.replaceAll('\n', '\r'));
  expect((await connect({ kubeconfig: file }, {})).server).toBe('https://cr.invalid');
});

test('with no kubeconfig there is no default address', async () => {
  await expect(connect({}, { HOME: folder })).rejects.toThrow(/^No kubeconfig at .*\.kube\/config/);
});

test.each([
  ['', 'has no contexts'],
  ['hunter2', 'it is not a kubeconfig'],
  ['users:\n- token: "hunter2" x', 'line 2 is not valid YAML'],
  [kubeconfig('a').replace('context: a', 'context: gone'), 'no context "gone". Choose one with --context: a.'],
  [kubeconfig('a').replace('current-context: a', ''), 'no current context'],
  [kubeconfig('a').replace('cluster: a', 'cluster: x'), 'names the cluster "x"'],
  [kubeconfig('a').replace('user: me', 'user: x'), 'names the user "x"'],
  [kubeconfig('a').replace('https://', ''), 'not an https://'],
  [
    kubeconfig('a').replace('server:', 'proxy-url: "ftp://me:hunter2@proxy.test", server:'),
    'proxy-url is not an http://',
  ],
  [kubeconfig('a', '{ client-key: gone.pem }'), 'gone.pem, which is missing'],
  [kubeconfig('a', '{ tokenFile: gone.txt }'), 'gone.txt, which is missing'],
  [
    kubeconfig('a', '{ auth-provider: { name: gcp, config: { cmd-path: "false", cmd-args: hunter2 } } }'),
    'Use gke-gcloud-auth-plugin',
  ],
  [kubeconfig('a', '{ auth-provider: { name: azure, config: { access-token: hunter2 } } }'), 'Use kubelogin'],
  [kubeconfig('a', '{ auth-provider: { name: openstack } }'), '"openstack", which kubectl no longer supports'],
  [kubeconfig('a', '{ auth-provider: { name: oidc, config: { refresh-token: hunter2 } } }'), 'has no id-token'],
])('broken kubeconfig %# gives one line with no secret', async (content, message) => {
  const error = await connect({ kubeconfig: write('bad', content) }, {}).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(UserError);
  expect(error.message).toContain(message);
  expect(error.message).not.toMatch(/hunter2|\n/);
});

test('tokenFile is read beside the kubeconfig, without its newline', async () => {
  write('token', 'from-file\n');
  const header = await authorization(write('file', kubeconfig('a', '{ tokenFile: token }')));
  expect(await header()).toBe('Bearer from-file');
});

test.each([
  ['{ token: inline, tokenFile: present }', 'from-file'],
  ['{ token: inline, tokenFile: absent }', 'inline'],
  ['{ auth-provider: { name: oidc, config: { id-token: expired, refresh-token: hunter2 } } }', 'expired'],
])('the user %s sends the token %s', async (user, token) => {
  write('present', 'from-file');
  const header = await authorization(write('chosen', kubeconfig('a', user)));
  expect(await header()).toBe(`Bearer ${token}`);
});

test('an expired plugin token is fetched again', async () => {
  write(
    'plugin',
    `#!/bin/sh
    test -n "$KUBERNETES_EXEC_INFO" || exit 1
    printf '{"status":{"token":"%s","expirationTimestamp":"2000-01-01T00:00:00Z"}}' "$(cat "$0.token")"`,
  );
  write('plugin.token', 'at-sign-in');
  const header = await authorization(write('exec', kubeconfig('a', '{ exec: { command: ./plugin } }')));
  for (const token of ['first', 'second']) {
    write('plugin.token', token);
    expect(await header()).toBe(`Bearer ${token}`);
  }
});

test.each([
  ['https://api.test', '', 'env.test'],
  ['https://10.96.0.1:443', '', undefined],
  ['https://kubernetes.default.svc', '', undefined],
  ['https://kubernetes.default.svc.cluster.local', '', undefined],
  ['https://127.0.0.1:6443', '', undefined],
  ['https://exempt.test', '', undefined],
  ['https://exempt.test', 'socks5://own.test', 'own.test'],
])('the API server %s, with the proxy-url "%s", is reached through %s', async (server, proxyUrl, host) => {
  const content = kubeconfig('a').replace('"https://a.invalid/"', `"${server}", proxy-url: "${proxyUrl}"`);
  const env = { HTTPS_PROXY: 'env.test:3128', NO_PROXY: 'exempt.test', KUBERNETES_SERVICE_HOST: '10.96.0.1' };
  const api = await connect({ kubeconfig: write('proxied', content) }, env);
  expect((await api.requestOptions()).proxy?.host).toBe(host);
});
