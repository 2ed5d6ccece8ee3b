import type { z } from 'zod';
import { act } from '../../app/act.ts';
import { endedIssues, snapshot, type App } from '../../app/app.ts';
import { issuesIn, type ChannelIssue } from '../../app/channel-issues.ts';
import { explainIssue } from '../../app/explain/issue.ts';
import { subjectTest } from '../../app/explain/subject.ts';
import { withWords } from '../../app/issues.ts';
import { matcherOf } from '../../app/matcher.ts';
import { addSilence, listSilences, previewSilence, removeSilence, SilenceDuration } from '../../app/silences.ts';
import { readStatus } from '../../app/status.ts';
import { duration, unknownWord } from '../../lib/schema.ts';
import { capitalised, count, shortLine } from '../../lib/text.ts';
import { utcTime } from '../../lib/time.ts';
import { UserError } from '../../lib/user-error.ts';
import type { Action, Actor } from '../../model/acknowledgement.ts';
import { causesAmong, gapsAmong, SEVERITIES, worstFirst, type Issue } from '../../model/issue.ts';
import { receiverNamed, type Matcher, type Silence } from '../../model/settings.ts';
import { untilReplicated } from '../../store/replicas.ts';
import { takenBy } from '../../views/issue.ts';
import { showable } from '../../views/showable.ts';
import { selected } from '../../views/team.ts';
import type { Health } from '../health.ts';
import {
  answerOf,
  explainAnswer,
  helpAnswer,
  listAnswer,
  MOST_LISTED,
  silencesAnswer,
  withNote,
  type Answer,
} from './command-answers.ts';
import { argumentsOf, isMatcher, wordsOf, type Command } from './parse-command.ts';

/** `addresses` are those of the channel to whose issues the command is confined. Without them it reaches all. */
type Asked = { app: App; health: Pick<Health, 'stalls'>; command: Command; addresses?: string[] };

type Subcommand = (asked: Asked, words: string[]) => Promise<Answer> | Answer;

const KEYS_OFFERED = 8;

function actorOf({ command }: Asked): Actor {
  return { by: command.user, via: 'slack', name: command.userName };
}

function where({ addresses }: Asked): string {
  return addresses ? ' for this channel' : '';
}

function durationOf(typed: string | undefined, schema: z.ZodType<number>): number {
  if (typed === undefined) throw new UserError('Say for how long, such as 4h, right after the issue or the matchers.');
  const { data, error } = schema.safeParse(typed.toLowerCase());
  if (error) throw new UserError(`The time "${typed}": ${error.issues[0]?.message}.`);
  return data;
}

/** A channel that is sent nothing must not hear that nothing is open, nor keep a silence that can mute nothing. */
function checkIsSentTo({ app: { config }, addresses, command }: Asked): void {
  if (!addresses || config.subscriptions.slack) return;
  if (Object.values(config.receivers).some(({ address = '' }) => addresses.includes(address))) return;
  const known = command.channelName ? 'this channel' : `this channel's ID (${command.channel})`;
  throw new UserError(`No receiver has ${known}. Type the command in a channel to which Driftbell sends issues.`);
}

function named(typed: string, issues: Issue[]): Issue[] {
  const keyed = issues.filter(({ key }) => key === typed);
  const isMeant = subjectTest(typed, undefined);
  if (keyed.length > 0 || typed.split('/').length > 3) return keyed;
  // A phone's keyboard may give it a capital.
  const names = new Set([typed, typed.toLowerCase()]);
  return issues.filter(
    ({ subject }) => names.has(subject.name) || names.has(`${subject.namespace}/${subject.name}`) || isMeant(subject),
  );
}

/** Whoever names two must not believe that both were dealt with. */
function ofOne(carry: (asked: Asked, word: string | undefined) => Promise<Answer>): Subcommand {
  return async (asked, [word, ...more]) => {
    const answer = await carry(asked, word);
    if (more.length === 0) return answer;
    return withNote(answer, `It takes one at a time, so this was ignored: ${more.join(' ')}`);
  };
}

