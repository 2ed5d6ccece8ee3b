import type { WebClient } from '@slack/web-api';
import type { MessageRef } from '../channel.ts';
import { slackFailure } from './api.ts';

type Search = { channel: string; thread?: string; mark: string; attemptedAt: number };

type Seen = {
  ts?: string;
  bot_id?: string;
  metadata?: { event_payload?: { delivery?: unknown } };
  blocks?: { block_id?: string }[];
};

/** Allows for our clock running ahead of Slack's. */
const MARGIN_MS = 5 * 60_000;
/** Slack allows 50 pages a minute, so a search with no end could be throttled and restarted for ever. */
const MOST_PAGES = 25;

/** Unreadable history counts as "not there": a duplicate is better than a lost alert. */
export async function findMarked(client: WebClient, search: Search): Promise<MessageRef | undefined> {
  // A note that its thread refused is in the channel.
  return (
    (await findIn(client, search)) ?? (search.thread ? findIn(client, { ...search, thread: undefined }) : undefined)
  );
}

async function findIn(client: WebClient, search: Search): Promise<MessageRef | undefined> {
  const { channel, thread, mark, attemptedAt } = search;
  const oldest = (Math.max(0, attemptedAt - MARGIN_MS) / 1000).toFixed(6);
  let cursor: string | undefined;
  for (let pages = 0; pages < MOST_PAGES; pages++) {
    const query = { channel, oldest, cursor, limit: 200, include_all_metadata: true };
    const page = await (thread
      ? read('conversations.replies', client.conversations.replies({ ...query, ts: thread }))
      : read('conversations.history', client.conversations.history(query)));
    for (const message of (page?.messages ?? []) as Seen[]) {
      if (message.ts && carries(message, mark) && (await isOurs(client, message))) return { channel, ts: message.ts };
    }
    cursor = page?.response_metadata?.next_cursor;
    if (!cursor) break;
  }
  return undefined;
}

function carries({ metadata, blocks }: Seen, mark: string): boolean {
  return metadata?.event_payload?.delivery === mark || (blocks ?? []).some((block) => block.block_id === mark);
}

/** A second Driftbell in the same channel can use the same mark, and we could not edit its message. */
async function isOurs(client: WebClient, { bot_id }: Seen): Promise<boolean> {
  if (!bot_id) return false;
  const self = await read('auth.test', client.auth.test());
  return self?.bot_id === undefined || self.bot_id === bot_id;
}

async function read<T>(method: string, call: Promise<T>): Promise<T | undefined> {
  try {
    return await call;
  } catch (error) {
    const failed = slackFailure(method, error);
    if (failed.failure.kind === 'permanent' || failed.failure.kind === 'lost') return undefined;
    throw failed;
  }
}
