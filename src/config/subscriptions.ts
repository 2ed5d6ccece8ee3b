import { z } from 'zod';
import { CHANNELS } from '../channels/registry.ts';
import { glob, listOf, listOrNone, mapping, oneOf, text } from '../lib/schema.ts';
import type { Settings, Subscription } from '../model/settings.ts';
import { PROBLEM_TRIGGERS, TRIGGER_NAMES } from '../model/triggers.ts';
import { keysFor, receiverOf } from './channels.ts';

const SUBSCRIBABLE = CHANNELS.filter((channel) => channel.subscriber !== undefined);

const EXACT_KEYS = {
  defaultTriggers: listOrNone(text).optional(),
  channelDefaultTriggers: mapping(keysFor(SUBSCRIBABLE, () => listOrNone(text))).optional(),
  ownTriggers: z.record(text, listOrNone(oneOf('trigger', TRIGGER_NAMES))).optional(),
};

export const SubscriptionsSchema = mapping({
  ...keysFor(SUBSCRIBABLE, () => listOf(glob)),
  triggers: oneOf('mode', ['all', 'exact']).default('all'),
  ...EXACT_KEYS,
}).transform((section, context): Settings['subscriptions'] => {
  const { triggers, defaultTriggers = PROBLEM_TRIGGERS, channelDefaultTriggers = {}, ownTriggers = {} } = section;
  const given: Record<string, unknown> = section;
  const idle = Object.keys(EXACT_KEYS).find((key) => triggers === 'all' && given[key]);
  if (idle) context.addIssue({ code: 'custom', path: [idle], message: 'has no effect without "triggers: exact"' });
  return Object.fromEntries(
    SUBSCRIBABLE.filter(({ name }) => given[name]).map((channel): [string, Subscription] => [
      channel.name,
      {
        allowed: given[channel.name] as string[],
        receiverFor: (recipient) => receiverOf(channel, channel.subscriber?.(recipient)),
        ...(triggers === 'exact' && {
          exact: { defaultTriggers: channelDefaultTriggers[channel.name] ?? defaultTriggers, ownTriggers },
        }),
      },
    ]),
  );
});
