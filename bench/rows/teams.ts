import { sleep } from '../../scripts/rig/wait.ts';
import { breaksCustomRule, CUSTOM_RULES } from '../custom-rules.ts';
import { indicesBelow, isDegraded, teamOf, TEAMS } from '../fleet.ts';
import type { Options } from '../options.ts';
import { startDriftbell } from '../products/driftbell.ts';
import { startReplay } from '../replay/start.ts';
import { figure, type Line } from '../report.ts';
import { cpuPerEvent, cpuSeconds, total, type Amounts } from '../usage.ts';
import { startWebhooks } from '../webhooks.ts';
import { SWEEP_MS } from './reconciled.ts';

const TARGET = 1.2;
const PASSES = 4;
/** Each config is run this often, in turn, and its cheapest run counts: other work on the machine only ever adds. */
const ROUNDS = 2;

type Phase = 'start' | 'reconciled' | 'drift';

export async function* teamsAndRules({ apps = 10_000, nodeFlags }: Options): AsyncGenerator<Line> {
  const replay = await startReplay(apps);
  const { url, heard } = await startWebhooks();
  const countOf = (test: (index: number) => boolean): number => indicesBelow(apps).filter(test).length;
  const receiver = (name: string): object => ({ webhook: { url: `${url}/${name}` } });
  const shared = { rules: { OutOfSync: { for: '0s' } }, resolveAfter: '0s' };
  const none = { ...shared, receivers: { all: receiver('all') }, routes: [{ to: 'all' }] };
  const full = {
    ...shared,
    teams: Object.fromEntries(indicesBelow(TEAMS).map((n) => [teamOf(n), { chat: receiver(teamOf(n)) }])),
    routes: [{ to: 'team.chat' }],
    customRules: CUSTOM_RULES,
  };
  let starts = 0;

  async function run(label: string, config: object, broken: number): Promise<Record<Phase, Amounts>> {
    await replay.publish({ sync: 'Synced' });
    heard.clear();
    const driftbell = await startDriftbell({ label, kubeconfig: replay.kubeconfig, nodeFlags, config });
    const standing = countOf(isDegraded) + broken;
    const untilHeard = (count: number) => driftbell.until(`${count} webhooks have come`, () => heard.size >= count);
    async function cpuOf(work: () => Promise<void>, before = cpuSeconds(driftbell.processes)): Promise<Amounts> {
      await work();
      await sleep(SWEEP_MS);
      return cpuSeconds(driftbell.processes, before);
    }

    const start = await cpuOf(() => driftbell.untilIssues(standing).then(() => untilHeard(standing)), {});
    // One pass is not counted, as in the row for these events: the compiler is still at work in it.
    await driftbell.untilStored(await replay.publish({}));
    await sleep(SWEEP_MS);
    const reconciled = await cpuOf(() => replay.publish({ passes: PASSES }).then(driftbell.untilStored));
    const drift = await cpuOf(() => replay.publish({ sync: 'OutOfSync' }).then(() => untilHeard(standing + apps)));
    await driftbell.stop();
    await replay.expectLists(++starts);
    return { start, reconciled, drift };
  }

  const [without, withAll]: Record<Phase, Amounts>[][] = [[], []];
  for (let round = 0; round < ROUNDS; round++) {
    without!.push(await run('no-teams', none, 0));
    withAll!.push(await run('teams', full, countOf(breaksCustomRule)));
  }

  function line(measure: string, phase: Phase, events: number): Line {
    const [base, ours] = [without!, withAll!].map(
      (runs) => runs.map((each) => each[phase]).toSorted((a, b) => total(a) - total(b))[0]!,
    ) as [Amounts, Amounts];
    const ratio = total(ours) / total(base);
    const beside = `with neither ${cpuPerEvent(base, events)}`;
    return { measure, ours: cpuPerEvent(ours, events), beside, ratio, target: `under ${TARGET}`, met: ratio < TARGET };
  }
  const setup = `${TEAMS} teams and ${CUSTOM_RULES.length} custom rules, ${figure(apps)} Applications`;
  yield line(`CPU with ${setup}: an event that only moves \`reconciledAt\``, 'reconciled', apps * PASSES);
  yield line('… an event that opens an issue, sent to a webhook', 'drift', apps);
  yield line('… the start, for each Application', 'start', apps);
}
