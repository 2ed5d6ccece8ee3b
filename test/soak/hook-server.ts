import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { refusedBy } from './poison.ts';

/** `path` names the receiver. */
export type HookCall = { path: string; at: number; isRefused: boolean; body: any };

/** Takes every event but the poisoned ones, which get a 400 or a 500 by their number. */
export async function startHooks() {
  const calls: HookCall[] = [];
  async function answer(path: string, raw: string) {
    const body = JSON.parse(raw);
    const [poisoned] = refusedBy('webhook').exec(body.issue.key) ?? [];
    calls.push({ path, at: Date.now(), isRefused: Boolean(poisoned), body });
    return !poisoned ? 200 : /[02468]$/.test(poisoned) ? 400 : 500;
  }
  const server = createServer((request, response) => {
    text(request)
      .then((raw) => answer(request.url!.slice(1), raw))
      .then(
        (status) => response.writeHead(status).end(),
        () => response.destroy(),
      );
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    calls,
    close: async () => server.close().closeAllConnections(),
  };
}
