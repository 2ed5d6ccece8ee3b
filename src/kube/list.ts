import { STATUS_CODES } from 'node:http';
import { setImmediate } from 'node:timers/promises';
import { z } from 'zod';
import type { ApiServer } from './connect.ts';
import { parsedItems, readListBody, type ListBody } from './list-body.ts';
import { requestJson, TooLarge, type ApiResponse } from './request.ts';

/** Each page costs the API server a pass over what is left. A small one fits a response even at etcd's 1.5 MiB each. */
const PAGE_SIZES = { usual: 500, small: 150 };

/** `olderPaths` are those of the kind's older versions. */
export type ListSource = { path: string; olderPaths?: string[]; fieldSelector?: string; labelSelector?: string };
/** Some of a page's items. `path` is the one that was served, and so the one to watch. */
type Part = { items: unknown[]; resourceVersion: string; path: string; endsPage: boolean };

const Status = z.object({ message: z.string().min(1) });
const Served = z.object({ resources: z.array(z.object({ name: z.string() })) });
const List = z.object({
  metadata: z.object({ resourceVersion: z.string().min(1), continue: z.string().optional() }),
  items: z.array(z.unknown()).nullable(),
});
type List = z.output<typeof List> & Pick<ListBody, 'cuts'>;

/** The API server answered, and said no. */
export class ApiError extends Error {
  readonly status: number;
  readonly retryAfterMs?: number;

  constructor(status: number, body: unknown, retryAfterMs?: number) {
    super(`HTTP ${status}: ${Status.safeParse(body).data?.message ?? STATUS_CODES[status] ?? 'no reason given'}`);
    this.status = status;
    this.retryAfterMs = retryAfterMs;
  }
}

/** RBAC answers before routing does, so a CRD that is not installed is forbidden too. Anyone may read discovery. */
async function isUninstalled(api: ApiServer, path: string, signal?: AbortSignal): Promise<boolean> {
  const [, root, plural] = /^(\/apis\/[^/.]+\.[^/]+\/[^/]+)(?:\/.*)?\/([^/]+)$/.exec(path) ?? [];
  if (!root) return false;
  const { status, body } = await requestJson(api, { path: root, signal });
  return status === 404 || Served.safeParse(body).data?.resources.every(({ name }) => name !== plural) === true;
}

async function readPage(
  api: ApiServer,
  source: ListSource,
  from: string | undefined,
  signal?: AbortSignal,
): Promise<List> {
  const { path, fieldSelector, labelSelector } = source;
  const ask = (limit: number): Promise<ApiResponse> =>
    requestJson(api, {
      path,
      query: { fieldSelector, labelSelector, limit, continue: from },
      signal,
      read: readListBody,
    });
  const { status, body, retryAfterMs } = await ask(PAGE_SIZES.usual).catch((error: unknown) => {
    if (error instanceof TooLarge) return ask(PAGE_SIZES.small);
    throw error;
  });
  if (status === 403 && (await isUninstalled(api, path, signal))) throw new ApiError(404, undefined);
  if (status !== 200) throw new ApiError(status, body, retryAfterMs);
  const { outline, cuts } = body as ListBody;
  // A proxy's login page must not pass for an empty list, which would say that everything was deleted.
  const list = List.safeParse(outline).data;
  if (!list) throw new Error('the answer is not a Kubernetes list');
  if (from && list.metadata.continue === from) throw new Error('the server sent the same page twice');
  return { ...list, cuts };
}

/** The first page of the newest version that is served. */
async function readFirstPage(api: ApiServer, source: ListSource, signal?: AbortSignal): Promise<[ListSource, List]> {
  try {
    return [source, await readPage(api, source, undefined, signal)];
  } catch (error) {
    const [path, ...olderPaths] = source.olderPaths ?? [];
    if (path === undefined || !(error instanceof ApiError) || error.status !== 404) throw error;
    return readFirstPage(api, { ...source, path, olderPaths }, signal);
  }
}

/** One consistent snapshot, in small parts. It asks for no resourceVersion, as "0" makes the server ignore the limit. */
export async function* listPages(api: ApiServer, wanted: ListSource, signal?: AbortSignal): AsyncGenerator<Part> {
  const [source, first] = await readFirstPage(api, wanted, signal);
  let coming: Promise<List> | undefined = Promise.resolve(first);
  while (coming) {
    const { items, metadata, cuts }: List = await coming;
    // The server prepares the next page while the caller works on this one. A caller that stops never awaits it.
    coming = metadata.continue ? readPage(api, source, metadata.continue, signal) : undefined;
    coming?.catch(() => {});
    if (coming) await setImmediate();
    let left = items?.length ?? 0;
    for (const part of parsedItems(items ?? [], cuts)) {
      left -= part.length;
      yield { items: part, resourceVersion: metadata.resourceVersion, path: source.path, endsPage: left === 0 };
    }
  }
}
