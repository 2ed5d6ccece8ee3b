import { setTimeout as sleep } from 'node:timers/promises';
import { responseOf, type Fallback, type Handler, type Handlers, type Reply } from './http.ts';
import { onSignedCommand } from './slack/command-route.ts';
import { stuckAmong, stuckHere } from './stalls.ts';
import type { InstanceStatus } from './status.ts';
import type { createWeb } from './web/web.ts';

/** Slack waits three seconds for an answer. */
const ANSWER_WITHIN = 2500;

export function inTime(reply: Promise<Reply>): Promise<Reply> {
  const noRedis = { status: 503, body: 'Redis does not answer\n' };
  return Promise.race([reply.catch(() => noRedis), sleep(ANSWER_WITHIN, noRedis, { ref: false })]);
}

function healthReply(problem: string | undefined): Reply {
  return { status: problem ? 503 : 200, body: `${problem || 'ok'}\n` };
}

/** Names every stuck part, but fails only for one that a restart of this process may cure. */
function liveness(instance: InstanceStatus | undefined): Reply {
  const stalls = instance?.health.stalls ?? [];
  const lines = stuckAmong(stalls).map(({ part }) => `${part} is wedged\n`);
  if (stuckHere(stalls).length > 0) return { status: 503, body: lines.join('') };
  return { status: 200, body: `${lines.length > 0 ? 'ok here, but\n' : 'ok\n'}${lines.join('')}` };
}

async function readiness(instance: InstanceStatus): Promise<Reply> {
  await instance.runtime.redis.ping();
  const live = liveness(instance);
  const notReady = instance.watchers.map((watcher) => watcher.whyNotReady()).find(Boolean);
  return notReady && live.status === 200 ? healthReply(notReady) : live;
}

/** `current` gives the instance that is running now, or nothing before the first has started. */
export function handlersOf(current: () => InstanceStatus | undefined): Handlers {
  let scraper: Promise<(instance: InstanceStatus) => Promise<Reply>> | undefined;

  async function metrics(instance: InstanceStatus): Promise<Reply> {
    scraper ??= import('./metrics.ts').then(({ createScraper }) => createScraper());
    return (await scraper)(instance);
  }

  function onceStarted(
    answer: (instance: InstanceStatus, ...request: Parameters<Handler>) => ReturnType<Handler>,
  ): Handler {
    return (...request) => {
      const instance = current();
      return instance ? answer(instance, ...request) : healthReply('starting');
    };
  }

  return {
    'GET /healthz': () => liveness(current()),
    'GET /readyz': onceStarted((instance) => inTime(readiness(instance))),
    'GET /metrics': onceStarted(metrics),
    'POST /slack/actions': onceStarted((instance, ...request) => instance.onSignedClick(...request)),
    'POST /slack/commands': onceStarted(onSignedCommand),
  };
}

/** The API, the pages and sign-in. A service that nobody asks for them never loads them. */
export function webOf(current: () => InstanceStatus | undefined): Fallback {
  let web: Promise<ReturnType<typeof createWeb>> | undefined;
  return async (request, bindings) => {
    const router = await (web ??= import('./web/web.ts').then((module) => module.createWeb()));
    const instance = current();
    return instance ? router.fetch(request, { ...bindings, instance }) : responseOf(healthReply('starting'));
  };
}
