import { once } from 'node:events';
import { createServer, type IncomingMessage, type Server } from 'node:http';
import { getRequestListener, type HttpBindings } from '@hono/node-server';
import { Hono, type Context, type MiddlewareHandler } from 'hono';
import type { Logger } from 'pino';
import type { Config } from '../config/schema.ts';
import { UserError } from '../lib/user-error.ts';
import { capConnections, MAX_BODY_BYTES, MOST_CONNECTIONS } from './connections.ts';

export type Reply = { status: number; body?: string; type?: string };

export type Handler = (request: IncomingMessage, body: Buffer) => Promise<Reply> | Reply;

/** Keyed like `GET /healthz`. */
export type Handlers = Record<string, Handler>;

type HttpEnv = { Bindings: HttpBindings; Variables: { body: Buffer } };

/** Answers a request for any path that no handler has. */
export type Fallback = (request: Request, bindings: HttpBindings) => Promise<Response> | Response;

type Address = Config['http']['listen'];

/** `moveTo` rejects if the new address cannot be used, and the old one then still answers. */
type Listener = {
  address(): ReturnType<Server['address']>;
  moveTo(next: Address): Promise<void>;
  close(): void;
};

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

export function responseOf({ status, body, type = 'text/plain; charset=utf-8' }: Reply): Response {
  const headers = { 'content-type': type, ...(status === 413 && { connection: 'close' }) };
  return new Response(body, { status, headers });
}

/** Unlike Hono's bodyLimit, it reads every request to its end, by which `capConnections` knows one that waits for us. */
export const withBody: MiddlewareHandler<HttpEnv> = async (c, next) => {
  const body = await readBody(c.env.incoming);
  if (!body) return responseOf({ status: 413, body: `The body is over ${MAX_BODY_BYTES} bytes.\n` });
  c.set('body', body);
  return next();
};

export function logFailure(log: Logger, request: IncomingMessage, error: Error): void {
  // A client that hangs up, or is cut off, is no fault of ours.
  log[request.complete ? 'warn' : 'debug']({ error: error.message }, 'request failed');
}

function routerOf(handlers: Handlers, log: () => Logger, fallback?: Fallback): Hono<HttpEnv> {
  // The path as it was sent: an Ingress that lets /api/ through must not thereby let /api/%2e%2e/metrics through.
  const router = new Hono<HttpEnv>({ getPath: (_, options) => options?.env?.incoming.url?.split('?')[0] ?? '' });
  const routes = Object.entries(handlers).map(([key, handler]) => {
    const [method = '', path = ''] = key.split(' ');
    return { method, path, handler };
  });
  for (const { method, path, handler } of routes) {
    router.on(method, path, withBody, async (c) => responseOf(await handler(c.env.incoming, c.var.body)));
  }
  for (const { path } of routes) router.all(path, () => responseOf({ status: 405 }));
  router.notFound((c: Context<HttpEnv>) => fallback?.(c.req.raw, c.env) ?? responseOf({ status: 404 }));
  return router.onError((error, c) => {
    logFailure(log(), c.env.incoming, error);
    return responseOf({ status: 503 });
  });
}

async function bind({ host, port }: Address, router: Hono<HttpEnv>): Promise<Server> {
  // The channels use the global Request and Response too, and Node's own timeouts deal with a body that is not read.
  const options = { hostname: 'localhost', overrideGlobalObjects: false, autoCleanupIncoming: false };
  const onRequest = getRequestListener(router.fetch, options);
  const server = createServer(TIMEOUTS, (request, response) => {
    // Hono refuses a Host that is not spelt as in a URL, as a probe's IPv6 address may be.
    request.headers.host = URL.parse(`http://${request.headers.host ?? ''}`)?.host;
    void onRequest(request, response);
  });
  capConnections(server.setTimeout(SILENT_MS));
  try {
    await once(server.listen(port, host, MOST_CONNECTIONS), 'listening');
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    throw new UserError(`Cannot listen on ${host}:${port}: ${code ?? message}. Set http.listen to a free address.`);
  }
  return server;
}

export async function listen(
  first: Address,
  handlers: Handlers,
  log: () => Logger,
  fallback?: Fallback,
): Promise<Listener> {
  const router = routerOf(handlers, log, fallback);
  let address = first;
  let server = await bind(address, router);
  return {
    address: () => server.address(),
    async moveTo(next) {
      if (next.host === address.host && next.port === address.port) return;
      const old = server;
      // On one port, our own listener would be in the way.
      if (next.port === address.port) old.close();
      try {
        server = await bind(next, router);
      } catch (error) {
        if (!old.listening) server = await bind(address, router);
        throw error;
      }
      address = next;
      old.close();
    },
    close: () => void server.close(),
  };
}
