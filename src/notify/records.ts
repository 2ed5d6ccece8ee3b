import type { Redis } from 'ioredis';
import type { Delivery } from '../model/delivery.ts';
import type { Issue } from '../model/issue.ts';
import { readAndRepairDeliveries } from '../store/deliveries.ts';
import { occurrences } from '../store/issues.ts';
import type { Receiver } from './receivers.ts';

// Reads many records at once, so that one that is corrupt stops no other.

export function deliveriesOf({ runtime: { redis, log }, name }: Receiver, ids: string[]): Promise<Delivery[]> {
  return readAndRepairDeliveries(redis, name, ids, (id) =>
    log.warn({ receiver: name, id }, 'replaced a corrupt delivery record'),
  );
}

/** Each occurrence, or why it cannot be decoded. One that has expired has neither. */
export async function eachOccurrence(redis: Redis, ids: string[]): Promise<{ issue?: Issue; error?: Error }[]> {
  try {
    return (await occurrences(redis, ids)).map((issue) => ({ issue }));
  } catch (error) {
    if (!(error instanceof SyntaxError || error instanceof TypeError)) throw error;
    // The parser's own words quote the record.
    if (ids.length === 1) return [{ error: new Error('the stored issue is corrupt') }];
    const halves = [ids.slice(0, ids.length >> 1), ids.slice(ids.length >> 1)];
    return (await Promise.all(halves.map((half) => eachOccurrence(redis, half)))).flat();
  }
}
