// Answers that a healthy API server never gives, but that a proxy in front of one can.
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { afterAll, describe, expect, test, type TestContext } from 'vitest';
import { removeScratch, scratchFolder } from '../../scripts/rig/scratch.ts';
import { connect } from '../../src/kube/connect.ts';
import { listPages } from '../../src/kube/list.ts';
import { requestJson } from '../../src/kube/request.ts';
import { backoffMs, secondsOfRound } from '../../src/kube/watch.ts';
import { startFollower } from '../support/follower.ts';
import { eventually, sleep, waitFor } from '../support/wait.ts';

const folder = scratchFolder('stream');
afterAll(() => removeScratch(folder));

const source = { path: '/things' };
const EMPTY_LIST = JSON.stringify({ metadata: { resourceVersion: '1' }, items: [] });
const event = (type: string, name: string, resourceVersion = '2') =>
  `${JSON.stringify({ type, object: { metadata: { name, resourceVersion } } })}\n`;

type Answer = (response: ServerResponse, query: URLSearchParams) => unknown;

async function serve({ onTestFinished }: TestContext, answer: Answer) {
  const server = createServer((request, response) => {
    answer(response, new URLSearchParams(request.url!.split('?')[1]));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const { port } = server.address() as AddressInfo;
  const file = join(folder, `${port}`);
  writeFileSync(
    file,
    `current-context: a
clusters: [{ name: a, cluster: { server: "http://127.0.0.1:${port}" } }]
contexts: [{ name: a, context: { cluster: a } }]`,
  );
  return file;
}

const serveWatch = (context: TestContext, answer: Answer) =>
  serve(context, (response, query) => (query.has('watch') ? answer(response, query) : response.end(EMPTY_LIST)));

test('a page that is too large to read is asked for again in smaller parts', async (context) => {
  const limits: string[] = [];
  const kubeconfig = await serve(context, (response, query) => {
    limits.push(query.get('limit')!);
    response.end(limits.length === 1 ? Buffer.alloc(257 * 2 ** 20, ' ') : EMPTY_LIST);
  });
  const { value } = await listPages(await connect({ kubeconfig }), source).next();
  expect(value).toEqual({ items: [], resourceVersion: '1', path: source.path, endsPage: true });
  expect(limits).toEqual(['500', '150']);
});

test('a quiet watch keeps nothing of what it has listed or read', async (context) => {
  setFlagsFromString('--expose-gc');
  const collectGarbage = runInNewContext('gc');
  const kubeconfig = await serve(context, (response, query) =>
    query.has('watch')
      ? response.write(event('ADDED', 'x'.repeat(10_000)))
      : response.end(JSON.stringify({ metadata: { resourceVersion: '1' }, items: [{ metadata: { name: 'a' } }] })),
  );
  const read: WeakRef<object>[] = [];
  const seen = await startFollower(context, kubeconfig, source, {
    listedPage: ([item]: any[]) => void read.push(new WeakRef(item)),
    changed(batch) {
      for (const { line } of batch.changes()) read.push(new WeakRef(line.buffer));
    },
  });
  await waitFor('the event', () => seen.provedAlive.length > 0);
  collectGarbage();
  expect(read.map((each) => each.deref() === undefined)).toEqual([true, true]);
});

describe.concurrent('a broken answer', () => {
  test.for([
    ['is not JSON', '{"password": hunter2\n', 'the watch sent a malformed event'],
    ['is null', 'null\n', 'the watch sent a malformed event'],
    ['has no object', '{"type":"ADDED"}\n', 'the watch sent a malformed event'],
    ['is cut short', '{"type":', 'the watch ended in the middle of an event'],
    ['never ends', 'x'.repeat(17 * 2 ** 20), 'a watch event is larger than 16 MiB'],
  ])('in a line that %s is a failure, and keeps the event before it', async ([, line, why], context) => {
    const kubeconfig = await serveWatch(context, (response) => response.end(event('ADDED', 'good') + line));
    const changes: unknown[] = [];
    const seen = await startFollower(context, kubeconfig, source, {
      changed: (batch) => void changes.push(...batch.changes()),
    });
    await waitFor('a relist', () => seen.lists >= 2);
    expect(seen.failures[0]).toEqual({ kind: 'unreachable', why });
    expect(changes[0]).toMatchObject({ object: { metadata: { name: 'good' } } });
  });

  test.for([
    ['a login page', 200, '<html>Sign in</html>'],
    ['an expired continue token', 410, '{}'],
    ['a rejected token', 401, '{}'],
  ] as const)('such as %s never completes a list', async ([, status, body], context) => {
    const firstPage = JSON.stringify({ metadata: { resourceVersion: '1', continue: 'more' }, items: [] });
    const kubeconfig = await serve(context, (response, query) =>
      query.has('continue') ? response.writeHead(status).end(body) : response.end(firstPage),
    );
    const seen = await startFollower(context, kubeconfig, source);
    await waitFor('a second attempt', () => seen.pages >= 2);
    expect(seen.lists).toBe(0);
    expect(seen.failures[0]?.kind).toBe('unreachable');
  });

  test('that ends each watch at once is backed off from, and proves nothing', async (context) => {
    const seen = await startFollower(context, await serveWatch(context, (response) => response.end()), source);
    await waitFor('two failures', () => seen.failures.length >= 2);
    await sleep(1000);
    expect(seen.attempts).toBeLessThanOrEqual(3);
    expect(seen.provedAlive).toEqual([]);
  });

  test('that stalls in its body times out', async (context) => {
    const api = await connect({ kubeconfig: await serve(context, (response) => response.write('{"items":[')) });
    await expect(requestJson(api, { ...source, timeoutMs: 500 })).rejects.toThrow('no answer for 0.5s');
  });
});

describe.concurrent('a busy server', () => {
  const busy = (response: ServerResponse, seconds?: number, status = 429) =>
    response.writeHead(status, seconds === undefined ? {} : { 'retry-after': seconds }).end();

  test.for([
    ['429 and Retry-After', 429, 0, 11],
    ['503 and Retry-After', 503, 0, 11],
    ['429 alone', 429, undefined, 1],
    ['403 and Retry-After', 403, 0, 1],
    ['a wait beyond the time limit', 429, 3600, 1],
  ] as const)('that answers %s is asked as often as client-go asks', async ([, status, seconds, times], context) => {
    let requests = 0;
    const kubeconfig = await serve(context, (response) => (requests++, busy(response, seconds, status)));
    expect([(await requestJson(await connect({ kubeconfig }), source)).status, requests]).toEqual([status, times]);
  });

  test('is left alone for as long as it asks', async (context) => {
    const times: number[] = [];
    const kubeconfig = await serve(context, (response) =>
      times.push(performance.now()) === 1 ? busy(response, 1) : response.end(EMPTY_LIST),
    );
    await listPages(await connect({ kubeconfig }), source).next();
    expect(times[1] - times[0]).toBeGreaterThan(990);
  });

  test('that puts a watch off twice causes no list and no failure', async (context) => {
    const versions: unknown[] = [];
    const tooMany = `${JSON.stringify({ type: 'ERROR', object: { code: 429 } })}\n`;
    const kubeconfig = await serveWatch(context, (response, query) => {
      versions.push(query.get('resourceVersion'));
      if (versions.length === 1) busy(response, 1);
      else if (versions.length === 2) response.end(event('ADDED', 'before', '5') + tooMany);
      else response.write(event('ADDED', 'after', '6'));
    });
    const seen = await startFollower(context, kubeconfig, source);
    await waitFor('both events', () => seen.objects.size === 2);
    expect([versions, seen.attempts, seen.failures]).toEqual([['1', '1', '5'], 1, []]);
  });

  test('that answers every watch with 500 is not listed again until it takes one', async (context) => {
    const requests: string[] = [];
    const kubeconfig = await serve(context, (response, query) => {
      requests.push(query.has('watch') ? 'watch' : 'list');
      if (!query.has('watch')) response.end(EMPTY_LIST);
      else if (requests.length <= 5) response.writeHead(500).end();
      else response.flushHeaders();
    });
    const seen = await startFollower(context, kubeconfig, source);
    await waitFor('the third list', () => seen.lists === 3);
    expect(requests.slice(0, 7)).toEqual(['list', 'watch', 'list', 'watch', 'watch', 'watch', 'list']);
  });

  test('that puts a watch off for long makes it blind', async (context) => {
    const seen = await startFollower(context, await serveWatch(context, (response) => busy(response, 30)), source);
    await waitFor('a failure', () => seen.failures.length);
    expect([seen.failures, seen.attempts]).toEqual([[{ kind: 'unreachable', why: 'HTTP 429: Too Many Requests' }], 1]);
  });
});

test('where lists work and watches do not, no list passes for a recovery', async (context) => {
  let watches = 0;
  const kubeconfig = await serveWatch(context, (response) =>
    ++watches === 1 ? response.writeHead(403).end() : response.end(event('ADDED', 'seen')),
  );
  const calls: string[] = [];
  await startFollower(context, kubeconfig, source, {
    listEnded: (isInDoubt) => void calls.push(isInDoubt ? 'listed in doubt' : 'listed'),
    failed: ({ kind }) => void calls.push(kind),
    resumed: () => void calls.push('resumed'),
  });
  await eventually(() => expect(calls).toEqual(['listed', 'forbidden', 'listed in doubt', 'resumed']));
});

test('a character split across reads stays whole, and the next round starts at the bookmark', async (context) => {
  const versions: unknown[] = [];
  const kubeconfig = await serveWatch(context, async (response, query) => {
    if (versions.push(query.get('resourceVersion')) > 1) return;
    for (const byte of Buffer.from(event('ADDED', '日本'))) await sleep(2, response.write(Buffer.of(byte)));
    response.end(event('BOOKMARK', '', '7'));
  });
  const seen = await startFollower(context, kubeconfig, source);
  await eventually(() => expect(versions).toEqual(['1', '7']));
  expect(seen.names()).toEqual(['日本']);
});

test('at its shortest the backoff makes under 15 attempts a minute, and at its longest waits under 10 s', () => {
  const waits = (random: number) => Array.from({ length: 14 }, (_, failures) => backoffMs(failures, random));
  expect(waits(0).reduce((sum, ms) => sum + ms)).toBeGreaterThan(60_000);
  expect(Math.max(...waits(1))).toBeLessThan(10_000);
});

test('rounds vary in length, and none is longer than asked or under a second', () => {
  const lengths = (longest: number) => [0, 0.5, 0.999].map((random) => secondsOfRound(longest, random));
  expect([30, 10, 1].map(lengths)).toEqual([
    [30, 27, 25],
    [10, 9, 9],
    [1, 1, 1],
  ]);
});
