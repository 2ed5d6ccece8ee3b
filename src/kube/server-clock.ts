import type { IncomingMessage } from 'node:http';
import { isInFuture } from '../lib/time.ts';
import type { ApiServer } from './connect.ts';

/** Each server's time, less the monotonic clock's, as of its last answer. */
const origins = new WeakMap<ApiServer, number>();

export function noteServerTime(api: ApiServer, { headers }: IncomingMessage): void {
  const date = Date.parse(headers.date ?? '');
  if (Number.isFinite(date)) origins.set(api, date - performance.now());
}

/** How far our time is ahead of the cluster's, which dates its objects. It is 0 if that is little, or not known. */
export function clockAheadOf(api: ApiServer): number {
  const serverNow = (origins.get(api) ?? Infinity) + performance.now();
  return isInFuture(Date.now(), serverNow) ? Math.round(Date.now() - serverNow) : 0;
}
