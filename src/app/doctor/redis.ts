import { spawnSync } from 'node:child_process';
import { ReplyError, type Redis } from 'ioredis';
import type { Config } from '../../config/schema.ts';
import { failed, failedWith, ok, warning, type Check } from '../../model/check.ts';
import { receiverNamed } from '../../model/settings.ts';
import { evictionPolicy } from '../../store/connection.ts';
import { openStore } from '../../store/meta.ts';
import { readReceiverFailures } from '../../store/rows.ts';
import { pingServer, PROGRAMS } from '../../store/server-process.ts';

const OLDEST_VERSION = '6.2';

function checkVersion(version: string): Check {
  const isOld = version.localeCompare(OLDEST_VERSION, 'en', { numeric: true }) < 0;
  return isOld
    ? failed('Redis', `version ${version} is too old`, `Use ${OLDEST_VERSION} or newer.`)
    : ok('Redis', `version ${version}`);
}

function checkEviction(policy: string | undefined): Check {
  const name = 'Redis: eviction';
  if (policy === 'noeviction') return ok(name, policy);
  const cure = 'Set maxmemory-policy to noeviction.';
  return policy
    ? failed(name, `${policy} can drop issues and pending notifications`, cure)
    : warning(name, 'the server does not say', cure);
}

/** Hosted servers often refuse CONFIG, so only INFO is relied on. */
async function checkPersistence(redis: Redis, hasLog: boolean): Promise<Check> {
  const name = 'Redis: persistence';
  if (hasLog) return ok(name, 'append-only file');
  const cure = 'Set appendonly to yes.';
  const [, schedule] = (await redis.config('GET', 'save').catch(() => [])) as (string | undefined)[];
  if (schedule === '') return failed(name, 'none, so a restart loses every clock and acknowledgement', cure);
  return warning(name, 'no append-only file, so a crash loses all since the last snapshot', cure);
}

function checkProgram(): Check {
  const program = PROGRAMS.find((each) => spawnSync(each, ['--version']).status === 0);
  if (program) return ok('Redis', `not running; "driftbell run" starts ${program}, with persistence and no eviction`);
  return failed('Redis', `neither ${PROGRAMS.join(' nor ')} is on PATH`, 'Install one of them, or set redis.url.');
}

async function checkServer(redis: Redis): Promise<Check[]> {
  let info: string;
  try {
    info = await redis.info();
  } catch (error) {
    if (!(error instanceof ReplyError)) throw error;
    const detail =
      'it refuses INFO, so its version, eviction policy and persistence are not checked, and no replica is waited for';
    return [warning('Redis', detail, "Add +info to the user's ACL.")];
  }
  const field = (key: string): string | undefined => new RegExp(`^${key}:(\\S+)`, 'm').exec(info)?.[1];
  return [
    checkVersion(field('redis_version') ?? ''),
    checkEviction(await evictionPolicy(redis)),
    await checkPersistence(redis, field('aof_enabled') === '1'),
  ];
}

export async function checkRedis(config: Config): Promise<Check[]> {
  try {
    if (!config.redis.url && (await pingServer(config.redis.dataDir)) === 'down') return [checkProgram()];
    const redis = await openStore(config.redis);
    const receiverFailures = [...(await readReceiverFailures(redis))]
      .filter(([receiver]) => receiverNamed(config, receiver))
      .map(([receiver, { error }]) =>
        warning(`${receiver}: last delivery`, error, 'Fix the cause. Driftbell tries again within a minute.'),
      );
    return [...(await checkServer(redis)), ...receiverFailures];
  } catch (error) {
    return [failedWith('Redis', error as Error, "Check the Redis user's ACL.")];
  }
}
