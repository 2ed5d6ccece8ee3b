import { hash } from 'node:crypto';
import { CronExpressionParser } from 'cron-parser';
import type { Config } from '../config/schema.ts';
import { buildDigest } from '../issues/digest.ts';
import type { Engine } from '../issues/engine.ts';
import { isSighted } from '../model/sight.ts';
import { digestMark, oweDigest } from '../store/digests.ts';
import { resolvedSince } from '../store/issues.ts';
import { targetsOf } from './receivers.ts';
import type { Runtime } from './runtime.ts';

type Schedule = Config['digests'][number];

/** After downtime the digest waits this long for fresh facts. Then it goes anyway, and says what it could not see. */
const WAIT_FOR_SIGHT = 30_000;
export const DAY = 86_400_000;

function nextTime({ schedule, timezone }: Schedule, after: number): number {
  return CronExpressionParser.parse(schedule, { currentDate: after, tz: timezone }).next().getTime();
}

/** Returns a step that makes each due digest owed, once however many times were missed, and says when to come back. */
export function createDigestClock({
  config,
  redis,
  queues,
  log,
}: Runtime): (engine: Engine, now: number) => Promise<number> {
  const notBefore = new Map<Schedule, number>();
  let waitingSince: number | undefined;
  let lastEngine: Engine | undefined;

  function isReady({ world }: Engine, now: number): boolean {
    if ([...world.values()].every(({ sight }) => isSighted(sight))) return true;
    waitingSince ??= now;
    return now - waitingSince >= WAIT_FOR_SIGHT;
  }

  async function check(schedule: Schedule, engine: Engine, now: number): Promise<number> {
    const name = hash('sha1', JSON.stringify([schedule.to, schedule.schedule, schedule.timezone, schedule.match]));
    const mark = await digestMark(redis, name, now);
    const dueAt = nextTime(schedule, mark.through);
    if (now < dueAt) return dueAt;
    if (!isReady(engine, now)) return now + 500;
    const from = mark.sent ? mark.through : Math.min(mark.through, now - DAY);
    const request = { from, to: now, timezone: schedule.timezone, match: schedule.match };
    await oweDigest(redis, name, mark, buildDigest(engine, await resolvedSince(redis, from), request), schedule.to);
    log.info({ to: schedule.to }, 'digest due');
    await Promise.all(targetsOf(config, schedule.to).map((target) => queues.remind(target)));
    return now + 500;
  }

  return async (engine, now) => {
    // A new engine can mean an emptied store. A mark that was set again only at the hour would skip that digest.
    if (engine !== lastEngine) notBefore.clear();
    lastEngine = engine;
    for (const schedule of config.digests) {
      if (now >= (notBefore.get(schedule) ?? 0)) notBefore.set(schedule, await check(schedule, engine, now));
    }
    const next = Math.min(...notBefore.values());
    if (next > now + 500) waitingSince = undefined;
    return next;
  };
}
