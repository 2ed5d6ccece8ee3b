import { eventually, sleep, waitFor } from '../support/wait.ts';
import { during } from './history.ts';
import type { World } from './world.ts';

type Replica = World['replicas'][number];

const LONG_WAIT = { timeout: 120_000, interval: 250 };

const timesLogged = (replica: Replica, message: string) => replica.stderr().split(`"msg":"${message}"`).length - 1;

/** The replica that last took the lease, which is looked up only to aim a fault at it. */
export function leaseHolder({ replicas }: World) {
  const tookLeaseAt = (replica: Replica) => {
    const line = replica
      .stderr()
      .match(/^.*"msg":"watching".*$/gm)
      ?.at(-1);
    return line ? Date.parse(JSON.parse(line).time) : 0;
  };
  return replicas.toSorted((a, b) => tookLeaseAt(b) - tookLeaseAt(a))[0];
}

/** A replica exits if Redis is away when it starts, and a supervisor would start it again. */
function bringBack(replica: Replica) {
  return eventually(async () => {
    if (!replica.running()) await replica.start({ wait: false });
    const answer = await fetch(`${replica.url}/readyz`, { signal: AbortSignal.timeout(5000) });
    if ((await answer.text()).trim() === 'starting') throw new Error('It is still starting');
  }, LONG_WAIT);
}

export function restart({ replicas, history }: World, replica: Replica, how: 'killed' | 'stopped') {
  return during(history.absences, { replica: replicas.indexOf(replica), how }, async () => {
    await (how === 'killed' ? replica.kill() : replica.stop());
    await bringBack(replica);
  });
}

export const killAll = (world: World) => Promise.all(world.replicas.map((each) => restart(world, each, 'killed')));

export function pause({ replicas, history }: World, replica: Replica, ms: number) {
  return during(history.absences, { replica: replicas.indexOf(replica), how: 'paused' as const }, async () => {
    replica.pause();
    await sleep(ms);
    replica.resume();
  });
}

export async function reloadAll({ replicas }: World) {
  const reloads = replicas.map(async (replica) => {
    const before = timesLogged(replica, 'reloaded');
    process.kill(replica.pid(), 'SIGHUP');
    await waitFor('a reload', () => timesLogged(replica, 'reloaded') > before, LONG_WAIT);
  });
  await Promise.all(reloads);
}
