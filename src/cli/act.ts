import { actOnKey } from '../app/act.ts';
import { openApp } from '../app/app.ts';
import { loadConfig, type ConfigFlags } from '../config/load.ts';
import { duration } from '../lib/schema.ts';
import { plainLine } from '../lib/text.ts';
import { utcTime } from '../lib/time.ts';
import type { Action } from '../model/acknowledgement.ts';
import type { Issue } from '../model/issue.ts';
import { linkedIssueJson } from '../views/custom.ts';
import { takenBy } from '../views/issue.ts';
import { actorOf, flagValue, type ActorFlags } from './flags.ts';
import { print, printJson, type OutputFlags } from './output.ts';

type Flags = ConfigFlags & OutputFlags & ActorFlags;

function outcomeOf({ ack, snooze }: Issue, action: Action): string {
  if (action.do === 'snooze') return snooze ? `snoozed until ${utcTime(snooze.until)}` : 'not snoozed';
  return ack ? `acknowledged. ${takenBy(ack)}` : 'not acknowledged';
}

async function actOn(options: Flags, key: string, action: Action): Promise<void> {
  const config = loadConfig(options);
  const actor = actorOf(options);
  const issue = await actOnKey(await openApp(config), key, action, actor);
  if (options.output === 'json') printJson(linkedIssueJson(issue, Date.now(), config));
  else print(plainLine(`${key} is ${outcomeOf(issue, action)}.`));
}

export function ack(options: Flags, key: string): Promise<void> {
  return actOn(options, key, { do: 'ack' });
}

export function unack(options: Flags, key: string): Promise<void> {
  return actOn(options, key, { do: 'unack' });
}

export function snooze(options: Flags & { for: string }, key: string): Promise<void> {
  return actOn(options, key, { do: 'snooze', for: flagValue('--for', duration, options.for) });
}
