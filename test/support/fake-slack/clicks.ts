import { createHmac, randomUUID } from 'node:crypto';
import type { WebSocket } from 'ws';
import { buttonsOf, type SlackMessage } from './message.ts';

export type ClickOptions = {
  user?: string;
  actionId?: string;
  /** The label to choose, when the control is a menu. */
  option?: string;
  /** Clicks the message as it once was, like a client that has not seen an edit. 0 is as posted. */
  version?: number;
  /** Sends the click to this URL as signed HTTP, and not over Socket Mode. */
  url?: string;
  signingSecret?: string;
  signedAt?: number;
  /** How long to wait for the answer. Slack waits 3 s. */
  waitMs?: number;
};

export type ClickResult = { answered: boolean; ms: number; status?: number };

export function signedHeaders(signingSecret: string, body: string, at = Date.now()) {
  const timestamp = String(Math.floor(at / 1000));
  return {
    'content-type': 'application/x-www-form-urlencoded',
    'x-slack-request-timestamp': timestamp,
    'x-slack-signature': `v0=${createHmac('sha256', signingSecret).update(`v0:${timestamp}:${body}`).digest('hex')}`,
  };
}

export function clickPayload(
  message: SlackMessage,
  { user = 'U024BE7LH', actionId = 'ack', option, version = -1 }: ClickOptions,
) {
  const shown = message.versions.at(version)!;
  const button = buttonsOf(shown).find(({ action_id }) => action_id === actionId);
  if (!button) throw new Error(`The message has no ${actionId} button`);
  const { options, ...control } = button;
  const choice = options && { selected_option: options.find(({ text }: any) => text.text === option) };
  return {
    type: 'block_actions',
    api_app_id: 'A0FAKE',
    team: { id: 'T0FAKE', domain: 'fake' },
    user: { id: user, username: 'oncall', team_id: 'T0FAKE' },
    channel: { id: message.channel, name: 'alerts' },
    container: { type: 'message', message_ts: message.ts, channel_id: message.channel, is_ephemeral: false },
    message: { ts: message.ts, bot_id: message.bot_id, text: shown.text, blocks: shown.blocks },
    trigger_id: randomUUID(),
    actions: [{ ...control, ...choice, action_ts: (Date.now() / 1000).toFixed(6) }],
  };
}

export async function clickOverHttp(payload: object, options: ClickOptions): Promise<ClickResult> {
  const body = new URLSearchParams({ payload: JSON.stringify(payload) }).toString();
  const headers = signedHeaders(options.signingSecret!, body, options.signedAt);
  const began = performance.now();
  try {
    const signal = AbortSignal.timeout(options.waitMs ?? 3000);
    const response = await fetch(options.url!, { method: 'POST', headers, body, signal });
    await response.arrayBuffer();
    return { answered: response.status === 200, status: response.status, ms: performance.now() - began };
  } catch {
    return { answered: false, ms: performance.now() - began };
  }
}

export function clickOverSocket(socket: WebSocket, payload: object, waitMs = 3000): Promise<ClickResult> {
  const envelope_id = randomUUID();
  const began = performance.now();
  return new Promise((resolve) => {
    const timer = setTimeout(finish, waitMs, false);
    function finish(answered: boolean) {
      clearTimeout(timer);
      socket.off('message', onMessage);
      resolve({ answered, ms: performance.now() - began });
    }
    function onMessage(data: Buffer) {
      if (JSON.parse(data.toString()).envelope_id === envelope_id) finish(true);
    }
    socket.on('message', onMessage);
    socket.send(JSON.stringify({ envelope_id, type: 'interactive', payload, accepts_response_payload: false }));
  });
}
