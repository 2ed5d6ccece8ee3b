import type { Logger } from 'pino';
import type { Channel, Message } from '../channels/channel.ts';
import type { Config } from '../config/schema.ts';
import { customFor } from '../views/custom.ts';

/** Adds the configured links and the receiver's template to each issue that the channel is given. */
export function customised(channel: Channel, receiver: string, config: Config, log?: Logger): Channel {
  let hasFailed = false;

  function withCustom(message: Message): Message {
    if (message.content.kind !== 'issue') return message;
    const { issue } = message.content;
    const custom = customFor(receiver, issue, message.now, config);
    // Each such message says so itself, so one warning is enough.
    if (custom?.problem)
      log?.[hasFailed ? 'debug' : 'warn']({ receiver, key: issue.key, error: custom.problem }, 'template failed');
    hasFailed ||= Boolean(custom?.problem);
    return { ...message, custom };
  }

  return {
    ...channel,
    post: (message) => channel.post(withCustom(message)),
    update: (ref, message) => channel.update(ref, withCustom(message)),
    followUp: (ref, message, note) => channel.followUp(ref, withCustom(message), note),
  };
}
