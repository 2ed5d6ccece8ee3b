import { startFakeSlack, type FakeSlack } from '../test/support/fake-slack.ts';
import { indicesBelow } from './fleet.ts';

/** Enough that none gets a post a second. */
export const CHANNELS = indicesBelow(10).map((index) => `C0BENCH000${index}`);

export function startSlack(): Promise<FakeSlack> {
  return startFakeSlack({ channels: Object.fromEntries(CHANNELS.map((id) => [id.toLowerCase(), id])) });
}

/** Driftbell's settings for sending all drift to one channel, where storms are summarised as by default. */
export function driftToSlack({ token, apiUrl }: FakeSlack): object {
  return {
    slack: { token, apiUrl },
    receivers: { team: { slack: { channel: CHANNELS[0] } } },
    routes: [{ match: { category: 'drift' }, to: 'team' }],
  };
}

/** Driftbell's settings for posting each drift at once and singly, to the channel in the Application's label. */
export function eachDriftToSlack({ token, apiUrl }: FakeSlack) {
  return {
    slack: { token, apiUrl },
    rules: { OutOfSync: { for: '0s' } },
    storm: { after: 1000 },
    receivers: Object.fromEntries(CHANNELS.map((channel) => [channel, { slack: { channel } }])),
    routes: CHANNELS.map((channel) => ({ match: { category: 'drift', labels: { channel } }, to: channel })),
  };
}
