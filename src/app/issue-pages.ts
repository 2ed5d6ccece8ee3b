import { z } from 'zod';
import { ISSUE_STATES, SEVERITIES } from '../model/issue.ts';
import { readListing, saveListing } from '../store/listings.ts';
import type { App } from './app.ts';
import { readCursor, writeCursor, type Paging } from './cursors.ts';
import { listOrder } from './issue-list.ts';
import type { Listed } from './issue-order.ts';

const Cursor = z.object({
  listing: z.string().optional(),
  offset: z.int().min(0),
  last: z.object({
    id: z.string(),
    key: z.string(),
    state: z.enum(ISSUE_STATES),
    severity: z.enum(SEVERITIES),
    firstSeen: z.number(),
  }),
});

/** The first `most` of these IDs that are still in the list. Usually they are among the very first. */
function inOrderOf(ids: string[], list: readonly Listed[], most: number, tried = 2 * most): Listed[] {
  const byId = new Map<string, Listed | undefined>(ids.slice(0, tried).map((id) => [id, undefined]));
  for (const each of list) if (byId.has(each.id)) byId.set(each.id, each);
  const found = [...byId.values()].filter((each) => each !== undefined);
  return found.length >= most || tried >= ids.length ? found.slice(0, most) : inOrderOf(ids, list, most, ids.length);
}

/**
 * A page of issues that are in `listOrder`. An issue moves in that order when its severity or state changes, so later
 * pages keep the order that the first one had. If Redis no longer has that, they go on after the last issue shown.
 */
export async function pageOf(
  { redis }: App,
  sorted: readonly Listed[],
  { limit, cursor }: Paging,
): Promise<{ page: Listed[]; next?: string }> {
  const from = readCursor(Cursor, cursor);
  const saved = from?.listing ? await readListing(redis, from.listing).catch(() => undefined) : undefined;
  const rest = saved
    ? inOrderOf(saved.slice(from?.offset), sorted, limit + 1)
    : sorted.filter((each) => !from || listOrder(each, from.last) > 0);
  const ids = saved ?? rest.map(({ id }) => id);
  const page = rest.slice(0, limit);
  const last = page.at(-1);
  if (!last || rest.length <= limit) return { page };
  const listing = saved ? from?.listing : await saveListing(redis, ids).catch(() => undefined);
  return { page, next: writeCursor(Cursor, { listing, offset: ids.indexOf(last.id) + 1, last }) };
}
