import type { Evidence, Listed, Post, Single, Standing } from './evidence.ts';
import { overlaps, type History } from './history.ts';
import { ODD, type Medium } from './poison.ts';
import type { Click } from './timing.ts';

/** One episode of trouble that the soak caused. Its times are taken just before the write, so never late. */
export type Episode = {
  key: string;
  team: string;
  channel: string;
  mailbox: string;
  beganAt: number;
  ending?: { at: number; as: 'recovered' | 'deleted' };
  isCritical: boolean;
  /** It is there to measure how long a critical takes. */
  isTimed?: boolean;
  refusedBy?: Medium;
  /** The first click on Acknowledge that Driftbell answered before the episode ended. */
  click?: Click;
};

/** These fail on a machine that is too busy, so `npm test` leaves them out. */
export const TIMED_CHECKS = ['late click', 'late critical', 'too few measured'] as const;

export const CHECKS = [
  'lost',
  'falsely resolved',
  'firstSeen moved',
  'click forgotten',
  'duplicate',
  'stray',
  ...TIMED_CHECKS,
] as const;

export type Violation = { check: (typeof CHECKS)[number]; what: string };

type Report = (check: Violation['check'], what: string) => void;

const ENDINGS = ['recovered', 'deleted', 'excluded'] as const;
/** Slack drops the milliseconds. */
const SECOND = 1000;
/** A click that is answered sooner has reached a Redis replica. */
const REPLICA_WAIT_MS = 1500;

const truthOf = ({ ending }: Episode): Standing => ending?.as ?? 'open';
const hadEnded = ({ ending }: Episode, as: Standing, by: number) => ending?.as === as && ending.at <= by;
const nameOf = ({ key, beganAt }: Episode) => `${key} of ${new Date(beganAt).toISOString()}`;

const wasRefused = ({ key, refusedBy }: Episode, medium: Medium, { refusals }: Evidence) =>
  refusedBy === medium && refusals.includes(key.split('/').at(-1)!);

/** An issue that is no episode, and that a fault accounts for. */
function isExpected({ key, reason }: Pick<Listed, 'key' | 'reason'>, { evictions }: History) {
  if (reason === 'StateLost') return evictions.length > 0;
  return reason === 'WatchBlind' || key.includes(`/${ODD}-`) || key.endsWith(`/${ODD}`);
}

/**
 * A click that was answered without a Redis replica is stored again after the failover, unless the process that took
 * it is killed first or the issue has ended by then.
 */
function mayBeForgotten({ click, ending }: Episode, { failovers, absences }: History) {
  const failover =
    click && click.ms > REPLICA_WAIT_MS && failovers.find((each) => overlaps(each, click.at, click.at + click.ms));
  if (!failover) return false;
  const until = failover.to + 2 * SECOND;
  return (
    (ending?.at ?? Infinity) < until ||
    absences.some((each) => each.how === 'killed' && overlaps(each, click.at, until))
  );
}

function grouped<Item, Name>(items: Item[], nameOf: (item: Item) => Name) {
  const groups = new Map<Name, Item[]>();
  for (const item of items) {
    const name = nameOf(item);
    if (!groups.get(name)?.push(item)) groups.set(name, [item]);
  }
  return groups;
}

/** Gives the episode that a key and a start time speak of: the last to have begun by then. */
export function episodeFinder(episodes: Episode[]) {
  const byKey = grouped(episodes, ({ key }) => key);
  return (key: string, since: number) => byKey.get(key)?.findLast(({ beganAt }) => beganAt < since + SECOND);
}

