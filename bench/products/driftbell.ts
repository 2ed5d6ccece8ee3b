import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Redis } from 'ioredis';
import { MAIN } from '../../scripts/rig/driftbell.ts';
import { freePort } from '../../scripts/rig/ports.ts';
import { startProcess, type Child } from '../../scripts/rig/process.ts';
import { removeScratch, scratchFolder } from '../../scripts/rig/scratch.ts';
import { answersOk } from '../../scripts/rig/server.ts';
import { sleep } from '../../scripts/rig/wait.ts';
import type { Issue } from '../../src/model/issue.ts';
import type { Role } from '../../src/service/instance.ts';
import { storedIssue } from '../../src/store/encoding.ts';
import { comparedTable, factsTable, ISSUES_TABLE, keys } from '../../src/store/keys.ts';
import { nameOf, NAMESPACE } from '../fleet.ts';
import type { LastEvent } from '../replay/start.ts';
import { timed, until, type Seen } from '../until.ts';
import type { Product } from './product.ts';

const PROFILES = fileURLToPath(new URL('../../data/profiles', import.meta.url));
const ISSUES = keys.table(ISSUES_TABLE);

export type Setup = {
  /** Names the folder of its profiles. */
  label: string;
  kubeconfig: string;
  nodeFlags: string[];
  config?: object;
  /** Each process's role, by its name. */
  roles?: Record<string, Role>;
};

export type Driftbell = Product & {
  /** Of its first process. */
  url: string;
  redis: Redis;
  until: (what: string, look: () => unknown, seen?: Seen) => Promise<void>;
  untilStored: (event: LastEvent) => Promise<void>;
  /** Pending and open. */
  untilIssues: (count: number) => Promise<void>;
  issues: () => Promise<Issue[]>;
  log: () => string;
};

function withProfileFolder({ nodeFlags, label }: Setup, name: string): string[] {
  if (nodeFlags.length === 0) return [];
  const folder = join(PROFILES, label, name.replaceAll(' ', '-'));
  mkdirSync(folder, { recursive: true });
  console.error(`  Profiles go to ${folder}`);
  return [`--diagnostic-dir=${folder}`, ...nodeFlags];
}

/** "4 HealthDegraded, 10 OutOfSync" */
function byReason(issues: Issue[]): string {
  const counts = new Map<string, number>();
  for (const { reason } of issues) counts.set(reason, (counts.get(reason) ?? 0) + 1);
  return [...counts].map(([reason, count]) => `${count} ${reason}`).join(', ') || 'none';
}

/** The built program with its embedded Redis, on default settings but for evidence and `config`. */
export async function startDriftbell(setup: Setup): Promise<Driftbell> {
  const { kubeconfig, config, roles = { Driftbell: 'all' } } = setup;
  const home = scratchFolder('bench');
  const children: Child[] = [];
  const processes: Record<string, number> = {};
  const urls: string[] = [];
  for (const [name, role] of Object.entries(roles)) {
    const listen = `127.0.0.1:${await freePort()}`;
    const file = join(home, `${name}.yaml`);
    const settings = { redis: { dataDir: 'data' }, http: { listen }, evidence: { enabled: false }, ...config };
    writeFileSync(file, JSON.stringify(settings));
    const args = [...withProfileFolder(setup, name), MAIN, 'run', '--config', file, '--role', role];
    const afterwards = 'redis-cli -s data/redis.sock shutdown nosave';
    const child = startProcess(process.execPath, args, { home, env: { KUBECONFIG: kubeconfig }, afterwards });
    children.push(child);
    processes[name] = child.pid;
    urls.push(`http://${listen}`);
  }
  const log = (): string => children.map((child) => child.stderr()).join('');
  const endOfLog = (): string => `its log ends with\n${log().slice(-1000)}`;
  const readyMs = await timed(async () => {
    for (const probe of urls.map((url) => `${url}/readyz`)) {
      const whyNot = (): Promise<string> => fetch(probe).then((response) => response.text(), endOfLog);
      await until('Driftbell is ready', children, () => answersOk(probe).catch(() => false), whyNot);
    }
  });

  const redis = new Redis({ path: join(home, 'data', 'redis.sock'), retryStrategy: () => null });
  processes.Redis = Number(/process_id:(\d+)/.exec(await redis.info('server'))![1]);
  const issues = async (): Promise<Issue[]> =>
    (await redis.hvals(ISSUES)).flatMap((json) => storedIssue.decode(json) ?? []);
  return {
    url: urls[0]!,
    redis,
    readyMs,
    processes,
    until: (what, look, seen) => until(what, children, look, seen),
    untilStored: ({ cluster = 'default', index, reconciledAt }) =>
      until(
        'the last event is stored',
        children,
        async () => {
          const read = (table: string) => redis.hget(keys.table(table), `${NAMESPACE}/${nameOf(index)}`);
          const [fact, alone] = await Promise.all(
            [factsTable(cluster, 'Application'), comparedTable(cluster)].map(read),
          );
          return [JSON.parse(fact!).reconciledAt, Number(alone)].includes(reconciledAt);
        },
        endOfLog,
      ),
    untilIssues: (count) =>
      until(
        `there are ${count} issues`,
        children,
        async () => (await redis.hlen(ISSUES)) === count,
        async () => byReason(await issues()),
      ),
    issues,
    log,
    async stop() {
      redis.disconnect();
      // Node writes its profiles only on a clean exit.
      for (const child of children) child.signal('SIGTERM');
      await Promise.race([Promise.all(children.map((child) => child.exited)), sleep(60_000)]);
      await Promise.all(children.map((child) => child.close()));
      removeScratch(home);
    },
  };
}
