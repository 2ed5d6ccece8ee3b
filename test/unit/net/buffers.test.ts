import { spawnSync } from 'node:child_process';
import { expect, test } from 'vitest';

/** Reads 30 MB of events through a watch, and counts the collections that were asked for. */
const PROGRAM = String.raw`
  import { once } from 'node:events';
  import { createServer } from 'node:http';
  import { constants, PerformanceObserver } from 'node:perf_hooks';
  import { setImmediate } from 'node:timers/promises';
  import { watchRound } from './src/kube/watch-round.ts';

  const event = Buffer.alloc(15_000, 'x').fill('\n', 14_999);
  const server = createServer(async (_, response) => {
    for (let count = 0; count < 2000; count++) if (!response.write(event)) await once(response, 'drain');
    response.end();
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');

  const counts = { events: 0, minor: 0, full: 0 };
  new PerformanceObserver((list) => {
    for (const { detail } of list.getEntries()) {
      if (!(detail.flags & constants.NODE_PERFORMANCE_GC_FLAGS_FORCED)) continue;
      counts[detail.kind === constants.NODE_PERFORMANCE_GC_MAJOR ? 'full' : 'minor']++;
    }
  }).observe({ entryTypes: ['gc'] });
  const api = { server: 'http://127.0.0.1:' + server.address().port, requestOptions: async () => ({}) };
  const round = { resourceVersion: '1', seconds: 600, signal: new AbortController().signal };
  for await (const [batch] of watchRound(api, { path: '/' }, round)) {
    counts.events += [...batch.changes(() => ({ resourceVersion: '2' }))].length;
  }
  await setImmediate();
  await setImmediate();
  console.log(JSON.stringify(counts));
  process.exit();`;

test("a watch's buffers are freed by a minor collection every few MB", () => {
  const args = ['--import', 'tsx', '--input-type=module', '-e', PROGRAM];
  const { stdout, stderr } = spawnSync(process.execPath, args, { encoding: 'utf8' });

  expect(stderr).toBe('');
  const { events, minor, full } = JSON.parse(stdout);
  expect(events).toBe(2000);
  // A batch may overshoot the 3 MiB by what was read ahead.
  expect(minor + full).toBeGreaterThanOrEqual(4);
  expect(minor + full).toBeLessThanOrEqual(9);
  // If a full collection is under way, newer versions of V8 finish that one instead.
  expect(full).toBeLessThan(minor);
});
