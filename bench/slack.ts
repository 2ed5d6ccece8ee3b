import { startFakeSlack, type FakeSlack } from '../test/support/fake-slack.ts';
import { indicesBelow } from './fleet.ts';

/** Enough that none gets a post a second. */
export const CHANNELS = indicesBelow(10).map((index) => `C0BENCH000${index}`);

export function startSlack(): Promise<FakeSlack> {
  return startFakeSlack({ channels: Object.fromEntries(CHANNELS.map((id) => [id.toLowerCase(), id])) });
}

/** Driftbell's settings for sending all drift to one channel, where it folds as it does by default. */
export function driftToSlack({ token, apiUrl }: FakeSlack): object {
  return {
    slack: { token, apiUrl },
    receivers: { team: { slack: { channel: CHANNELS[0] } } },
    routes: [{ match: { category: 'drift' }, to: 'team' }],
  };
}
