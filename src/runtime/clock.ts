import type { Redis } from 'ioredis';
import { readSharedClock, shareOffset } from '../store/clock.ts';

/** How far each of three clocks is ahead of Redis's: the replicas' common time, this process's, and this machine's. */
type Offsets = { shared?: number; running: number; system: number };

export type Clock = {
  /** Agrees on the time with the other replicas. Returns how far that has moved this process's time. */
  synchronise(redis: Redis): Promise<number>;
  /** How far this machine's clock is ahead of the time in use. */
  skewMs(): number;
};

export const SYNCHRONISE_EVERY = 1000;
/** Clocks that are this close count as the same. */
const TOLERANCE_MS = 1000;

/**
 * When clocks disagree, Redis's is the third opinion, and the one nearest to it wins. So a step away from Redis's clock
 * is ignored, and a correction is followed. A clock that only drifts is followed too, as it stays within the tolerance.
 */
export function agreedOffset({ shared, running, system }: Offsets, roundTripMs = 0): number {
  // Twice the tolerance, so that a clock at its edge does not step to and fro.
  const differs = shared !== undefined && Math.abs(shared - running) > 2 * TOLERANCE_MS + roundTripMs;
  const nearest = [running, system].reduce((a, b) => (Math.abs(b) < Math.abs(a) ? b : a), differs ? shared : running);
  return Math.abs(system - nearest) <= TOLERANCE_MS ? system : nearest;
}

/**
 * Makes `Date.now` advance with the monotonic clock, and step only when `synchronise` says so. It is replaced for the
 * whole process because BullMQ reads it too, and a job's time must mean the same as an issue's.
 */
export function startClock(): Clock {
  const systemNow = Date.now;
  let origin = systemNow() - performance.now();
  /** This process's offset when it last shared it. That changes by itself only if Redis's clock steps. */
  let lastShared: number | undefined;
  Date.now = () => {
    const [system, steady] = [systemNow(), Math.round(origin + performance.now())];
    return Math.abs(system - steady) < TOLERANCE_MS ? system : steady;
  };

  return {
    skewMs() {
      // The two readings are not of one instant, so a small difference is none.
      const skew = systemNow() - Date.now();
      return Math.abs(skew) < TOLERANCE_MS / 2 ? 0 : skew;
    },
    async synchronise(redis) {
      const askedAt = performance.now();
      const read = await readSharedClock(redis);
      const roundTrip = performance.now() - askedAt;
      const redisNow = Math.round(read.redisAt + roundTrip / 2);
      const [running, system] = [Date.now() - redisNow, systemNow() - redisNow];
      // The stored offset may be from before that step.
      const hasRedisStepped = Math.abs(running - (lastShared ?? running)) > TOLERANCE_MS + roundTrip;
      const offset = agreedOffset({ shared: hasRedisStepped ? undefined : read.offset, running, system }, roundTrip);
      if (offset === system || offset !== running) origin = redisNow + offset - performance.now();
      // A slow answer says too little about Redis's clock for others to go by. The next call tries again.
      if (roundTrip < TOLERANCE_MS) {
        const shared = offset === read.offset ? Promise.resolve() : shareOffset(redis, read, offset);
        shared.then(
          () => (lastShared = offset),
          () => {},
        );
      }
      return Math.abs(offset - running) > TOLERANCE_MS ? offset - running : 0;
    },
  };
}
