import type { Fault as SlackFault } from '../support/fake-slack/server.ts';
import { eventually, sleep, waitFor } from '../support/wait.ts';
import { seeded, type Random } from './random.ts';
import type { SmtpMode } from './smtp-front.ts';
import type { World } from './world.ts';

type Fault = (world: World, random: Random) => Promise<unknown>;

const EMPTY_QUEUES =
  "for _, key in ipairs(redis.call('KEYS', 'driftbell:queue:*')) do redis.call('DEL', key) end return 'done'";

/** Half the time it is the one that last took the lease. */
function victim({ replicas }: World, random: Random) {
  const tookLeaseAt = (replica: World['replicas'][number]) =>
    replica.logs().findLast(({ msg }) => msg === 'watching')?.time ?? '';
  const [watcher] = replicas.toSorted((a, b) => tookLeaseAt(b).localeCompare(tookLeaseAt(a)));
  return random.chance(0.5) ? watcher : random.pick(replicas);
}

/** A replica exits if Redis is away when it starts, and a supervisor would start it again. */
async function bringBack(replica: World['replicas'][number]) {
  await eventually(
    async () => {
      if (!replica.running()) await replica.start({ wait: false });
      await fetch(`${replica.url}/healthz`, { signal: AbortSignal.timeout(5000) });
    },
    { timeout: 120_000, interval: 250 },
  );
}

const ending =
  (how: 'kill' | 'stop'): Fault =>
  async (world, random) => {
    const replica = victim(world, random);
    await replica[how]();
    await bringBack(replica);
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
      slack.fail({ ...answer, method: 'chat.postMessage', times: 1 });
    }
  };

const smtpIs =
  (mode: SmtpMode): Fault =>
  async ({ smtp }, random) => {
    smtp.set(mode);
    await sleep(random.between(2000, 5000));
    smtp.set('pass');
  };

/** The faults of one lane follow each other. Lanes overlap freely. `share` is the lane's part of all faults. */
const LANES: { share: number; faults: Record<string, Fault> }[] = [
  {
    share: 0.2,
    faults: {
      'replica-killed': ending('kill'),
      'replica-stopped': ending('stop'),
      async 'all-killed-during-a-post'({ slack, replicas }) {
        const lift = slack.fail({ method: 'chat.postMessage', times: 1, delayMs: 2000 });
        const isPosting = () => slack.callsTo('chat.postMessage').at(-1)?.outcome === 'pending';
        await waitFor('a post', isPosting, { timeout: 4000 }).catch(lift);
        await Promise.all(replicas.map((replica) => replica.kill().then(() => bringBack(replica))));
      },
      async 'replica-paused'(world, random) {
        const replica = victim(world, random);
        replica.pause();
        await sleep(random.between(2000, 14_000));
        replica.resume();
      },
    },
  },
  {
    share: 0.07,
    faults: {
      'redis-restarted': async ({ redis }) => (await redis.primary()).restart(),
      'redis-crashed-over': ({ redis }) => redis.failOver('crash'),
      'redis-handed-over': ({ redis }) => redis.failOver('planned'),
    },
  },
  {
    share: 0.1,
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
    share: 0.06,
    faults: {
      'api-restarted': ({ cluster }) => cluster.apiServer.restart(),
      async 'api-blackholed'({ apiProxy }, random) {
        apiProxy.blackhole();
        await sleep(random.between(2000, 8000));
        apiProxy.restore();
      },
      async 'rbac-withdrawn'({ mayWatch, apiProxy }, random) {
        await eventually(() => mayWatch(false));
        apiProxy.cut();
        await sleep(random.between(3000, 8000));
        await eventually(() => mayWatch(true));
      },
    },
  },
  {
    share: 0.4,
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
    share: 0.17,
    faults: {
      'smtp-421': smtpIs('busy'),
      'smtp-554': smtpIs('refusing'),
      'smtp-slow': smtpIs('slow'),
      'smtp-mute': smtpIs('mute'),
      'smtp-drops-after-accepting': smtpIs('unconfirmed'),
    },
  },
];

export const FAULT_NAMES = LANES.flatMap(({ faults }) => Object.keys(faults));

export type FaultPlan = { seed: string; faults: number; seconds: number; without: string[] };

/** Spreads at least `faults` faults over the time. Each kind comes once before any of its lane comes again. */
export async function runFaults(world: World, plan: FaultPlan, onFault: (name: string) => void) {
  const began = Date.now();
  const lanes = LANES.map(async ({ share, faults }, lane) => {
    const names = Object.keys(faults).filter((name) => !plan.without.includes(name));
    const amount = names.length > 0 ? Math.ceil(plan.faults * share) : 0;
    const random = seeded(`${plan.seed} lane ${lane}`);
    const slot = (plan.seconds * 1000) / amount;
    let bag: string[] = [];
    for (let index = 0; index < amount; index++) {
      await sleep(Math.max(0, began + index * slot + random.between(0, slot / 2) - Date.now()));
      if (bag.length === 0) bag = random.shuffled(names);
      const name = bag.pop()!;
      onFault(name);
      await faults[name](world, seeded(`${plan.seed} fault ${lane} ${index}`));
    }
  });
  await Promise.all(lanes);
  world.slack.clearFaults();
}
