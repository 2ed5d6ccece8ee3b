import { once } from 'node:events';
import { createServer, type IncomingMessage, type Server } from 'node:http';
import type { Logger } from 'pino';
import type { Config } from '../config/schema.ts';
import { UserError } from '../lib/user-error.ts';
import { capConnections } from './connections.ts';

export type Reply = { status: number; body?: string; type?: string };

export type Handler = (request: IncomingMessage, body: Buffer) => Promise<Reply> | Reply;

/** Keyed like `GET /healthz`. */
export type Handlers = Record<string, Handler>;

type Address = Config['http']['listen'];

/** `moveTo` rejects if the new address cannot be used, and the old one then still answers. */
type Listener = {
  address(): ReturnType<Server['address']>;
  moveTo(next: Address): Promise<void>;
  close(): void;
};

/** A click carries its message, which Slack caps far below this. */
const MAX_BODY_BYTES = 256 * 1024;
/** Node looks for requests past their time only every 30 s unless told otherwise. */
const TIMEOUTS = { requestTimeout: 10_000, headersTimeout: 5000, connectionsCheckingInterval: 5000 };
/** Ends the connection of a client that does not read its answer. */
const SILENT_MS = 30_000;

async function readBody(request: IncomingMessage): Promise<Buffer | undefined> {
  if (Number(request.headers['content-length']) > MAX_BODY_BYTES) return undefined;
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of request.iterator({ destroyOnReturn: false }) as AsyncIterable<Buffer>) {
    size += chunk.length;
    if (size > MAX_BODY_BYTES) return undefined;
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

async function replyTo(request: IncomingMessage, routes: Handlers): Promise<Reply> {
  const path = request.url?.split('?')[0];
  const route = routes[`${request.method === 'HEAD' ? 'GET' : request.method} ${path}`];
  if (!route) return { status: Object.keys(routes).some((key) => key.endsWith(` ${path}`)) ? 405 : 404 };
  const body = await readBody(request);
  return body ? route(request, body) : { status: 413, body: `The body is over ${MAX_BODY_BYTES} bytes.\n` };
}

async function bind({ host, port }: Address, routes: Handlers, log: () => Logger): Promise<Server> {
  const server = createServer(TIMEOUTS, (request, response) => {
    void replyTo(request, routes)
      .catch((error: Error): Reply => {
        // A client that hangs up, or is cut off, is no fault of ours.
        log()[request.complete ? 'warn' : 'debug']({ error: error.message }, 'request failed');
        return { status: 503 };
      })
      .then(({ status, body, type = 'text/plain; charset=utf-8' }) => {
        response.writeHead(status, { 'content-type': type, ...(status === 413 && { connection: 'close' }) }).end(body);
      });
  });
  capConnections(server.setTimeout(SILENT_MS));
  try {
    await once(server.listen(port, host), 'listening');
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    throw new UserError(`Cannot listen on ${host}:${port}: ${code ?? message}. Set http.listen to a free address.`);
  }
  return server;
}

export async function listen(first: Address, routes: Handlers, log: () => Logger): Promise<Listener> {
  let address = first;
  let server = await bind(address, routes, log);
  return {
    address: () => server.address(),
    async moveTo(next) {
      if (next.host === address.host && next.port === address.port) return;
      const old = server;
      // On one port, our own listener would be in the way.
      if (next.port === address.port) old.close();
      try {
        server = await bind(next, routes, log);
      } catch (error) {
        if (!old.listening) server = await bind(address, routes, log);
        throw error;
      }
      address = next;
      old.close();
    },
    close: () => void server.close(),
  };
}
