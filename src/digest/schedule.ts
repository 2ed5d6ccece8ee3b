import { hash } from 'node:crypto';
import { CronExpressionParser } from 'cron-parser';
import type { Config } from '../config/schema.ts';
import type { Engine } from '../engine/engine.ts';
import { DAY } from '../lib/time.ts';
import { isQuiet } from '../model/digest.ts';
import { ofTeam } from '../model/teams.ts';
import { isVisible } from '../model/watch.ts';
import { enqueueReceivers } from '../notify/receivers.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { digestMark, makeDigestDue, readPast, recordOpen, type Series } from '../store/digests.ts';
import { buildDigest, openByTeam, openNow } from './build.ts';

type Schedule = Config['digests'][number];

/** After downtime the digest waits this long for fresh facts. Then it goes anyway, and says what it could not see. */
const WAIT_FOR_WATCHES = 30_000;
const COUNT_EVERY = 60_000;
const LONGEST_TURN = 200;

/** The series that `driftbell digest` prints: every issue, in the first digest's time zone. */
export function wholeFleet({ digests }: Config): Series {
  return { match: {}, timezone: digests[0]?.timezone ?? 'UTC' };
}

function nextTime({ schedule, timezone }: Schedule, after: number): number {
  return CronExpressionParser.parse(schedule, { currentDate: after, tz: timezone }).next().getTime();
}

/**
 * Returns a function that turns each due digest into pending notifications, and returns when to call it next. However
 * many scheduled times were missed, one digest is sent.
 */
export function createDigestClock({
  config,
  redis,
  queues,
  log,
}: Runtime): (engine: Engine, now: number) => Promise<number> {
  const notBefore = new Map<Schedule, number>();
  /** Cron arithmetic in a time zone is slow, and each team has a schedule. */
  const dueTimes = new Map<Schedule, { after: number; dueAt: number }>();
  const countedAt = new Map<Series, number>();
  const teamOf = ({ match: { team = [] } }: Series): string | undefined =>
    team.length === 1 && ofTeam(config.teams, team[0]) ? team[0] : undefined;
  const ofTeams = config.digests.filter(teamOf);
  const everySeries = [wholeFleet(config), ...config.digests.filter((series) => !teamOf(series))];
  let teamsCountedAt = 0;
  let waitingSince: number | undefined;
  let lastEngine: Engine | undefined;

  function isReady({ cache }: Engine, now: number): boolean {
    if ([...cache.values()].every(({ watchStatus }) => isVisible(watchStatus))) return true;
    waitingSince ??= now;
    return now - waitingSince >= WAIT_FOR_WATCHES;
  }

  async function check(schedule: Schedule, engine: Engine, now: number): Promise<number> {
    const name = hash('sha1', JSON.stringify([schedule.to, schedule.schedule, schedule.timezone, schedule.match]));
    const mark = await digestMark(redis, name, now);
    const known = dueTimes.get(schedule);
    const dueAt = known?.after === mark.through ? known.dueAt : nextTime(schedule, mark.through);
    dueTimes.set(schedule, { after: mark.through, dueAt });
    if (now < dueAt) return dueAt;
    if (!isReady(engine, now)) return now + 500;
    const from = mark.sent ? mark.through : Math.min(mark.through, now - DAY);
    const request = { from, to: now, timezone: schedule.timezone, match: schedule.match };
    const digest = buildDigest(engine, await readPast(redis, request), request);
    const to = schedule.skipWhenQuiet && isQuiet(digest) ? [] : schedule.to;
    await makeDigestDue(redis, name, mark, digest, to);
    log.info({ to: schedule.to }, to.length > 0 ? 'digest due' : 'quiet digest skipped');
    await enqueueReceivers({ config, queues }, to);
    return now + 500;
  }

  /** One series at a time, so that many digests over a large fleet never hold up the evaluator together. */
  async function countForTrend(engine: Engine, now: number): Promise<void> {
    for (const series of everySeries.toSorted((a, b) => (countedAt.get(a) ?? 0) - (countedAt.get(b) ?? 0))) {
      if (now - (countedAt.get(series) ?? 0) < COUNT_EVERY) continue;
      const open = openNow(engine, series.match);
      if (open === undefined) continue;
      countedAt.set(series, now);
      return recordOpen(redis, series, open, now);
    }
  }

  async function countForTeams(engine: Engine, now: number): Promise<void> {
    if (ofTeams.length === 0 || now - teamsCountedAt < COUNT_EVERY || openNow(engine, {}, []) === undefined) return;
    teamsCountedAt = now;
    const byTeam = openByTeam(engine);
    await Promise.all(
      ofTeams.flatMap((series) => {
        const open = openNow(engine, series.match, byTeam.get(teamOf(series) ?? ''));
        return open === undefined ? [] : recordOpen(redis, series, open, now);
      }),
    );
  }

  return async (engine, now) => {
    await countForTrend(engine, now);
    await countForTeams(engine, now);
    // A new engine can mean that Redis was emptied. Store each mark again now: storing it only at the scheduled time
    // would skip that digest.
    if (engine !== lastEngine) notBefore.clear();
    lastEngine = engine;
    const checkAt = (schedule: Schedule): number => notBefore.get(schedule) ?? 0;
    const due = config.digests.filter((schedule) => now >= checkAt(schedule)).sort((a, b) => checkAt(a) - checkAt(b));
    const startedAt = performance.now();
    for (const schedule of due) {
      // Every team's digest is due at once, and alerts must not wait for them all.
      if (performance.now() - startedAt > LONGEST_TURN) return now;
      // Read again every minute, so that a mark that Redis has lost is stored again before its time comes.
      notBefore.set(schedule, Math.min(await check(schedule, engine, now), now + COUNT_EVERY));
    }
    const next = Math.min(...notBefore.values());
    if (next > now + 500) waitingSince = undefined;
    return next;
  };
}