/** Returns each episode's `firstSeen`, as last listed. */
function checkListings(episodes: Episode[], { listings }: Evidence, history: History, report: Report) {
  const find = episodeFinder(episodes);
  const sightings = new Map<Episode, number[]>(episodes.map((episode) => [episode, []]));
  let last = new Map<Episode | undefined, Listed[]>();
  for (const { at, issues } of listings) {
    last = grouped(issues, ({ key, firstSeen }) => find(key, firstSeen));
    for (const [episode, rows] of last) {
      for (const { key, reason, standing, firstSeen } of rows) {
        if (!episode) {
          if (!isExpected({ key, reason }, history))
            report('stray', `${key} is listed as ${reason}, and nothing caused it`);
          continue;
        }
        sightings.get(episode)!.push(firstSeen);
        if (standing !== 'open' && !hadEnded(episode, standing, at)) {
          report('falsely resolved', `${nameOf(episode)} was listed as ${standing}`);
        }
      }
    }
  }
  for (const episode of episodes) {
    const [row, ...more] = last.get(episode) ?? [];
    if (row?.standing !== truthOf(episode)) {
      report('lost', `${nameOf(episode)} is ${truthOf(episode)}, and is listed as ${row?.standing ?? 'nothing'}`);
    }
    if (more.length > 0) report('duplicate', `${nameOf(episode)} is listed twice`);
    if (episode.click && !row?.isAcknowledged) report('click forgotten', `${nameOf(episode)} is listed bare`);
    // A failover may take back what was listed once and told to no one. What Slack has shown is checked below.
    if (new Set(sightings.get(episode)!.slice(1)).size > 1) report('firstSeen moved', `${nameOf(episode)} in the list`);
  }
  return new Map([...sightings].map(([episode, times]) => [episode, times.at(-1)]));
}

/**
 * One post shows the episodes of its key in turn, and must end on the last. Returns those that people were told of:
 * the one that it was posted for, and each that a reply announced.
 */
function checkThread(series: Episode[], post: Post, clocks: Map<Episode, number | undefined>, report: Report) {
  const find = episodeFinder(series);
  const shown = (post.versions as (Single & { at: number })[]).map((version) => ({
    ...version,
    episode: find(version.key, version.since),
  }));
  let latest = 0;
  for (const { episode, key, standing, since, at } of shown) {
    if (!episode) {
      report('stray', `a post about ${series[0].key} showed ${key} since ${since}`);
      continue;
    }
    if (series.indexOf(episode) < latest) report('falsely resolved', `Slack went back to ${nameOf(episode)}`);
    latest = series.indexOf(episode);
    if (standing !== 'open' && !hadEnded(episode, standing, at)) {
      report('falsely resolved', `${nameOf(episode)} was ${standing} in Slack`);
    }
    const firstSeen = clocks.get(episode);
    if (firstSeen !== undefined && since !== firstSeen - (firstSeen % SECOND)) {
      report('firstSeen moved', `${nameOf(episode)} in Slack`);
    }
  }
  const [last, now] = [series.at(-1)!, shown.at(-1)!];
  if (now.episode !== last) report('lost', `${nameOf(last)} is not what its thread shows`);
  else if (now.standing !== truthOf(last))
    report('lost', `${nameOf(last)} is ${truthOf(last)}, and ${now.standing} in Slack`);
  else if (last.click && !now.isAcknowledged) report('click forgotten', `${nameOf(last)} is bare in Slack`);

  const announced = post.replies.flatMap(({ nth, standing, at }) => {
    const episode = series[nth - 1];
    if (!episode) report('stray', `a reply counts ${nth} episodes of ${last.key}`);
    else if (standing !== 'open' && !hadEnded(episode, standing, at))
      report('falsely resolved', `${nameOf(episode)} was ${standing} in a reply`);
    return episode ?? [];
  });
  return [shown[0].episode!, ...announced];
}

/**
 * Summaries name few of their members, so their counts must add up to the episodes that have no post or reply. Of those,
 * `overtaken` recovered and came back, perhaps before they could be sent. The next episode's count then tells of them.
 * `refused` were tried alone and refused, and may have joined a summary since.
 */
