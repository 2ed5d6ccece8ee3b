import type { ArgoCdUrl } from '../../model/argocd.ts';
import { attempt, fingerprint, sharedLimit, type Channel, type Message, type MessageRef } from '../channel.ts';
import { postJson } from '../post-json.ts';
import { requestOf } from './card.ts';
import type { TeamsReceiver } from './module.ts';
import { cardOf } from './render.ts';

/** A connection may post 25 cards in 5 minutes. The webhook takes more with a 202, and loses them. This allows 24. */
const PACE = { every: 25_000, burst: 12 };
const CURE = 'check that its url is whole, and that the workflow is on and open to anyone';

export function msteamsChannel(receiver: string, { url, connection }: TeamsReceiver, argocdUrl?: ArgoCdUrl): Channel {
  const name = `Microsoft Teams ${receiver}`;
  // The workflow gives no ID of its card, so there is nothing to keep in a ref.
  const send = (message: Message, note?: string): Promise<MessageRef> =>
    attempt(() => postJson({ name, url, cure: CURE }, requestOf(cardOf(message, argocdUrl, note))).then(() => ({})));
  const rateLimit = { name: `msteams ${fingerprint(connection ?? url)}`, ...PACE };
  return {
    post: (message) => send(message),
    async update(_ref, message) {
      if (message.content.kind === 'issue' && message.content.issue.state === 'resolved') await send(message);
    },
    followUp: (_ref, message, note) => send(message, note),
    ...sharedLimit(name, rateLimit),
  };
}
