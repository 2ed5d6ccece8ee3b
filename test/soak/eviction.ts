import { eventually, sleep, waitFor } from '../support/wait.ts';
import type { Witness } from './evidence.ts';
import { violationsOf, type Violation } from './model.ts';
import type { Random } from './random.ts';
import type { Story } from './story.ts';
import { TEAMS, type World } from './world.ts';

/** By docs/guarantees.md, losing one of these keys loses and repeats nothing. They go while all else is happening. */
export const REBUILT_KEYS = {
  versions: 'versions',
  changes: 'changes',
  meta: 'meta',
  facts: 'facts|default|Application',
  feeds: 'feeds',
  'watches-copy': 'watches-copy',
  lease: 'lease|*',
  owed: 'owed|*',
  creditors: 'creditors',
  'resolved-at': 'resolved-at',
  lanes: 'lanes',
  clock: 'clock',
  queue: 'queue:*',
};

/** Losing one of these may repeat a message or forget an ending, so they go only after the model has had its say. */
const ONLY_COPIES = ['issues', `deliveries|${TEAMS[0]}-chat`, 'storm|*', 'recoveries', 'resolved'];
const FLOWS_AGAIN_MS = 10_000;

/** Deletes one key that matches, which is all that an eviction does. Gives its name, or nothing if there was none. */
export function evict({ redis, history }: World, pattern: string, random?: Random) {
  const remove = async () => {
    const primary = await redis.primary();
    const keys = (await primary.cli('keys', `driftbell:${pattern}`)).split('\n').filter(Boolean).sort();
    const key = random ? random.pick(keys) : keys[0];
    const answer = key ? await primary.cli('del', key) : '0';
    if (!/^[01]$/.test(answer)) throw new Error(answer);
    if (answer === '1') history.evictions.push({ key, at: Date.now() });
    return answer === '1' ? key : undefined;
  };
  return eventually(remove, { timeout: 120_000, interval: 500 });
}

/** After each, alerts must flow again and what is wrong must still be listed. Nothing may be resolved by it. */
export async function evictOnlyCopies(world: World, story: Story, witness: Witness, say: (line: string) => void) {
  const violations: Violation[] = [];
  const { evidence } = witness;
  const holds = (look: () => unknown) =>
    waitFor('it', () => witness.readAll().then(look), { timeout: 60_000, interval: 1000 }).then(Boolean, () => false);
  const listed = (isIt: (issue: (typeof evidence.listings)[0]['issues'][0]) => boolean) =>
    new Set(
      evidence.listings
        .at(-1)!
        .issues.filter((issue) => issue.standing === 'open' && isIt(issue))
        .map(({ key }) => key),
    );

  for (const [index, pattern] of ONLY_COPIES.entries()) {
    const evicted = await evict(world, pattern);
    if (!evicted) continue;
    say(`evicted ${evicted}`);
    // Another team's, since the one that lost its deliveries may be told of all its issues again in a summary.
    const { key, beganAt } = await story.addTimed(TEAMS[index + 1]);
    const arrivedAt = () =>
      Math.max(...Object.values(evidence.namedAt).map((at) => at[key.split('/').at(-1)!] ?? Infinity));
    const missing = () => {
      const open = listed(() => true);
      return story.episodes.filter((episode) => !episode.ending && !open.has(episode.key));
    };
    if (!(await holds(() => arrivedAt() < Infinity && missing().length === 0))) {
      const what = missing().length > 0 ? `${missing().length} open issues are not listed` : `${key} was not sent`;
      violations.push({ check: 'lost', what: `${what} after ${evicted} was evicted` });
    } else if (arrivedAt() - beganAt > FLOWS_AGAIN_MS) {
      violations.push({
        check: 'late critical',
        what: `${key} took ${arrivedAt() - beganAt} ms after ${evicted} was evicted`,
      });
    }
    // Each loss is to be a single one, so the repair gets time to finish.
    await sleep(5000);
  }
  if (!(await holds(() => listed(({ reason }) => reason === 'StateLost').size))) {
    violations.push({ check: 'lost', what: 'StateLost is not open after the evictions' });
  }
  const falsehoods = violationsOf(story.episodes, world.history, evidence).filter(
    ({ check }) => check === 'falsely resolved',
  );
  return [...violations, ...falsehoods];
}