function checkSummaries(
  channel: string,
  summarised: Episode[],
  { overtaken, refused }: { overtaken: number; refused: number },
  summaries: Post[],
  report: Report,
) {
  const shownAt = (standing: Standing, time: number) =>
    summaries.reduce((sum, { versions }) => {
      const version = versions.findLast(({ at }) => at <= time);
      return sum + (version?.kind === 'summary' ? version.counts[standing] : 0);
    }, 0);
  for (const { at } of summaries.flatMap(({ versions }) => versions)) {
    for (const as of ENDINGS) {
      if (shownAt(as, at) > summarised.filter((episode) => hadEnded(episode, as, at)).length) {
        report('falsely resolved', `summaries in ${channel} counted too many as ${as}`);
      }
    }
  }
  const standings = ['open', ...ENDINGS] as const;
  const shown = standings.map((standing) => shownAt(standing, Infinity));
  const truth = standings.map((standing) => summarised.filter((episode) => truthOf(episode) === standing).length);
  const mayLack = (index: number) =>
    standings[index] === 'recovered' ? overtaken : standings[index] === 'open' ? refused : 0;
  if (truth.every((count, index) => shown[index] <= count && shown[index] >= count - mayLack(index))) return;
  const check = shown.reduce((sum, count) => sum + count) > summarised.length ? 'duplicate' : 'lost';
  report(check, `summaries in ${channel} count ${shown.join('/')} for ${truth.join('/')} ${standings.join('/')}`);
}

function checkSlack(episodes: Episode[], evidence: Evidence, clocks: Map<Episode, number | undefined>, report: Report) {
  const { posts } = evidence;
  const find = episodeFinder(episodes);
  const byKey = grouped(episodes, ({ key }) => key);
  const told = new Set<Episode>();
  const threads = new Set<string>();
  for (const post of posts) {
    const [first] = post.versions;
    if (first.kind === 'summary') continue;
    const episode = find(first.key, first.since);
    if (episode?.channel !== post.channel) {
      report('stray', `${first.key} was posted in ${post.channel}`);
      continue;
    }
    if (threads.has(first.key)) report('duplicate', `${first.key} has two threads`);
    threads.add(first.key);
    for (const each of checkThread(byKey.get(first.key)!, post, clocks, report)) {
      if (told.has(each)) report('duplicate', `${nameOf(each)} was posted twice`);
      told.add(each);
    }
  }
  for (const [channel, all] of grouped(episodes, (episode) => episode.channel)) {
    const summaries = posts.filter((post) => post.channel === channel && post.versions[0].kind === 'summary');
    const summarised = all.filter((episode) => !told.has(episode));
    const overtaken = summarised.filter((episode) => episode !== byKey.get(episode.key)!.at(-1));
    const refused = summarised.filter((episode) => wasRefused(episode, 'slack', evidence));
    checkSummaries(channel, summarised, { overtaken: overtaken.length, refused: refused.length }, summaries, report);
  }
}

/**
 * Mail may come twice. Each key's last state must be in the last mail that names it, or among those that a batch only
 * counts. A return needs no mail of its own if the last one already says that the problem is open.
 */
function checkMail(episodes: Episode[], evidence: Evidence, report: Report) {
  for (const [mailbox, all] of grouped(episodes, (episode) => episode.mailbox)) {
    const own = evidence.letters.filter(({ to }) => to === mailbox);
    const byKey = grouped(all, ({ key }) => key);
    const items = own.flatMap(({ at, items }) => items.map((item) => ({ ...item, at })));
    for (const { key, standing, at } of items) {
      if (!byKey.has(key)) report('stray', `${key} was mailed to ${mailbox}`);
      else if (standing !== 'open' && !byKey.get(key)!.some((episode) => hadEnded(episode, standing, at))) {
        report('falsely resolved', `${key} was mailed as ${standing}`);
      }
    }
    const mentions = grouped(items, ({ key }) => key);
    const isMailed = (episode: Episode) => {
      if (wasRefused(episode, 'mail', evidence)) return true;
      const said = (mentions.get(episode.key) ?? []).toSorted((a, b) => a.at - b.at);
      // A batch may name a key twice, as ended and as back.
      const last = said.filter(({ at }) => at === said.at(-1)!.at);
      return last.some(({ standing, at }) => standing === truthOf(episode) && at >= (episode.ending?.at ?? 0));
    };
    const missing = [...byKey.values()].map((series) => series.at(-1)!).filter((episode) => !isMailed(episode));
    if (missing.length <= own.reduce((sum, { unnamed }) => sum + unnamed, 0)) continue;
    for (const episode of missing) report('lost', `${nameOf(episode)} was not last mailed as ${truthOf(episode)}`);
  }
}

