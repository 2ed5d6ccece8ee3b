import { EventEmitter, once } from 'node:events';
import { createServer } from 'node:http';
import { freePort } from '../scripts/rig/ports.ts';
import { sleep } from '../scripts/rig/wait.ts';
import { someOf } from '../src/lib/text.ts';
import { withBody } from '../test/support/with-body.ts';
import type { Delay } from './delays.ts';
import { until } from './until.ts';

/** Takes webhooks on any path, and gives its URL. */
async function listen(onBody: (body: string) => void): Promise<string> {
  const server = createServer(
    withBody((_, response, body) => {
      onBody(body);
      response.end();
    }),
  );
  const port = await freePort();
  await once(server.listen(port, '127.0.0.1'), 'listening');
  return `http://127.0.0.1:${port}`;
}

/** `heard` holds the occurrences that Driftbell's webhooks were about, and `next` waits for one. */
export async function startWebhooks(): Promise<{ url: string; heard: Set<string>; next: () => Promise<unknown> }> {
  const news = new EventEmitter();
  const heard = new Set<string>();
  const url = await listen((body) => {
    heard.add((JSON.parse(body) as { occurrence: string }).occurrence);
    news.emit('webhook');
  });
  return { url, heard, next: () => once(news, 'webhook', { signal: AbortSignal.timeout(60_000) }) };
}

/** Takes any product's webhooks. It is told of an Application by the first that holds its name. */
export type Recipient = {
  url: string;
  untilTold: (apps: { name: string }[]) => Promise<void>;
  /** From each time in `failedAt`. It waits up to `patienceMs` for those that it has not been told of. */
  delays: (failedAt: Map<string, number>, patienceMs: number) => Promise<Delay[]>;
};

export async function startRecipient(): Promise<Recipient> {
  const toldAt = new Map<string, number>();
  const url = await listen((body) => {
    const now = performance.now();
    for (const name of body.match(/app-\d{5}/g) ?? []) if (!toldAt.has(name)) toldAt.set(name, now);
  });
  async function delays(failedAt: Map<string, number>, patienceMs: number): Promise<Delay[]> {
    const deadline = performance.now() + patienceMs;
    while (performance.now() < deadline && ![...failedAt.keys()].every((name) => toldAt.has(name))) await sleep(100);
    return [...failedAt].map(([name, at]) => {
      const told = toldAt.get(name);
      if (told !== undefined && told < at) throw new Error(`A webhook named ${name} before it failed`);
      return { ms: (told ?? performance.now()) - at, posted: told !== undefined };
    });
  }
  function untilTold(apps: { name: string }[]): Promise<void> {
    const untold = (): string[] => apps.map(({ name }) => name).filter((name) => !toldAt.has(name));
    const seen = (): string => `none has named ${someOf(untold(), 3)}`;
    return until('every webhook has come', [], () => apps.every(({ name }) => toldAt.has(name)), seen);
  }
  return { url, untilTold, delays };
}
