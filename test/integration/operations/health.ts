import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { type AddressInfo, connect } from 'node:net';
import { tmpdir } from 'node:os';
import { text } from 'node:stream/consumers';
import { test } from 'vitest';
import { parse } from 'yaml';
import { freePort } from '../../../scripts/rig/ports.ts';
import { run } from '../../../scripts/rig/process.ts';
import { keys } from '../../../src/store/keys.ts';
import { startHookServer } from '../../support/hook-server.ts';
import { configOf, get, logged, reload, role, scrape } from '../../support/operator.ts';
import { descendantsOf } from '../../support/processes.ts';
import type { Stage } from '../../support/stage.ts';
import { eventually, sleep, waitFor } from '../../support/wait.ts';
import { setStage } from './stage.ts';

/** A dead man's switch. */
async function startSwitch(stage: Stage) {
  const state = { pings: [] as number[], status: 200 };
  const server = createServer((request, response) => {
    if (request.url === '/ping/hunter2?x=1') state.pings.push(Date.now());
    response.writeHead(state.status).end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  stage.own({ close: async () => server.close().closeAllConnections() });
  return Object.assign(state, { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/ping/hunter2?x=1` });
}

test.concurrent(
  'a blind watch is told once and stops the heartbeat, but the process stays healthy',
  async (context) => {
    const { expect } = context;
    const stage = await setStage(context);
    const deadMan = await startSwitch(stage);
    await stage.addApp('shop', { sync: 'OutOfSync' });
    const driftbell = await stage.run({
      heartbeat: { url: deadMan.url, every: '1s' },
      rules: { OutOfSyncManual: { for: '0s' }, WatchBlind: { for: '3s' } },
    });
    await Promise.all([stage.untilMessage('shop'), waitFor('a ping', () => deadMan.pings.length)]);

    stage.apiProxy.refuse();
    await stage.untilMessage('default', 'unable to watch');
    const pings = deadMan.pings.length;
    await stage.sync('shop');
    await sleep(3000);
    expect(await get(`${driftbell.url}/healthz`)).toBe('200 ok');
    const metrics = await scrape(driftbell);
    expect(metrics['driftbell_watch_age_seconds{cluster="default",kind="Application"}']).toBeGreaterThan(5);
    expect(metrics['driftbell_open_issues{reason="WatchBlind",severity="critical"}']).toBe(1);
    expect(deadMan.pings).toHaveLength(pings);
    expect(stage.headlines()).toEqual(['Critical: WatchBlind · default', 'Warning: OutOfSyncManual · shop']);

    deadMan.status = 500;
    stage.apiProxy.restore();
    await Promise.all([stage.untilMessage('default', 'Resolved'), stage.untilMessage('shop', 'Resolved')]);
    expect(await waitFor('a refused ping', () => logged(driftbell, 'heartbeat failed')[0])).toMatchObject({
      error: 'it answered 500',
    });
    expect(stage.slack.messages).toHaveLength(2);
    expect(driftbell.stderr()).not.toContain('hunter2');
  },
);

test.concurrent('two workers tell of an emptied Redis once, and ping only while a watcher runs', async (context) => {
  const { expect } = context;
  const stage = await setStage(context);
  const deadMan = await startSwitch(stage);
  const config = { heartbeat: { url: deadMan.url, every: '1h' } };
  const workers = await Promise.all([stage.run(config, role('worker')), stage.run(config, role('worker'))]);
  await sleep(2500);
  expect(deadMan.pings).toEqual([]);
  const watcher = await stage.run(config, role('watcher'));
  await waitFor('a ping', () => deadMan.pings.length);
  await stage.addApp('shop', { sync: 'OutOfSync' });
  await stage.untilMessage('shop');
  await sleep(2500);
  expect(deadMan.pings).toHaveLength(1);
  expect(await scrape(watcher)).toMatchObject({ 'driftbell_watcher_active{cluster="default"}': 1 });
  expect(await scrape(workers[0])).toMatchObject({ 'driftbell_watcher_active{cluster="default"}': 0 });

  await stage.store.flushall();
  await stage.untilMessage('redis', 'came back empty');
  const lostAt = await stage.store.hget(keys.meta, 'lostAt');
  await waitFor('the drift to be announced anew', () => stage.slack.messages.length >= 3);
  // By now each of the three processes has found the loss for itself.
  await sleep(6000);
  expect(await stage.store.hget(keys.meta, 'lostAt')).toBe(lostAt);
  expect(stage.headlines()).toEqual([
    'Warning: OutOfSyncManual · shop',
    'Warning: OutOfSyncManual · shop',
    'Warning: StateLost · redis',
  ]);
});

test.concurrent('a reload changes the routes and repeats nothing, and a bad one changes nothing', async (context) => {
  const { expect } = context;
  const stage = await setStage(context);
  const { slack } = stage;
  await stage.addApp('cart');
  slack.fail({ method: 'chat.postMessage', times: 1, delayMs: 6500 });
  const driftbell = await stage.run({ redis: { dataDir: 'data' } });
  const config = configOf(driftbell);
  const redisPids = () =>
    descendantsOf(driftbell.pid())
      .filter(({ command }) => /^\S*(redis|valkey)-server/.test(command))
      .map(({ pid }) => pid);
  const servers = redisPids();
  await stage.addApp('shop', { sync: 'OutOfSync' });
  await waitFor('a post to be under way', () => slack.callsTo('chat.postMessage').length);
  const hook = stage.own(await startHookServer());
  const receivers = { ...config.receivers, next: { webhook: { url: hook.url } } };
  const changed = { ...config, receivers, routes: [{ match: { name: 'cart' }, to: 'next' }, { to: 'chat' }] };
  expect(await reload(driftbell, changed)).toMatchObject({ msg: 'reloaded' });
  await stage.drift('cart');
  await waitFor('the new receiver to be told', () => hook.requests.length);

  const refused = {
    'driftbell.yaml:1: unknown key "rutes"': 'rutes: []',
    'No kubeconfig at': { ...config, clusters: [{ kubeconfig: 'absent' }] },
    EADDRINUSE: { ...config, http: { listen: `127.0.0.1:${stage.redis.port}` } },
    'takes a restart': { ...config, redis: { url: stage.redis.url } },
  };
  for (const [cause, bad] of Object.entries(refused)) {
    expect(await reload(driftbell, bad)).toMatchObject({ level: 'error', error: expect.stringContaining(cause) });
  }
  expect(await scrape(driftbell)).toMatchObject({ driftbell_config_last_reload_successful: 0 });
  await stage.sync('cart');
  await waitFor('it to be told of the end', () => hook.requests.length > 1);

  const port = await freePort();
  const listen = `127.0.0.1:${port}`;
  for (const next of [listen, `localhost:${port}`, listen])
    await reload(driftbell, { ...changed, http: { listen: next } });
  await stage.sync('shop');
  await stage.untilMessage('shop', 'Resolved');
  expect(await scrape({ url: `http://${listen}` })).toMatchObject({
    driftbell_config_last_reload_successful: 1,
    'driftbell_config_reloads_total{outcome="applied"}': 4,
    'driftbell_config_reloads_total{outcome="refused"}': 4,
    'driftbell_delivery_delay_seconds_count{channel="slack"}': 1,
    'driftbell_delivery_delay_seconds_bucket{le="5",channel="slack"}': 0,
    'driftbell_delivery_delay_seconds_bucket{le="60",channel="slack"}': 1,
    'driftbell_deliveries_total{channel="webhook",outcome="sent"}': 2,
  });
  await expect(fetch(`${driftbell.url}/healthz`)).rejects.toThrow('fetch failed');
  expect(stage.headlines()).toEqual(['Resolved: OutOfSyncManual · shop']);
  expect(hook.requests).toHaveLength(2);
  expect(logged(driftbell, 'adopted')).toEqual([]);
  expect(logged(driftbell, 'lost Redis')).toEqual([]);
  expect([servers.length, redisPids()]).toEqual([1, servers]);
  expect(await driftbell.stop()).toEqual({ code: 0, signal: null });
  expect(driftbell.logs()).toHaveLength(driftbell.stderr().trimEnd().split('\n').length);
});

test.concurrent(
  'the metrics are sound, name no Application, and are the ones that we query and document',
  async (context) => {
    const { expect } = context;
    const stage = await setStage(context);
    stage.slack.fail({ method: 'chat.postMessage', times: 1, retryAfter: 1 });
    const conditions = [{ type: 'NovelError', message: 'new', lastTransitionTime: '2020-01-01T00:00:00Z' }];
    await stage.addApp('shop');
    await stage.setStatus('shop', { conditions });
    const driftbell = await stage.run();
    const { severity } = await stage.untilIssue('shop', 'open');
    await eventually(async () =>
      expect(await scrape(driftbell)).toMatchObject({
        [`driftbell_open_issues{reason="UnknownError",severity="${severity}"}`]: 1,
        'driftbell_open_issues{reason="OutOfSyncManual",severity="warning"}': 0,
        'driftbell_deliveries_total{channel="slack",outcome="throttled"}': 1,
        'driftbell_deliveries_total{channel="slack",outcome="sent"}': 1,
        // It was due years before Driftbell was there to tell of it.
        'driftbell_delivery_delay_seconds_bucket{le="300",channel="slack"}': 1,
      }),
    );
    const exposed = await (await fetch(`${driftbell.url}/metrics`)).text();
    await run('promtool', ['check', 'metrics'], { home: tmpdir(), input: exposed });
    expect(exposed).not.toMatch(/shop|stage-|Novel/);

    const series = Object.keys(await scrape(driftbell));
    const queries: string[] = [
      ...parse(readFileSync('deploy/monitoring/alerts.yaml', 'utf8')).groups[0].rules,
      ...JSON.parse(readFileSync('deploy/monitoring/dashboard.json', 'utf8')).panels.flatMap(({ targets }) => targets),
    ].map(({ expr }) => expr);
    for (const query of queries.filter((each) => !each.includes('(up{'))) {
      const names = query.match(/\b(driftbell|process)_\w+/g)!;
      const used = series.filter((each) => names.includes(each.split('{')[0]));
      expect(new Set(used.map((each) => each.split('{')[0])), query).toEqual(new Set(names));
      const matchers = query.replaceAll('!=', '=').match(/\w+="[^"]*"/g) ?? [];
      const groupings = [...query.matchAll(/by \((.*?)\)/g)].flatMap(([, list]) =>
        list.split(', ').map((label) => `${label}=`),
      );
      for (const label of [...matchers, ...groupings].filter((each) => !each.startsWith('job='))) {
        expect(used.join(), query).toContain(label);
      }
    }
    const documented = readFileSync('docs/operations.md', 'utf8').match(/(?<=^\| `)(driftbell|process)_\w+/gm);
    expect(new Set(documented)).toEqual(new Set(exposed.match(/(?<=^# TYPE )\w+/gm)));
  },
);

test.concurrent(
  'requests past the size limits are refused unread, and huge objects give small messages',
  async (context) => {
    const { expect } = context;
    const stage = await setStage(context);
    const hook = stage.own(await startHookServer());
    await stage.addApp('huge', { sync: 'OutOfSync' });
    await stage.setStatus('huge', {
      conditions: [
        { type: 'InvalidSpecError', message: 'wörd '.repeat(50_000), lastTransitionTime: '2020-01-01T00:00:00Z' },
      ],
    });
    await stage.addApp('wide', { sync: 'OutOfSync' });
    const resource = { version: 'v1', kind: 'ConfigMap', namespace: stage.namespace, status: 'OutOfSync' };
    const resources = Array.from({ length: 2000 }, (_, index) => ({ ...resource, name: `${index}`.padEnd(250, 'x') }));
    await stage.setStatus('wide', { resources });
    const driftbell = await stage.run({
      receivers: { hook: { webhook: { url: hook.url } } },
      routes: [{ to: 'hook' }],
    });
    await waitFor('both', () => new Set(hook.requests.map(({ body }) => body.issue.subject.name)).size === 2);
    for (const { raw } of hook.requests) expect(Buffer.byteLength(raw)).toBeLessThan(80_000);

    /** The request is never finished, so only an early answer can come. */
    async function statusOf(request: string) {
      const socket = connect(Number(new URL(driftbell.url).port), '127.0.0.1');
      socket.write(`POST /slack/actions HTTP/1.1\r\nhost: x\r\n${request}`);
      return (await text(socket)).split(' ')[1];
    }
    const over = 256 * 1024 + 1;
    expect(await statusOf(`content-length: ${over}\r\n\r\n`)).toBe('413');
    expect(await statusOf(`transfer-encoding: chunked\r\n\r\n${over.toString(16)}\r\n${'x'.repeat(over)}`)).toBe('413');
    expect(await statusOf(`x-long: ${'x'.repeat(17_000)}`)).toBe('431');
    expect(await statusOf('content-length: 5\r\n\r\nx')).toBe('408');
    const atLimit = await fetch(`${driftbell.url}/slack/actions`, { method: 'POST', body: 'x'.repeat(over - 1) });
    expect(atLimit.status).toBe(401);
  },
);
