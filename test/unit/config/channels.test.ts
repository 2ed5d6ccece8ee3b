import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { loadConfig, secretsOf } from '../../../src/config/load.ts';

const folder = mkdtempSync(join(tmpdir(), 'driftbell-receivers-'));
afterAll(() => rmSync(folder, { recursive: true }));

function load(receiver: string, rest = '') {
  const config = join(folder, 'driftbell.yaml');
  writeFileSync(config, `receivers:\n  pager:\n    ${receiver}\n${rest}`);
  return loadConfig({ config }, { HOME: folder });
}

test.each([
  ['webhook:', 'webhook.url: is required'],
  ['webhook: { url: hooks.example.com/hunter2 }', 'must start with https://'],
  ['webhook: { url: "https://h", secret: "whsec_hunter2!" }', 'must be base64'],
  ['webhook: { url: "https://h", headers: { Authorization:hunter2 } }', 'write each as "Name: value"'],
  ['webhook: { url: "https://h", headers: { X-Key: "hunter2é" } }', 'X-Key: must be plain ASCII'],
  ['webhook: { url: "https://h", headers: [hunter2] }', 'must be a mapping'],
  ['webhook: { url: "https://h", headers: { Content-Length: 5 } }', 'cannot set Content-Length'],
  ['alertmanager: { url: "http://a/,http://b/" }', 'write several URLs as a list'],
  ['alertmanager: { url: "http://a", refreshEvery: 0s }', 'from 1s to 1h'],
])('%s is refused with its cause and without its secret', (receiver, cause) => {
  expect(() => load(receiver)).toThrow(cause);
  expect(() => load(receiver)).not.toThrow('hunter2');
});

test('a digest cannot go to Alertmanager', () => {
  expect(() => load('alertmanager: { url: "http://a" }', 'digests:\n- to: [console, pager]')).toThrow(
    ':5: digests[0].to[1]: The alertmanager channel takes only alerts',
  );
});

test('URLs, passwords, secrets and credentials in headers are secrets, and a plain word is not', () => {
  const headers = 'headers: { Authorization: Bearer abc, X-Env: prod }';
  expect(secretsOf(load(`webhook: { url: "https://h/T0/B0", secret: s, ${headers} }`)).sort()).toEqual([
    'Bearer abc',
    'abc',
    'https://h/T0/B0',
    's',
  ]);
  expect(secretsOf(load('alertmanager: { url: ["http://a", "http://u:p%23q@b"] }'))).toContain('p#q');
});
