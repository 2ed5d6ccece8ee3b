import { application } from '../support/objects.ts';
import { eventually, sleep } from '../support/wait.ts';
import type { Listing } from './evidence.ts';
import { episodeFinder, type Episode } from './model.ts';
import type { Medium } from './poison.ts';
import { seeded } from './random.ts';
import { channelOf, mailboxOf, NAMESPACE, TEAMS, type World } from './world.ts';

/** What is to happen to one Application. It `returns` only after a recovery, and its last return stays open. */
type Part = {
  name: string;
  team: string;
  startsAfter: number;
  trouble: keyof typeof TROUBLES;
  goesUnknown: boolean;
  lasts: number;
  ends?: 'recovered' | 'deleted';
  returns: number;
};

const TROUBLES = {
  drift: { field: 'sync', bad: 'OutOfSync', good: 'Synced' },
  health: { field: 'health', bad: 'Degraded', good: 'Healthy' },
};

const LARGEST_STORM = 80;
/** A return waits for several listings, so these few start at once, and even a short run has threads. */
const EARLY_RETURNERS = 4;

export type Story = ReturnType<typeof createStory>;

export type StoryPlan = { seed: string; issues: number; seconds: number };

/** Slack allows 50 edits a minute, so three in ten come one by one, half of which stay open, and the rest in storms. */
function partsOf({ seed, issues, seconds }: StoryPlan): Part[] {
  const random = seeded(`${seed} story`);
  const lone = Math.ceil(issues * 0.3);
  const scene = (endsShare: number) => ({
    team: random.pick(TEAMS),
    startsAfter: random.between(0, seconds * 850),
    trouble: random.chance(0.25) ? ('health' as const) : ('drift' as const),
    lasts: random.between(0, seconds * 40),
    isEnding: random.chance(endsShare),
  });
  let storm = scene(0.8);
  const stormSize = Math.min(LARGEST_STORM, Math.ceil(issues / 3));
  return Array.from({ length: issues }, (_, index) => {
    if ((index - lone) % stormSize === 0) storm = scene(0.8);
    const { isEnding, ...shared } = index < lone ? scene(0.5) : storm;
    const ends = !isEnding ? undefined : random.chance(0.2) ? 'deleted' : 'recovered';
    const returns = index < lone && ends === 'recovered' ? random.between(0, 2) : 0;
    const part: Part = { name: `app-${index}`, ...shared, goesUnknown: random.chance(0.3), ends, returns };
    return index < EARLY_RETURNERS ? { ...part, startsAfter: 0, lasts: 0, ends: 'recovered', returns: 2 } : part;
  });
}

/** Breaks and mends Applications, and records what it did. */
export function createStory({ cluster: { api } }: World, plan: StoryPlan) {
  const episodes: Episode[] = [];
  const timesListed = new Map<Episode, { open: number; ended: number }>();
  let isOver = false;

  /** The API server may be down, or may have died before it answered. */
  const write = (request: () => Promise<unknown>, alreadyDone?: number) =>
    eventually(
      () =>
        request().catch((error) => {
          const isAboutApp = /"kind":"app(lication|project)s"/.test(error.message);
          if (!isAboutApp || error.status !== alreadyDone) throw error;
        }),
      { timeout: 180_000, interval: 1000 },
    );

  /** What begins and ends while Driftbell is blind is sent to no one, so the story waits for it to be listed. */
  async function isListed(episode: Episode, as: 'open' | 'ended') {
    while (!isOver && timesListed.get(episode)![as] < 2) await sleep(200);
    return !isOver;
  }

  function begin({ name, team, trouble }: Pick<Part, 'name' | 'team' | 'trouble'>, more?: Partial<Episode>) {
    const key = `default/${trouble}/Application/${NAMESPACE}/${name}`;
    const where = { team, channel: channelOf(team), mailbox: mailboxOf(team) };
    const episode: Episode = { key, ...where, isCritical: trouble === 'health', beganAt: Date.now(), ...more };
    episodes.push(episode);
    timesListed.set(episode, { open: 0, ended: 0 });
    return episode;
  }

  async function play(part: Part) {
    const { field, bad, good } = TROUBLES[part.trouble];
    const app = application(part.name, { namespace: NAMESPACE, project: part.team, [field]: bad });
    const set = (status: string) => write(() => api.patch(app, { status: { [field]: { status } } }));
    await sleep(part.startsAfter);
    let episode = begin(part);
    await write(() => api.create(app), 409);
    if (!(await isListed(episode, 'open'))) return;
    if (part.goesUnknown) await set('Unknown');
    await sleep(part.lasts);
    if (part.goesUnknown) await set(bad);
    if (!part.ends || isOver) return;
    episode.ending = { at: Date.now(), as: part.ends };
    await (part.ends === 'deleted' ? write(() => api.delete(app), 404) : set(good));
    for (let left = part.returns; left > 0; left--) {
      if (!(await isListed(episode, 'ended'))) return;
      episode = begin(part);
      await set(bad);
      if (left === 1 || !(await isListed(episode, 'open'))) return;
      episode.ending = { at: Date.now(), as: 'recovered' };
      await set(good);
    }
  }

  /** One more Application degrades, and stays so. */
  async function degrade(prefix: string, team: string, more: Partial<Episode>) {
    const name = `${prefix}-${episodes.length}`;
    const episode = begin({ name, team, trouble: 'health' }, more);
    await write(() => api.create(application(name, { namespace: NAMESPACE, project: team, health: 'Degraded' })), 409);
    return episode;
  }

  return {
    episodes,
    write,
    addTimed: (team: string) => degrade('timed', team, { isTimed: true }),
    addRefused: (team: string, medium: Medium) => degrade(`refused-by-${medium}`, team, { refusedBy: medium }),
    run: () => Promise.all(partsOf(plan).map(play)),
    /** Whatever is open stays open. */
    finish: () => void (isOver = true),
    notice({ issues }: Listing) {
      const find = episodeFinder(episodes);
      for (const { key, firstSeen, standing } of issues) {
        const times = timesListed.get(find(key, firstSeen)!);
        if (times) times[standing === 'open' ? 'open' : 'ended']++;
      }
    },
  };
}