/** Another channel's issue gets the same answer as one that does not exist. */
async function findIssue(asked: Asked, typed: string | undefined, orEnded = false): Promise<ChannelIssue> {
  const { app, addresses, command } = asked;
  checkIsSentTo(asked);
  if (!typed) throw new UserError(`Say which issue, by its key or its name. "${command.name} list" shows them.`);
  const engine = await snapshot(app);
  const live = await issuesIn(named(typed, [...engine.issueIndex.byKey.values()]).sort(worstFirst), addresses, engine);
  if (live.length > 1) {
    const keys = live.slice(0, KEYS_OFFERED).map(({ issue }) => issue.key);
    throw new UserError(`${typed} has ${live.length} issues. Give one's key:\n${keys.join('\n')}`);
  }
  const found = orEnded && !live[0] ? await issuesIn(named(typed, await endedIssues(app)), addresses, engine) : live;
  const latest = found.at(-1);
  if (latest) return latest;
  throw new UserError(`No open issue${where(asked)} has the key or name ${typed}. "${command.name} list" shows them.`);
}

/** What a bare word after `list` stands for, unless it is to be searched for. */
function asMatcher(word: string): string {
  if (SEVERITIES.some((each) => each === word.toLowerCase())) return `severity=${word.toLowerCase()}`;
  return !isMatcher(word) && word.includes('*') ? `name=${word}` : word;
}

const list: Subcommand = async (asked, typed) => {
  const { app, health, addresses, command } = asked;
  checkIsSentTo(asked);
  const words = typed.map(asMatcher);
  const match = matcherOf(words.filter(isMatcher), app.config);
  const q = words.filter((word) => !isMatcher(word)).join(' ');
  const { problems, notChecked, now } = await readStatus(app, health);
  const engine = await snapshot(app);
  const here = await issuesIn([...engine.issueIndex.byKey.values()], addresses, engine);
  const isPending = ({ state }: Issue): number => Number(state === 'pending');
  const issues = here.map(({ issue }) => issue);
  const all = causesAmong(withWords(selected(issues, match), q));
  const first = all.sort((a, b) => isPending(a) - isPending(b) || worstFirst(a, b)).slice(0, MOST_LISTED);
  // What is not checked may be another team's, so it is only counted.
  const gaps = gapsAmong(notChecked).length;
  const warnings = [
    ...problems.slice(0, 3),
    ...(gaps > 0 ? [`Driftbell cannot check everything: "driftbell issues" has ${count(gaps, 'note')} on that.`] : []),
    ...(addresses && here.length === 0 && !command.channelName
      ? ["Slack does not tell this channel's name, so only receivers that give its ID count."]
      : []),
  ];
  const filter = words.length > 0 ? ` with ${shortLine(words.join(' '), 200)}` : '';
  return listAnswer(showable(first, now).issues, all.length, where(asked) + filter, warnings, now);
};

const explain = ofOne(async (asked, typed) => {
  const { redis, config } = asked.app;
  const found = await findIssue(asked, typed, true);
  const [engine, now] = [await snapshot(asked.app), Date.now()];
  const issue = found.isShared ? { ...found.issue, receivers: found.receivers } : found.issue;
  return explainAnswer(found, await explainIssue(issue, { redis, config, engine, now }), config, now);
});

function outcomeOf({ key, ack, snooze }: Issue, action: Action, { by }: Actor): string {
  if (action.do === 'snooze') return `${key} is ${snooze ? `snoozed until ${utcTime(snooze.until)}` : 'not snoozed'}.`;
  if (!ack) return `${key} is not acknowledged.`;
  return ack.by === by ? `You have acknowledged ${key}.` : `${key} was acknowledged already. ${takenBy(ack)}.`;
}

/** Acts as a click on the channel's own message would, and so only for the channel's teams. */
async function actOn(asked: Asked, typed: string | undefined, action: Action): Promise<Answer> {
  const { app, addresses } = asked;
  const { issue, receivers, isShared } = await findIssue(asked, typed);
  const [receiver] = receivers;
  if (isShared && !receiver)
    throw new UserError(
      `${issue.key} concerns other teams too. You can act on your part once it has been posted here.`,
    );
  const address = addresses && receiver && receiverNamed(app.config, receiver)?.address;
  const actor = actorOf(asked);
  const stored = await act(app, { ids: [issue.id] }, action, actor, address);
  return answerOf([stored[0] ? outcomeOf(stored[0], action, actor) : `${issue.key} has just ended.`]);
}

const acknowledge = ofOne((asked, typed) => actOn(asked, typed, { do: 'ack' }));

