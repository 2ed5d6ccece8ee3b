import { setTimeout as sleep } from 'node:timers/promises';
import type { Crew } from './crew.ts';
import type { Reply, Routes } from './http.ts';
import { wedgedAmong } from './wedges.ts';

/** Slack waits three seconds for an answer. */
const ANSWER_WITHIN = 2500;

export function inTime(reply: Promise<Reply>): Promise<Reply> {
  const noRedis = { status: 503, body: 'Redis does not answer\n' };
  return Promise.race([reply.catch(() => noRedis), sleep(ANSWER_WITHIN, noRedis, { ref: false })]);
}

function verdict(complaint: string | undefined): Reply {
  return { status: complaint ? 503 : 200, body: `${complaint || 'ok'}\n` };
}

function liveness({ runtime }: Crew): Reply {
  return verdict(
    wedgedAmong(runtime.health.stalls)
      .map((part) => `${part} is wedged`)
      .join('\n'),
  );
}

async function readiness({ runtime, watchers }: Crew): Promise<Reply> {
  await runtime.redis.ping();
  return verdict(watchers.map((watcher) => watcher.whyNotReady()).find(Boolean));
}

/** `crew` gives the one that is running now. */
export function routesOf(crew: () => Crew): Routes {
  let scraper: Promise<(crew: Crew) => Promise<Reply>> | undefined;
  return {
    'GET /healthz': () => liveness(crew()),
    'GET /readyz': () => inTime(readiness(crew())),
    'GET /metrics': async () => {
      scraper ??= import('./metrics.ts').then(({ createScraper }) => createScraper());
      return (await scraper)(crew());
    },
    'POST /slack/actions': (request, body) => crew().onSignedClick(request, body),
  };
}
