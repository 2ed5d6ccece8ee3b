import { openApp } from '../app/app.ts';
import { addSilence, listSilences, removeSilence, SilenceComment, SilenceDuration } from '../app/silences.ts';
import { loadConfig, type ConfigFlags } from '../config/load.ts';
import { count } from '../lib/text.ts';
import { utcTime } from '../lib/time.ts';
import { UserError } from '../lib/user-error.ts';
import { matcherText } from '../model/match.ts';
import { scheduleText } from '../routing/maintenance.ts';
import { silenceJson } from '../views/json.ts';
import { actorOf, flagValue, matcherOf, timeFlag, type ActorFlags } from './flags.ts';
import { print, printJson, tableText, type OutputFlags } from './output.ts';

type Flags = ConfigFlags & OutputFlags;

export async function silenceAdd(
  options: Flags & ActorFlags & { start?: string; for: string; comment: string; match?: string[] },
  ...words: string[]
): Promise<void> {
  const typed = [...words, ...(options.match ?? [])];
  if (typed.length === 0)
    throw new UserError('Say what to silence, like project=payments. name="*" silences everything.');
  const config = loadConfig(options);
  const request = {
    match: matcherOf(typed, config),
    comment: flagValue('--comment', SilenceComment, options.comment),
    ...actorOf(options),
    start: options.start === undefined ? undefined : timeFlag('--start', options.start),
    for: flagValue('--for', SilenceDuration, options.for),
  };
  const { silence, matched } = await addSilence(await openApp(config), request);
  if (options.output === 'json') return printJson({ ...silenceJson(silence), matched });
  const from = silence.start === undefined ? '' : ` from ${utcTime(silence.start)}`;
  print(
    `Silence ${silence.id} holds${from} until ${utcTime(silence.until)}, and matches ${count(matched, 'issue')} now.`,
  );
}

export async function silenceList(options: Flags): Promise<void> {
  const silences = await listSilences(await openApp(loadConfig(options)));
  if (options.output === 'json') return printJson({ silences: silences.map(silenceJson) });
  const rows = silences.map(({ id, at, start = at, until, by, match, comment, window }) => [
    id,
    utcTime(start),
    utcTime(until),
    by,
    matcherText(match) || 'everything',
    [comment, window && `(${scheduleText(window)})`].filter(Boolean).join(' '),
  ]);
  print(rows.length > 0 ? tableText([['ID', 'FROM', 'UNTIL', 'BY', 'MATCH', 'COMMENT'], ...rows]) : 'No silences.');
}

export async function silenceRemove(options: Flags, id: string): Promise<void> {
  const silence = await removeSilence(await openApp(loadConfig(options)), id);
  if (options.output === 'json') printJson(silenceJson(silence));
  else print(`Silence ${id} is removed.`);
}
