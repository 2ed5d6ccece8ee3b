import { channelsInUse } from '../config/channels.ts';
import { openReceiver } from '../notify/receivers.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { checkReceiver, markEvaluated, markSent } from '../store/checks.ts';
import type { Mirror } from '../store/mirror.ts';
import type { JobKey } from '../store/queues.ts';
import { notify } from './pipeline.ts';

export function checkJob(queue: string): JobKey {
  return { queue, name: checkReceiver(queue) };
}

/** Returns the function to call once an evaluation is stored. It passes the mirror's check on to every channel's queue. */
export function createCheckForwarder({ config, redis, queues }: Runtime): (mirror: Mirror) => Promise<void> {
  const channels = channelsInUse(config);
  let forwarded: string | undefined;
  return async ({ check, engine }) => {
    if (!check || check.id === forwarded) return;
    // An engine that takes a running watcher for dead evaluates none of its facts, so it must not pass its check.
    if (engine.cache.get(check.cluster)?.watchStatus.watched === false) return;
    await markEvaluated(redis, check, channels);
    forwarded = check.id;
    await Promise.all(channels.map((queue) => queues.enqueue(checkJob(queue))));
  };
}

/**
 * Returns the job that takes the check through a sender. The check has no content, so its receiver is never called. That
 * is why an outage of a real receiver does not hold it up.
 */
export async function createCheckSender(runtime: Runtime, queue: string): Promise<() => Promise<void>> {
  const name = checkReceiver(queue);
  const receivers = { [name]: { channel: 'console', options: {} } };
  const receiver = { ...(await openReceiver({ ...runtime.config, receivers }, name)), runtime };
  return async () => {
    await notify(receiver);
    await markSent(runtime.redis, queue);
  };
}
