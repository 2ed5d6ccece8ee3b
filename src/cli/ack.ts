import { userInfo } from 'node:os';
import { plainLine } from '../channels/text.ts';
import { loadConfig, secretsOf, type ConfigFlags } from '../config/load.ts';
import { acknowledge } from '../issues/acknowledge.ts';
import { issueJson } from '../model/issue-json.ts';
import { UserError } from '../model/user-error.ts';
import { act } from '../service/actions.ts';
import { createLog } from '../service/log.ts';
import { openStore } from '../store/format.ts';
import { openQueues } from '../store/queues.ts';
import { print, printJson, type OutputFlags } from './output.ts';

function userName(): string {
  try {
    return process.env.USER || userInfo().username;
  } catch {
    // A container often runs under a user ID that has no name.
    return '';
  }
}

export async function ack(options: ConfigFlags & OutputFlags & { by?: string }, key: string): Promise<void> {
  const config = loadConfig(options);
  const by = (options.by ?? userName()).trim();
  if (!by) throw new UserError('Cannot tell who is acknowledging. Give a name with --by.');
  const redis = await openStore(config.redis);
  const queues = openQueues(redis, config.redis, createLog({ level: 'error', secrets: secretsOf(config) }));
  const issue = await act({ config, redis, queues }, { key }, (live) =>
    acknowledge(live, { by, via: 'cli' }, Date.now()),
  );
  if (!issue) throw new UserError(`No pending or open issue has the key ${key}. "driftbell issues" lists the keys.`);
  if (options.output === 'json') printJson(issueJson(issue, Date.now()));
  else print(plainLine(`${key} is acknowledged by ${issue.ack?.by}.`));
}
