import { pino } from 'pino';
import { expect, onTestFinished, test, vi } from 'vitest';
import { listenForClicks } from '../../../../src/server/slack/socket.ts';
import { startFakeSlack } from '../../../support/fake-slack.ts';

// Each wait is noted and skipped.
const waits = vi.hoisted((): number[] => []);
vi.mock('node:timers/promises', async (original) => ({
  ...(await original()),
  setTimeout: async (ms: number) => void waits.push(ms),
}));

test.for([
  ['is down', { status: 503 }, [250, 500, 1000, 2000, 4000, 5000, 5000, 5000, 5000]],
  ['refuses the token', { error: 'invalid_auth' }, [250, 500, 1000, 2000, 4000, 8000, 16_000, 30_000, 30_000]],
  ['asks for a pause', { retryAfter: 40 }, [40_000, 40_000]],
] as const)('while Slack %s, the wait for the next connection stops growing', async ([, fault, expected]) => {
  waits.length = 0;
  const random = vi.spyOn(Math, 'random').mockReturnValue(1);
  onTestFinished(() => random.mockRestore());
  const slack = await startFakeSlack();
  onTestFinished(() => slack.stop());
  slack.fail({ ...fault, times: expected.length });
  const { appToken, apiUrl } = slack;
  const listener = listenForClicks({ appToken, apiUrl, log: () => pino({ level: 'silent' }), onClick: async () => {} });
  onTestFinished(() => listener.stop());
  await vi.waitFor(() => expect(slack.sockets()).toHaveLength(1), { timeout: 50_000 });
  expect(waits).toEqual(expected);
});
