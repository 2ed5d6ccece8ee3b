import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { afterAll, expect, onTestFinished, test } from 'vitest';
import { writeCertificate } from '../../../scripts/rig/control-plane.ts';
import { removeScratch, scratchFolder } from '../../../scripts/rig/scratch.ts';
import { connectionTo } from '../../../src/kube/connect.ts';
import { loadKubeconfig } from '../../../src/kube/kubeconfig.ts';
import { requestJson } from '../../../src/kube/request.ts';

const account = scratchFolder('account');
afterAll(() => removeScratch(account));
const write = (name: string, content: string) => writeFileSync(join(account, name), content);

async function inPod(host: string, port: number) {
  const env = { HOME: account, KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: String(port) };
  return connectionTo(await loadKubeconfig(undefined, env, account), undefined, { env });
}

test("a pod uses its service account, and follows the rotation of the token and of the cluster's CA", async () => {
  await expect(inPod('127.0.0.1', 443)).rejects.toThrow('No kubeconfig');
  const cert = await writeCertificate(account);
  const server = createServer({ cert, key: readFileSync(join(account, 'tls.key')) }, (request, response) =>
    response.end(request.headers.authorization),
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const { port } = server.address() as AddressInfo;
  write('ca.crt', await writeCertificate(account));
  write('token', 'first\n');
  write('namespace', 'ops\n');

  const api = await inPod('127.0.0.1', port);
  const sent = async () => (await requestJson(api, { path: '/api' })).body;
  expect(api).toMatchObject({ server: `https://127.0.0.1:${port}`, namespace: 'ops' });
  await expect(sent()).rejects.toThrow(/certificate/);
  write('ca.crt', cert);
  expect(await sent()).toBe('Bearer first');
  write('token', 'second');
  expect(await sent()).toBe('Bearer second');
  expect((await inPod('::1', port)).server).toBe(`https://[::1]:${port}`);
});
