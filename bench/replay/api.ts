// Stands in for API servers, at rates that a real one cannot reach. Each cluster has a port of its own.
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createSecureServer, type Http2ServerRequest, type Http2ServerResponse } from 'node:http2';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { collectionOf, type Collection, type Selection } from './collection.ts';
import { DISCOVERY, TYPES } from './kinds.ts';

/** What a cluster answers with a 500. */
export type Fault = 'watches' | 'everything';
/** `lists` are those of Applications. */
export type Counts = { lists: number; refused: number };

/** A kind that is left out has no objects. */
export type Collections = Partial<Record<keyof typeof TYPES, Collection>>;

const PATH = /^\/(?:api|apis(?=\/[^/]+\/v))\/((?:[^/]+\/)?v\w+)(?:\/namespaces\/([^/]+))?\/(\w+)$/;
const EMPTY = new Map(Object.entries(TYPES).map(([plural, type]) => [plural, collectionOf(type, [], () => [])]));
const INTERNAL_ERROR = {
  kind: 'Status',
  apiVersion: 'v1',
  status: 'Failure',
  message: 'etcdserver: no leader',
  code: 500,
};

/** Throws on what it cannot honour, which ends the run: an answer that ignored it would give a false figure. */
function selectionOf(
  { headers }: Http2ServerRequest,
  query: URLSearchParams,
  namespace?: string,
): Selection | undefined {
  const fields = query.get('fieldSelector') ?? '';
  const name = /^metadata\.name=([\w.-]+)$/.exec(fields)?.[1];
  const isPlain = (headers.accept ?? 'application/json') === 'application/json' && !headers['accept-encoding'];
  if (!isPlain || (fields && !name) || query.get('labelSelector') || query.has('sendInitialEvents')) {
    throw new Error(`Teach the replay server ${query.toString()}, as ${headers.accept} ${headers['accept-encoding']}`);
  }
  if (!name && !namespace) return undefined;
  return (object) => object.name === (name ?? object.name) && object.namespace === (namespace ?? object.namespace);
}

/** Prints the ports once all listen. On any of them, the harness calls one of `commands` with POST /NAME. */
export async function serveClusters(
  clusters: Collections[],
  commands: Record<string, (body: any) => unknown>,
): Promise<void> {
  const counts: Counts = { lists: 0, refused: 0 };
  const faults = new Map<number, Fault>();
  const openWatches = clusters.map(() => new Set<Http2ServerResponse>());
  const allCommands: typeof commands = {
    ...commands,
    counts: () => counts,
    break({ cluster, fault }: { cluster: number; fault: Fault }) {
      faults.set(cluster, fault);
      for (const response of openWatches[cluster]!) response.end();
    },
  };

  async function answer(cluster: number, request: Http2ServerRequest, response: Http2ServerResponse): Promise<unknown> {
    const { pathname, searchParams: query } = new URL(request.url, 'https://127.0.0.1');
    response.setHeader('content-type', 'application/json');
    if (request.method === 'POST') {
      return response.end(JSON.stringify((await allCommands[pathname.slice(1)]!(await json(request))) ?? {}));
    }
    const isWatch = query.has('watch');
    if (faults.get(cluster) === 'everything' || (faults.has(cluster) && isWatch)) {
      counts.refused++;
      return response.writeHead(500).end(JSON.stringify(INTERNAL_ERROR));
    }
    if (DISCOVERY.has(pathname)) return response.end(JSON.stringify(DISCOVERY.get(pathname)));
    const [, apiVersion, namespace, plural = ''] = PATH.exec(pathname) ?? [];
    const collection = clusters[cluster]![plural as keyof Collections] ?? EMPTY.get(plural);
    if (!collection || collection.apiVersion !== apiVersion) {
      return response.writeHead(404, { 'content-type': 'text/plain' }).end('404 page not found\n');
    }
    const selects = selectionOf(request, query, namespace);
    if (!isWatch) {
      if (plural === 'applications' && !query.get('continue')) counts.lists++;
      return response.end(collection.list(query, selects));
    }
    // The types leave out this method, which both versions of HTTP have.
    (response as typeof response & { flushHeaders: () => void }).flushHeaders();
    openWatches[cluster]!.add(response.on('close', () => openWatches[cluster]!.delete(response)));
    return collection.watch(query, response, selects);
  }

  const options = {
    key: readFileSync('tls.key'),
    cert: readFileSync('tls.crt'),
    allowHTTP1: true,
    noDelay: true,
    maxSessionMemory: 1000,
  };
  const ports = clusters.map(async (_, cluster) => {
    const server = createSecureServer(options, (request, response) => void answer(cluster, request, response));
    await once(server.listen(0, '127.0.0.1'), 'listening');
    return (server.address() as AddressInfo).port;
  });
  console.log(JSON.stringify(await Promise.all(ports)));
}
