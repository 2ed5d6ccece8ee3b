import { z } from 'zod';
import { UserError } from '../../lib/user-error.ts';

/** One use of `/driftbell`. `name` is the command's own, which an app may have changed. */
export type Command = {
  name: string;
  text: string;
  user: string;
  userName?: string;
  channel: string;
  channelName?: string;
  responseUrl?: string;
};

const Payload = z.object({
  command: z.string().min(1),
  text: z.string().default(''),
  user_id: z.string().min(1),
  user_name: z.string().optional(),
  channel_id: z.string().min(1),
  channel_name: z.string().optional(),
  response_url: z.string().optional(),
});

/** What Slack sends in place of the name of a private channel or a conversation. */
const NO_NAME = /^(privategroup|directmessage|)$/;
const LONGEST_TEXT = 4000;

/** A link, an address or a mention, as in `<https://a.example|a.example>` and `<@U024BE7LH|dana>`. */
const MARKUP = /<([@#!]|(?=[a-z]+:))([^<>|]*)(?:\|([^<>]*))?>/g;
const ENTITIES: Record<string, string> = { '&amp;': '&', '&lt;': '<', '&gt;': '>' };
/** A quote opens only where a word or a value begins, so an apostrophe is a letter like any other. */
const WORD = /((?:[^\s"'`=]+=)?)(?:"([^"]*)"|'([^']*)'|`([^`]*)`)(?=\s|$)|\S+/g;

const TIME = /^[\d.]+[smhdw]$/;

export function parseCommand(payload: unknown): Command | undefined {
  const { data } = Payload.safeParse(payload);
  if (!data) return undefined;
  return {
    name: data.command,
    text: data.text,
    user: data.user_id,
    userName: data.user_name || undefined,
    channel: data.channel_id,
    channelName: NO_NAME.test(data.channel_name ?? '') ? undefined : data.channel_name,
    responseUrl: data.response_url,
  };
}

/** Undoes what Slack and a phone's keyboard do to a text. */
function asTyped(text: string): string {
  return text
    .replace(MARKUP, (_, sign: string, target: string, label?: string) =>
      sign ? `${sign === '#' ? '#' : '@'}${(label || target).replace(/^@/, '')}` : label || target,
    )
    .replace(/&(amp|lt|gt);/g, (entity) => ENTITIES[entity] ?? entity)
    .replace(/[\u200b\u2060\ufeff]/g, '')
    .replaceAll('```', '`')
    .replace(/[\u2010\u2011]/g, '-')
    .replace(/[“”„«»]/g, '"')
    .replace(/[‘’‚]/g, "'")
    .replace(/(?<=^|\s)[—–](?=[a-z])/g, '--');
}

export function wordsOf(text: string): string[] {
  if (text.length > LONGEST_TEXT) throw new UserError(`That is longer than ${LONGEST_TEXT} characters.`);
  return [...asTyped(text).matchAll(WORD)].map(([word, key, double, single, code]) =>
    key === undefined ? word : key + (double ?? single ?? code ?? ''),
  );
}

export function isMatcher(word: string): boolean {
  return /^\w[\w./-]*=/.test(word) && !/^[^=.]*\//.test(word);
}

/** `issue` is a key or a name. */
type Arguments = { issue?: string; matchers: string[]; duration?: string; comment: string };

/**
 * Reads `name=shop 4h a planned move`, and the same as it would be written for the CLI or in a sentence. The comment
 * begins at the first word that can be nothing else.
 */
export function argumentsOf(typed: string[]): Arguments {
  const words = typed.flatMap((word) => /^(?:--)?(for|comment)=(.*)$/s.exec(word)?.slice(1) ?? word);
  const found: Arguments = { matchers: [], comment: '' };
  const comment: string[] = [];
  let isInComment = false;
  for (let index = 0; index < words.length; index++) {
    const [word = '', next = ''] = words.slice(index, index + 2);
    const hasTarget = found.issue !== undefined || found.matchers.length > 0;
    if (word === '--comment' || (word === 'comment' && !isInComment)) isInComment = true;
    else if (word === '--for' || word === '--match') isInComment = false;
    else if (word === '--start' || (word.startsWith('--') && !isInComment))
      throw new UserError(`${word} is not an option here.`);
    else if (word === 'for' && !found.duration && /^\d/.test(next)) isInComment = false;
    else if (isInComment) comment.push(word);
    else if (isMatcher(word)) found.matchers.push(word);
    else if (!found.duration && /^\d/.test(word) && (hasTarget || TIME.test(word)))
      found.duration = /^[\d.]+$/.test(word) && next ? `${word} ${words[++index]}` : word;
    else if (TIME.test(word) && found.duration === words[index - 1]) found.duration += word;
    else if (!hasTarget) found.issue = word;
    else {
      comment.push(word);
      isInComment = true;
    }
  }
  return { ...found, comment: comment.join(' ') };
}
