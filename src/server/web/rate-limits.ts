import type { Context } from 'hono';
import { RateLimiterMemory, type RateLimiterRes } from 'rate-limiter-flexible';
import type { WebEnv } from './context.ts';
import { refuse } from './refusals.ts';

/**
 * Requests in ten seconds, on each replica. They are counted apart, so that no flood of one kind holds up another,
 * even when a proxy gives every client the same address.
 */
export const RATES = { credential: 1000, refused: 200, provider: 50 };

/** Gives the answer for a request that is past the limit. */
type RateLimit = (c: Context<WebEnv>, key?: string) => Promise<Response | undefined>;

/** A proxy adds the address that it saw to the end of X-Forwarded-For. */
function addressOf(c: Context<WebEnv>): string {
  const forwarded = c.req.header('x-forwarded-for')?.split(',').at(-1) ?? '';
  return `${c.env.incoming.socket.remoteAddress} ${forwarded.trim().slice(0, 64)}`;
}

export function createRateLimit(kind: keyof typeof RATES): RateLimit {
  const limiter = new RateLimiterMemory({ points: RATES[kind], duration: 10 });
  return (c, key = addressOf(c)) =>
    limiter.consume(key).then(
      () => undefined,
      ({ msBeforeNext }: RateLimiterRes) => {
        const seconds = Math.max(1, Math.ceil(msBeforeNext / 1000));
        c.header('retry-after', String(seconds));
        return refuse(c, 429, `There were too many requests. Try again in ${seconds} s.`);
      },
    );
}
