import type { Fault as SlackFault } from '../support/fake-slack/server.ts';
import { eventually, sleep, waitFor } from '../support/wait.ts';
import { evict, REBUILT_KEYS } from './eviction.ts';
import type { Witness } from './evidence.ts';
import { during, type Reach } from './history.ts';
import { ODD, ODD_OBJECTS, type Medium } from './poison.ts';
import { seeded, type Random } from './random.ts';
import { killAll, leaseHolder, pause, reloadAll, restart } from './replicas.ts';
import type { SmtpMode } from './smtp-front.ts';
import type { Story } from './story.ts';
import { TEAMS, type Denied, type World } from './world.ts';

/** `alone` runs one thing after another, so that no replica is killed, paused or reloaded by two faults at once. */
type Scene = World & { story: Story; witness: Witness; alone: (work: () => Promise<unknown>) => Promise<unknown> };

type Fault = (scene: Scene, random: Random) => Promise<unknown>;

/**
 * The faults of one lane follow each other, and lanes overlap freely. `share` is the lane's part of all faults. A lane
 * that `breaks` nothing goes on after the outages, when criticals have a healthy path to be timed on.
 */
type Lane = { share: number; breaks?: Reach; faults: Record<string, Fault> };

/** A lease runs out after 6 s, a dead worker's job after 8 s, and a post that is in doubt is looked for after 12 s. */
const SETTLE_MS = 15_000;
/** A watch that has gone silent is given up only when its request of 30 s is overdue. */
const LONGER_SETTLE_MS: Record<string, number> = { 'api-blackholed': 45_000 };
const CLOCK_STEP_MS = 3_600_000;

/** Few, so that their receivers have several refused messages each. */
export const POISONED_TEAMS = TEAMS.slice(0, 2);

const EMPTY_QUEUES =
  "for _, key in ipairs(redis.call('KEYS', 'driftbell:queue:*')) do redis.call('DEL', key) end return 'done'";

/** Half the time it is the one that last took the lease. */
const victim = (world: World, random: Random) =>
  random.chance(0.5) ? leaseHolder(world) : random.pick(world.replicas);

const ending =
  (how: 'killed' | 'stopped'): Fault =>
  (scene, random) =>
    scene.alone(() => restart(scene, victim(scene, random), how));

const failOver =
  (how: 'crash' | 'planned'): Fault =>
  async ({ redis, history }) => {
    await redis.untilReplicaIsReady();
    const work = () => during(history.failovers, {}, () => redis.failOver(how));
    await (how === 'crash' ? during(history.redisDown, {}, work) : work());
  };

/** Revokes a right, waits until that has been reported, and does `meanwhile` while it is still missing. */
const blindDuring =
  (meanwhile?: (world: World) => Promise<unknown>): Fault =>
  async (scene, random) => {
    const { deny, apiProxy, witness, history } = scene;
    const denied = random.pick<Denied>(['everything', 'applications', 'pods']);
    await eventually(() => deny(denied), { timeout: 120_000 });
    // The API server checks rights only when a watch starts, and learns of a new role a moment after it is stored.
    await sleep(500);
    apiProxy.cut();
    const span: (typeof history.revoked)[number] = { from: Date.now(), to: Infinity };
    history.revoked.push(span);
    const isReported = () =>
      witness.evidence.listings.some(
        ({ at, issues }) =>
          at > span.from &&
          issues.some(
            ({ reason, standing, summary }) =>
              reason === 'WatchBlind' && standing === 'open' && /forbidden|403/i.test(summary),
          ),
      );
    span.toldAt = await waitFor('WatchBlind', isReported, { timeout: 90_000 }).then(Date.now, () => undefined);
    if (meanwhile) {
      await scene.alone(() => meanwhile(scene));
      // Long enough for the next watcher to take the lease, list what it may, and be believed.
      await sleep(random.between(9000, 12_000));
    }
    span.to = Date.now();
    await eventually(() => deny('nothing'), { timeout: 120_000 });
  };

const clockIs =
  (shift: number): Fault =>
  async ({ clocks }, random) => {
    const stepped = random.chance(0.5) ? clocks : [random.pick(clocks)];
    for (const clock of stepped) clock.shiftBy(shift);
    await sleep(random.between(5000, 20_000));
    for (const clock of stepped) clock.shiftBy(0);
  };

