import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { afterAll, afterEach, expect, test, vi } from 'vitest';
import { kubeconfigFor } from '../../../scripts/rig/control-plane.ts';
import { removeScratch, scratchFolder } from '../../../scripts/rig/scratch.ts';
import { connectClusters } from '../../../src/kube/clusters.ts';

const folder = scratchFolder('clusters');
afterAll(() => removeScratch(folder));
afterEach(() => void vi.useRealTimers());

const CONTENT = JSON.stringify(kubeconfigFor('https://127.0.0.1:1', '', 'token'));
const cluster = (name: string) => ({ name, kubeconfig: join(folder, name) });
const quietLog = () => ({ info: vi.fn(), error: vi.fn() });

test('a config with no usable kubeconfig is an error that names the first cluster', async () => {
  writeFileSync(cluster('typo').kubeconfig, CONTENT);
  const clusters = [{ ...cluster('typo'), context: 'locl' }, cluster('absent')];
  await expect(connectClusters(clusters, quietLog())).rejects.toThrow(/^typo: The kubeconfig has no context "locl"/);
});

test('a kubeconfig that hangs is left behind, and used once it has been read', async () => {
  const hanging = cluster('pipe');
  execFileSync('mkfifo', [hanging.kubeconfig]);
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
  const log = quietLog();
  const connecting = connectClusters([hanging], log);
  while (log.error.mock.calls.length === 0) await setImmediate(vi.advanceTimersByTime(5000));
  const api = (await connecting).get('pipe')!;
  await writeFile(hanging.kubeconfig, CONTENT);
  expect(log.error.mock.calls[0][0]).toEqual({ cluster: 'pipe', error: 'the kubeconfig was not read in 5s' });
  expect((await api.requestOptions()).headers).toEqual({ Authorization: 'Bearer token' });
  expect(api.server).toBe('https://127.0.0.1:1');
});
