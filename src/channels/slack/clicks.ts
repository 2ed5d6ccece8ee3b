import { z } from 'zod';
import { shortLine } from '../text.ts';
import { webClient, type SlackAccess } from './api.ts';
import { escaped } from './blocks.ts';

/** `id` names the occurrence that the message was about, which may have ended since. */
export type Click = { action: 'ack'; id: string; user: string; channel?: string };

const blockActions = z.object({
  type: z.literal('block_actions'),
  user: z.object({ id: z.string().min(1) }),
  channel: z.object({ id: z.string() }).nullish(),
  container: z.object({ channel_id: z.string().optional() }).nullish(),
  actions: z.array(z.object({ action_id: z.string(), value: z.string().optional() })),
});

/** Gives nothing for any interaction but a press of one of our buttons. */
export function parseClick(payload: unknown): Click | undefined {
  const { data } = blockActions.safeParse(payload);
  const id = data?.actions.find(({ action_id }) => action_id === 'ack')?.value;
  if (!data || !id) return undefined;
  return { action: 'ack', id, user: data.user.id, channel: data.channel?.id ?? data.container?.channel_id };
}

/** A note that only the person who clicked sees. It is a courtesy, so it never rejects. */
export async function tellUser(access: SlackAccess, { channel, user }: Click, text: string): Promise<void> {
  if (!channel) return;
  await webClient(access)
    .chat.postEphemeral({ channel, user, text: escaped(shortLine(text, 900), 3000), parse: 'none' })
    .catch(() => {});
}
