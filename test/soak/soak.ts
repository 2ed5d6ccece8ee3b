import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { sleep } from '../support/wait.ts';
import { createClicker } from './clicker.ts';
import { evictOnlyCopies } from './eviction.ts';
import { createWitness, type Evidence } from './evidence.ts';
import { isPlanned, LAST_FAULT, POISONED_TEAMS, runFaults, type FaultPlan } from './faults.ts';
import { violationsOf, type Episode, type Violation } from './model.ts';
import { seeded } from './random.ts';
import { createStory, type StoryPlan } from './story.ts';
import { checkClicks, checkCriticals } from './timing.ts';
import { startWorld, TEAMS, type World } from './world.ts';

/**
 * Driftbell gets `patience` seconds to catch up after the last fault. A duplicate can come late, so all must then stay
 * well for `linger` seconds. `folder` gets the replicas' logs and all that was done and seen, also if the run breaks off.
 */
export type Plan = FaultPlan & StoryPlan & { patience: number; linger: number; folder?: string };

export type Outcome = Awaited<ReturnType<typeof soakIn>>;

const LIST_EVERY_MS = 3000;
const CLICKS_PER_ISSUE = 0.15;
const TIMED_EVERY_MS = 3000;

function figuresOf({ slack, history }: World, episodes: Episode[], { posts, letters, hooks, refusals }: Evidence) {
  const singles = posts.filter(({ versions }) => versions[0].kind === 'single').length;
  const replies = posts.reduce((sum, post) => sum + post.replies.length, 0);
  const sends = slack.callsTo('chat.postMessage');
  const struck = (name: RegExp) => history.faults.filter((fault) => name.test(fault.name)).length;
  return {
    issues: episodes.length,
    ended: episodes.filter(({ ending }) => ending).length,
    returns: episodes.length - new Set(episodes.map(({ key }) => key)).size,
    faults: history.faults.length,
    messagesRefusedForGood: new Set(refusals).size,
    oddObjects: struck(/^object-/),
    clockSteps: 2 * struck(/^clock-/),
    keysEvicted: history.evictions.length,
    rightsRevoked: history.revoked.length,
    singlePosts: singles,
    replies,
    summaries: posts.length - singles,
    postsThatFailed: sends.filter(({ outcome }) => outcome !== 'ok').length,
    postsAcceptedUnconfirmed: posts.length + replies - sends.filter(({ outcome }) => outcome === 'ok').length,
    edits: posts.reduce((sum, { versions }) => sum + versions.length - 1, 0),
    mails: letters.length,
    issuesOnlyCountedInMail: letters.reduce((sum, { unnamed }) => sum + unnamed, 0),
    webhookEvents: hooks.length,
  };
}

async function soakIn(world: World, plan: Plan, say: (line: string) => void) {
  const witness = createWitness(world);
  const story = createStory(world, plan);
  const [{ history }, { evidence }, { episodes }] = [world, witness, story];
  const clicker = createClicker(world, plan.seed, episodes);
  const random = seeded(`${plan.seed} timed`);
  const began = Date.now();
  let phase: 'faults' | 'catching up' | 'over' = 'faults';

  async function repeat(during: (typeof phase)[], restMs: number, task: () => unknown) {
    while (during.includes(phase)) await Promise.all([task(), sleep(restMs)]);
  }
  const observers = Promise.all([
    repeat(['faults', 'catching up'], 100, witness.readSlack),
    repeat(['faults'], LIST_EVERY_MS, async () => story.notice((await witness.list()) ?? { at: 0, issues: [] })),
    repeat(['faults'], (plan.seconds * 1000) / Math.max(15, plan.issues * CLICKS_PER_ISSUE), () => {
      witness.readSlack();
      return clicker.clickOne(witness.posts);
    }),
    repeat(['faults'], TIMED_EVERY_MS, () => story.addTimed(random.pick(random.chance(0.5) ? POISONED_TEAMS : TEAMS))),
  ]);
  const told = story.run();

  async function catchUp(faultsEndedAt: number) {
    let [violations, clearSince]: [Violation[], number] = [[], Infinity];
    do {
      await Promise.all([witness.readAll(), sleep(2000)]);
      violations = violationsOf(episodes, history, evidence);
      clearSince = violations.length > 0 ? Infinity : Math.min(clearSince, Date.now());
      say(`catching up: ${violations.length} amiss${violations[0] ? `, such as ${violations[0].what}` : ''}`);
    } while (
      Date.now() < (violations.length > 0 ? faultsEndedAt + plan.patience * 1000 : clearSince + plan.linger * 1000)
    );
    return { violations, secondsToCatchUp: Math.round((Math.min(clearSince, Date.now()) - faultsEndedAt) / 1000) };
  }

  try {
    const striking = runFaults({ ...world, story, witness }, plan, (name) =>
      say(`${name}; so far ${episodes.length} issues, ${witness.posts.size} Slack messages`),
    );
    // The observers end only by failing.
    await Promise.race([observers, told.then(() => observers), striking]);
    const faultsEndedAt = Date.now();
    phase = 'catching up';
    story.finish();
    await told;
    const { violations, secondsToCatchUp } = await catchUp(faultsEndedAt);

    const clicks = checkClicks(clicker.clicks, history);
    // Half of those that the quiet time has room for.
    const least = Math.ceil((plan.quiet * 1000) / TIMED_EVERY_MS / 2);
    const criticals = checkCriticals(episodes, history, evidence, least);
    const secondsOfFaults = Math.round((faultsEndedAt - began) / 1000);
    const figures = { ...figuresOf(world, episodes, evidence), ...clicks.figures, secondsOfFaults, secondsToCatchUp };
    violations.push(...clicks.violations, ...criticals.violations);
    if (isPlanned(plan, LAST_FAULT)) violations.push(...(await evictOnlyCopies(world, story, witness, say)));

    const crashed = world.replicas.findIndex((replica) => !replica.running());
    if (crashed >= 0) throw new Error(`Replica ${crashed} died by itself`);
    return {
      violations,
      figures: { ...figures, keysEvicted: history.evictions.length },
      criticals: criticals.figures,
      history,
    };
  } finally {
    phase = 'over';
    story.finish();
    if (plan.folder) {
      const { listings, ...seen } = evidence;
      const slackCalls = world.slack.calls.map(({ method, args, at, outcome }) => ({
        method,
        at,
        outcome,
        channel: args.channel,
        text: args.text,
      }));
      const records = {
        ...history,
        episodes,
        clicks: clicker.clicks,
        slackCalls,
        lastListing: listings.at(-1),
        ...seen,
      };
      keepRecords(plan.folder, records, world.replicas);
    }
  }
}

function keepRecords(folder: string, records: object, replicas: World['replicas']) {
  for (const [name, record] of Object.entries(records)) {
    const lines = [record ?? []].flat().map((each) => `${JSON.stringify(each)}\n`);
    writeFileSync(join(folder, `${name}.jsonl`), lines.join(''));
  }
  for (const [index, replica] of replicas.entries())
    writeFileSync(join(folder, `replica-${index}.log`), replica.stderr());
}

/** Causes trouble in a cluster and faults around Driftbell, lets it catch up, and checks what users were told. */
export async function soak(plan: Plan, say: (line: string) => void = () => {}): Promise<Outcome> {
  const closers: (() => Promise<void>)[] = [];
  try {
    return await soakIn(await startWorld((close) => closers.push(close)), plan, say);
  } finally {
    for (const close of closers.toReversed()) await close();
  }
}
