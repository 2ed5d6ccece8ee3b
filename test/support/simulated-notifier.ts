import { vi, type TestContext } from 'vitest';
import { openReceiver } from '../../src/notify/receivers.ts';
import { notify } from '../../src/service/pipeline.ts';
import { nextDueAt } from '../../src/store/deliveries.ts';
import { keys } from '../../src/store/keys.ts';
import { setUpNotifier } from './notifier.ts';

/** `setUpNotifier` with the channel's rate limits, on a clock that `run` moves ahead. Not for concurrent tests. */
export async function simulateNotifier(context: TestContext, chat: object, more = {}) {
  const rig = await setUpNotifier(context, chat, more);
  const { redis, receiver } = rig;
  vi.useFakeTimers({ toFake: ['Date'] });
  context.onTestFinished(() => void vi.useRealTimers());
  /** As a worker that has just started opens it. */
  const open = async () => ({ ...(await openReceiver(receiver.runtime.config, 'chat')), runtime: receiver.runtime });

  let movedAt = performance.now();

  /** Rate limits run on Redis's own clock. So ours moves at least as far as that has, and they skip the rest. */
  async function advanceTo(time: number) {
    const passed = Math.ceil(performance.now() - movedAt);
    const skipped = Math.max(0, time - Date.now() - passed);
    movedAt += passed;
    vi.setSystemTime(Date.now() + passed + skipped);
    for (const key of [...(await redis.keys(keys.rateLimit('*'))), ...(await redis.keys(keys.throttle('*')))]) {
      await redis.pexpire(key, (await redis.pttl(key)) - skipped);
    }
  }

  /** Sends all that comes due within `ms`. Each pass is by a new worker, so nothing is remembered but in Redis. */
  async function run(ms = 0) {
    await advanceTo(0);
    const end = Date.now() + ms;
    for (;;) {
      const next = Math.max(await notify(await open()), await nextDueAt(redis, 'chat'));
      await advanceTo(Math.min(next, end));
      if (next > Math.max(end, Date.now())) return;
    }
  }

  return { ...rig, open, run, isIdle: async () => (await nextDueAt(redis, 'chat')) === Infinity };
}