/**
 * A webhook hears of every episode, and the last event with a new ID is true. `opened` may come twice under one ID, or
 * under two if Redis lost the issue.
 */
function checkHooks(episodes: Episode[], evidence: Evidence, history: History, report: Report) {
  const find = episodeFinder(episodes);
  const others = evidence.hooks.filter((hook) => !isExpected(hook, history));
  const heard = grouped(others, ({ key, firstSeen }) => find(key, firstSeen));
  for (const { key, reason, to } of heard.get(undefined) ?? [])
    report('stray', `${key} went to the webhook of ${to} as ${reason}`);
  for (const episode of episodes) {
    const events = heard.get(episode) ?? [];
    for (const { to, standing, at } of events) {
      if (to !== episode.team) report('stray', `${episode.key} went to the webhook of ${to}`);
      if (standing !== 'open' && !hadEnded(episode, standing, at)) {
        report('falsely resolved', `${nameOf(episode)} was ${standing} for its webhook`);
      }
    }
    const last = events.findLast((each) => each === events.find(({ id }) => id === each.id));
    if (last?.standing !== truthOf(episode) && !wasRefused(episode, 'webhook', evidence)) {
      report('lost', `${nameOf(episode)} did not last reach its webhook as ${truthOf(episode)}`);
    }
    const [first, ...again] = events.filter(({ event }) => event === 'opened');
    const isAnew = again.some(
      ({ id, at }) => id !== first.id && !history.failovers.some((each) => overlaps(each, first.at, at)),
    );
    if (isAnew) report('duplicate', `${nameOf(episode)} was opened twice for its webhook`);
  }
}

/** Once the operators have heard that a right is missing, WatchBlind may end only after the right is back. */
function checkBlindness({ hooks }: Evidence, { revoked, failovers }: History, report: Report) {
  const blind = hooks.filter(({ reason }) => reason === 'WatchBlind');
  for (const { from, to, toldAt } of revoked) {
    const since = new Date(from).toISOString();
    if (toldAt === undefined) report('lost', `WatchBlind did not name the right that was revoked at ${since}`);
    else if (blind.some(({ resolvedAt = 0 }) => resolvedAt > toldAt && resolvedAt < to)) {
      report('falsely resolved', `WatchBlind ended without the right that was revoked at ${since}`);
    }
  }
  // Not its last event, since the ending of one occurrence and the start of the next can arrive in either order.
  // One that opened during a failover may have been lost with it.
  const kept = blind.filter(({ at }) => !failovers.some((each) => overlaps(each, at, at)));
  const last = Math.max(...kept.map(({ firstSeen }) => firstSeen));
  if (kept.length > 0 && !blind.some(({ firstSeen, standing }) => firstSeen === last && standing !== 'open')) {
    report('lost', 'the end of WatchBlind never reached the operators');
  }
}

/** Compares what was done with what could be seen. Until Driftbell has caught up, what is late counts as lost. */
export function violationsOf(done: Episode[], history: History, evidence: Evidence): Violation[] {
  const violations = new Map<string, Violation>();
  const report: Report = (check, what) => void violations.set(`${check} ${what}`, { check, what });
  const episodes = done.map((each) => (mayBeForgotten(each, history) ? { ...each, click: undefined } : each));
  checkSlack(episodes, evidence, checkListings(episodes, evidence, history, report), report);
  checkMail(episodes, evidence, report);
  checkHooks(episodes, evidence, history, report);
  checkBlindness(evidence, history, report);
  return [...violations.values()];
}
