import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pino } from 'pino';
import { removeScratch, scratchFolder } from '../../scripts/rig/scratch.ts';
import { loadConfig } from '../../src/config/load.ts';
import { factFrom } from '../../src/kinds/tracker.ts';
import { HOUR } from '../../src/lib/time.ts';
import { createCounters } from '../../src/runtime/counters.ts';
import { webOf } from '../../src/server/endpoints.ts';
import { createHealth } from '../../src/server/health.ts';
import { listen } from '../../src/server/http.ts';
import { createEvaluator } from '../../src/service/evaluator.ts';
import { openRedis } from '../../src/store/connection.ts';
import { storeReports } from '../../src/store/facts.ts';
import { keys } from '../../src/store/keys.ts';
import { takeLeases } from '../../src/store/lease.ts';
import { startRedis } from './cluster.ts';

export const TOKENS = { operator: 'operator-0123456789abcdef0123456789', viewer: 'viewer-0123456789abcdef0123456789' };

/** The real listener on a real Redis. The test plays the watcher, and says when the evaluator runs. */
export async function startApi(settings: object = {}) {
  const server = await startRedis();
  const folder = scratchFolder('api');
  const configFile = join(folder, 'driftbell.yaml');
  const tokens = [
    { name: 'ci', token: TOKENS.operator, role: 'operator' },
    { name: 'grafana', token: TOKENS.viewer, role: 'viewer' },
  ];
  const base = { clusters: [{ name: 'prod' }], redis: { url: server.url }, web: { tokens }, resolveAfter: '0s' };
  writeFileSync(configFile, JSON.stringify({ ...base, evidence: { enabled: false }, ...settings }));
  const config = loadConfig({ config: configFile });
  const redis = await openRedis(config.redis);
  const [stopping, log, health] = [new AbortController(), pino({ level: 'silent' }), createHealth()];
  const listeners: { close(): void }[] = [];

  const newRuntime = (): any => ({
    config,
    redis,
    log,
    counters: createCounters(),
    // No worker takes jobs.
    queues: { enqueue: async () => {} },
    signal: AbortSignal.any([stopping.signal]),
  });

  /** A replica that runs no worker, and shares only Redis with the others. */
  async function replica() {
    const instance: any = { runtime: newRuntime(), health, watchers: [] };
    const web = webOf(() => instance);
    const listener = await listen({ host: '127.0.0.1', port: 0 }, {}, () => log, web);
    listeners.push(listener);
    const url = `http://127.0.0.1:${(listener.address() as any).port}`;

    /** `line` is like `GET /issues?q=shop`. */
    async function ask(line: string, body?: unknown, headers: Record<string, string> = {}) {
      const [method, path] = line.split(' ');
      const response = await fetch(`${url}/api/v1${path}`, {
        method,
        headers: {
          authorization: `Bearer ${TOKENS.operator}`,
          ...(body !== undefined && { 'content-type': 'application/json' }),
          ...headers,
        },
        body: typeof body === 'object' ? JSON.stringify(body) : (body as string),
      });
      const text = await response.text();
      const json = response.headers.get('content-type')?.includes('json') ? JSON.parse(text) : undefined;
      return { status: response.status, headers: response.headers, text, json };
    }
    return { url, ask, runtime: instance.runtime };
  }

  const lease = { cluster: 'prod', process: 'test', attempt: 1 };
  const live = ['Application', 'AppProject', 'ConfigMap'].map((kind) => ({ kind, state: 'live', since: 0 }));

  /** Stores Applications as their watcher would. */
  async function watch(applications: any[], watches: any[] = live) {
    const writes = applications.map((each) => ({
      ref: `${each.metadata.namespace}/${each.metadata.name}`,
      fact: factFrom('prod', 'Application', each, Date.now()),
    }));
    await takeLeases(redis, [lease]);
    await storeReports(redis, [{ lease, lastEventAt: Date.now(), watches, facts: { kind: 'Application', writes } }]);
    await redis.pexpire(keys.lease('prod'), HOUR);
  }

  const evaluate = createEvaluator(newRuntime(), () => {});
  await watch([]);

  async function close() {
    stopping.abort();
    for (const listener of listeners) listener.close();
    redis.disconnect();
    await server.close();
    removeScratch(folder);
  }

  return { ...(await replica()), replica, server, redis, health, configFile, watch, evaluate, close };
}

export type Api = Awaited<ReturnType<typeof startApi>>;
