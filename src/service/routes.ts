import { setTimeout as sleep } from 'node:timers/promises';
import type { Reply, Routes } from './http.ts';
import type { Runtime } from './runtime.ts';
import type { Watcher } from './watcher.ts';

/** Slack waits three seconds for an answer. */
const ANSWER_WITHIN = 2500;

function inTime(reply: Promise<Reply>): Promise<Reply> {
  const noRedis = { status: 503, body: 'Redis does not answer\n' };
  return Promise.race([reply.catch(() => noRedis), sleep(ANSWER_WITHIN, noRedis, { ref: false })]);
}

async function readiness({ redis }: Runtime, watchers: Watcher[]): Promise<Reply> {
  await redis.ping();
  const why = watchers.map((watcher) => watcher.whyNotReady()).find(Boolean);
  return { status: why ? 503 : 200, body: `${why ?? 'ok'}\n` };
}

async function clickRoute(runtime: Runtime): Promise<Routes[string]> {
  const signingSecret = runtime.config.slack?.signingSecret;
  if (!signingSecret) return () => ({ status: 401 });
  const { readSignedClick } = await import('../channels/slack/signed-request.ts');
  const { onClick } = await import('./clicks.ts');
  return ({ headers }, rawBody) => {
    const { status, click } = readSignedClick({ signingSecret, headers, rawBody, now: Date.now() });
    return click ? inTime(onClick(runtime, click).then(() => ({ status }))) : { status };
  };
}

export async function routesOf(runtime: Runtime, watchers: Watcher[]): Promise<Routes> {
  return {
    'GET /healthz': () => ({ status: 200, body: 'ok\n' }),
    'GET /readyz': () => inTime(readiness(runtime, watchers)),
    'POST /slack/actions': await clickRoute(runtime),
  };
}