const snooze: Subcommand = (asked, words) => {
  const typed = argumentsOf(words);
  if (typed.matchers.length > 0) throw new UserError('A snooze is for one issue. To mute all that match, use silence.');
  return actOn(asked, typed.issue, { do: 'snooze', for: durationOf(typed.duration, duration) });
};

/** Matches the issue and its recurrences. */
async function matcherOfIssue(asked: Asked, typed: string): Promise<Matcher> {
  const { issue } = await findIssue(asked, typed);
  const { cluster, kind, namespace, name } = issue.subject;
  const values = Object.entries({ category: issue.category, cluster, kind, namespace, name });
  const match = Object.fromEntries(values.filter(([, value]) => value).map(([key, value]) => [key, [value]]));
  const matched = await previewSilence(asked.app, match, asked.addresses);
  if (matched.some(({ key }) => key === issue.key)) return match;
  throw new UserError(`${issue.key} is not this channel's alone, so it cannot be silenced here. Snooze it instead.`);
}

const silence: Subcommand = async (asked, words) => {
  const { app, addresses, command } = asked;
  if (words[0] === 'list') return silences(asked, []);
  if (words[0] === 'remove') return unsilence(asked, words.slice(1));
  checkIsSentTo(asked);
  const typed = argumentsOf(words[0] === 'add' ? words.slice(1) : words);
  if ((typed.issue === undefined) === (typed.matchers.length === 0))
    throw new UserError(
      `Give either matchers or one issue, like "${command.name} silence name=shop 4h a planned move".`,
    );
  const lasts = durationOf(typed.duration, SilenceDuration);
  const match = typed.issue ? await matcherOfIssue(asked, typed.issue) : matcherOf(typed.matchers, app.config);
  const channel = command.channelName ? `#${shortLine(command.channelName, 80)}` : command.channel;
  // Whoever finds it in a list must know that it mutes less than its matchers say.
  const comment = `${shortLine(typed.comment, 380) || 'From Slack'}${addresses ? ` (only issues routed to ${channel})` : ''}`;
  const { silence: added, matched } = await addSilence(app, {
    ...actorOf(asked),
    match,
    comment,
    addresses,
    for: lasts,
  });
  await untilReplicated(app.redis);
  return answerOf([
    `Silence ${added.id} holds until ${utcTime(added.until)}, and matches ${count(matched, 'issue')}${where(asked)} now.`,
    `"${command.name} unsilence ${added.id}" ends it.`,
  ]);
};

async function silencesHere({ app, addresses }: Asked): Promise<Silence[]> {
  // The first address is the channel's ID, which outlasts its name.
  return (await listSilences(app)).filter((each) => !addresses || each.addresses?.[0] === addresses[0]);
}

const silences: Subcommand = async (asked) =>
  silencesAnswer(await silencesHere(asked), asked.addresses ? ' made in this channel' : '');

const unsilence = ofOne(async (asked, id = '') => {
  const { app, addresses, command } = asked;
  if (!(await silencesHere(asked)).some((each) => each.id === id)) {
    const made = addresses ? ' made in this channel' : '';
    throw new UserError(`No silence${made} has the ID "${id}". "${command.name} silences" shows them.`);
  }
  await removeSilence(app, id);
  await untilReplicated(app.redis);
  return answerOf([`Silence ${id} is removed.`]);
});

const help: Subcommand = ({ command, addresses }) =>
  helpAnswer(command.name, addresses ? 'Only the issues routed to this channel count.' : 'Every issue counts.');

const SUBCOMMANDS = new Map<string, Subcommand>([
  ['help', help],
  ['list', list],
  ['issues', list],
  ['explain', explain],
  ['ack', acknowledge],
  ['acknowledge', acknowledge],
  ['unack', ofOne((asked, typed) => actOn(asked, typed, { do: 'unack' }))],
  ['snooze', snooze],
  ['silence', silence],
  ['silences', silences],
  ['unsilence', unsilence],
]);

/** Resolves only when what it changed is stored. A mistake in the command is a `UserError`. */
export async function carryOut(asked: Asked): Promise<Answer> {
  const [word = 'help', ...words] = wordsOf(asked.command.text);
  const subcommand = SUBCOMMANDS.get(word.toLowerCase());
  if (subcommand) return subcommand(asked, words);
  const unknown = capitalised(unknownWord('command', word, [...SUBCOMMANDS.keys()])).replace(/[^?]$/, '$&.');
  throw new UserError(`${unknown} "${asked.command.name} help" says how to use them.`);
}