/** Two at once, since two refused messages can take turns and keep a third waiting for ever. */
const refusing =
  (medium: Medium): Fault =>
  ({ story }, random) => {
    const team = random.pick(POISONED_TEAMS);
    return Promise.all([story.addRefused(team, medium), story.addRefused(team, medium)]);
  };

const oddObject =
  (objectsNamed: (typeof ODD_OBJECTS)[string]): Fault =>
  async ({ cluster: { api }, story: { write } }, random) => {
    const objects = objectsNamed(`${ODD}-${random.between(0, 1e9)}`);
    for (const object of objects) await write(() => api.create(object), 409);
    await sleep(random.between(8000, 15_000));
    for (const object of objects) await write(() => api.delete(object), 404);
  };

const slackAnswers =
  (fault: (random: Random) => SlackFault): Fault =>
  async ({ slack }, random) => {
    const answer = fault(random);
    const posts = slack.callsTo('chat.postMessage').length;
    const lift = slack.fail(answer);
    await sleep(random.between(1000, 3000));
    lift();
    // A post that is in doubt is what tempts a duplicate, so such a fault waits for one.
    if (answer.accept && slack.callsTo('chat.postMessage').length === posts) {
      const liftLast = slack.fail({ ...answer, method: 'chat.postMessage', times: 1 });
      await waitFor('a post', () => slack.callsTo('chat.postMessage').length > posts, { timeout: 5000 }).catch(
        () => {},
      );
      liftLast();
    }
  };

const smtpIs =
  (mode: SmtpMode): Fault =>
  async ({ smtp }, random) => {
    smtp.set(mode);
    await sleep(random.between(2000, 5000));
    smtp.set('pass');
  };

const LANES: Lane[] = [
  {
    breaks: 'all',
    share: 0.17,
    faults: {
      'replica-killed': ending('killed'),
      'replica-stopped': ending('stopped'),
      'all-reloaded': (scene) => scene.alone(() => reloadAll(scene)),
      'all-killed-during-a-post': (scene) =>
        scene.alone(async () => {
          const lift = scene.slack.fail({ method: 'chat.postMessage', times: 1, delayMs: 2000 });
          const isPosting = () => scene.slack.callsTo('chat.postMessage').at(-1)?.outcome === 'pending';
          await waitFor('a post', isPosting, { timeout: 4000 }).catch(lift);
          await killAll(scene);
        }),
      'replica-paused': (scene, random) =>
        scene.alone(() => pause(scene, victim(scene, random), random.between(2000, 14_000))),
    },
  },
  {
    breaks: 'all',
    share: 0.06,
    faults: {
      async 'redis-restarted'({ redis, history }) {
        const primary = await redis.primary();
        await during(history.redisDown, {}, primary.restart);
      },
      'redis-crashed-over': failOver('crash'),
      'redis-handed-over': failOver('planned'),
    },
  },
  {
    breaks: 'all',
    share: 0.08,
    faults: {
      'queues-emptied': ({ redis }) =>
        eventually(
          async () => {
            const answer = await (await redis.primary()).cli('eval', EMPTY_QUEUES, '0');
            if (answer !== 'done') throw new Error(answer);
          },
          { timeout: 120_000, interval: 500 },
        ),
    },
  },
  {
    breaks: 'all',
    share: 0.05,
    faults: {
      'api-restarted': ({ cluster }) => cluster.apiServer.restart(),
      async 'api-blackholed'({ apiProxy }, random) {
        apiProxy.blackhole();
        await sleep(random.between(2000, 8000));
        apiProxy.restore();
      },
      'rights-revoked': blindDuring(),
      'reloaded-while-blind': blindDuring(reloadAll),
      'restarted-while-blind': blindDuring(killAll),
      'taken-over-while-blind': blindDuring((world) => restart(world, leaseHolder(world), 'killed')),
    },
  },
  {
    share: 0.29,
    breaks: 'slack',
    faults: {
      'slack-429': slackAnswers((random) => ({ retryAfter: random.between(1, 4) })),
      'slack-5xx': slackAnswers(() => ({ status: 503 })),
      'slack-5xx-after-accepting': slackAnswers(() => ({ status: 504, accept: true })),
      'slack-slow': slackAnswers((random) => ({ delayMs: random.between(1000, 8000) })),
      'slack-mute': slackAnswers((random) => ({ connection: 'hang', accept: random.chance(0.5) })),
      'slack-drops-after-accepting': slackAnswers(() => ({ connection: 'drop', accept: true })),
    },
  },
  {
    share: 0.12,
    breaks: 'mail',
    faults: {
      'smtp-421': smtpIs('busy'),
      'smtp-554': smtpIs('refusing'),
      'smtp-slow': smtpIs('slow'),
      'smtp-mute': smtpIs('mute'),
      'smtp-drops-after-accepting': smtpIs('unconfirmed'),
    },
  },
  {
    breaks: 'all',
    share: 0.06,
    faults: Object.fromEntries(
      Object.entries(REBUILT_KEYS).map(([name, pattern]): [string, Fault] => [
        `evicted-${name}`,
        (world, random) => evict(world, pattern, random),
      ]),
    ),
  },
  // These break no one's path, so a critical must be on time in spite of them.
  {
    share: 0.045,
    faults: {
      'post-refused-for-good': refusing('slack'),
      'mail-refused-for-good': refusing('mail'),
      'event-refused-for-good': refusing('webhook'),
    },
  },
  {
    share: 0.08,
    faults: Object.fromEntries(Object.entries(ODD_OBJECTS).map(([name, objects]) => [name, oddObject(objects)])),
  },
  {
    share: 0.045,
    faults: { 'clock-fast': clockIs(CLOCK_STEP_MS), 'clock-slow': clockIs(-CLOCK_STEP_MS) },
  },
];

