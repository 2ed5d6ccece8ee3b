import type { Priority } from '../model/summary.ts';
import { callsLeft } from '../store/rate-limits.ts';
import type { Receiver } from './receivers.ts';

/** Two are for the summaries. The others leave two more, so that a critical issue still gets its own message. */
const RESERVED: Record<Priority, number> = { critical: 2, other: 4 };

/**
 * How many more issues the rate limit can take singly. Where it is lower than the storm limit, a steady trickle would
 * otherwise use all of it, and the summaries and endings behind would never be sent.
 */
export async function sparePosts({ runtime, channel, capabilities }: Receiver, priority: Priority): Promise<number> {
  const limit = channel.rateLimits?.post;
  if (!limit || !capabilities.summarises || !capabilities.summarises.nearRateLimit) return Infinity;
  return (await callsLeft(runtime.redis, limit)) - RESERVED[priority];
}