/** Strikes once, after all the lanes have ended and Driftbell has caught up. */
export const LAST_FAULT = 'evicted-only-copies';

export const FAULT_NAMES = [...LANES.flatMap(({ faults }) => Object.keys(faults)), LAST_FAULT];

/** Outages are spread over `seconds`. Once Driftbell has had time to get over them, the other faults go on for `quiet` seconds. With `only`, each lane that has one of those faults gets the same share. */
export type FaultPlan = {
  seed: string;
  faults: number;
  seconds: number;
  quiet: number;
  without: string[];
  only?: string[];
};

export const isPlanned = ({ without, only }: FaultPlan, name: string) =>
  !without.includes(name) && (only?.includes(name) ?? true);

/** Spreads at least `faults` faults over the time. Each kind comes once before any of its lane comes again. */
export async function runFaults(given: Omit<Scene, 'alone'>, plan: FaultPlan, onFault: (name: string) => void) {
  let turn: Promise<unknown> = Promise.resolve();
  const scene: Scene = { ...given, alone: (work) => (turn = turn.then(work)) };
  const began = Date.now();
  const isWanted = (name: string) => isPlanned(plan, name);
  const lanesInUse = LANES.filter(({ faults }) => Object.keys(faults).some(isWanted)).length;
  const lanes = LANES.map(async ({ share, breaks, faults }, lane) => {
    const names = Object.keys(faults).filter(isWanted);
    const amount = names.length > 0 ? Math.ceil(plan.faults * (plan.only ? 1 / lanesInUse : share)) : 0;
    const random = seeded(`${plan.seed} lane ${lane}`);
    const slot = ((plan.seconds + (breaks ? 0 : plan.quiet)) * 1000) / amount;
    let bag: string[] = [];
    for (let index = 0; index < amount; index++) {
      await sleep(Math.max(0, began + index * slot + random.between(0, slot / 2) - Date.now()));
      if (bag.length === 0) bag = random.shuffled(names);
      const name = bag.pop()!;
      onFault(name);
      const strike = () => faults[name](scene, seeded(`${plan.seed} fault ${lane} ${index}`));
      const settleMs = breaks ? (LONGER_SETTLE_MS[name] ?? SETTLE_MS) : 0;
      await during(scene.history.faults, { name, breaks, settleMs }, strike);
    }
  });
  await Promise.all([...lanes, sleep(plan.seconds * 1000)]);
  if (plan.quiet === 0) return;
  const settledAt = Math.max(
    began,
    ...scene.history.faults.map(({ breaks, to, settleMs }) => (breaks ? to + settleMs : 0)),
  );
  await sleep(Math.max(0, settledAt + plan.quiet * 1000 - Date.now()));
}
