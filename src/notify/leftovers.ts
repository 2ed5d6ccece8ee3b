import { CHANNELS } from '../channels/registry.ts';
import { channelsInUse } from '../config/channels.ts';
import { HOUR, MINUTE } from '../lib/time.ts';
import { receiverNamed } from '../model/settings.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { forgetCheck } from '../store/checks.ts';
import { countAbsence, listedReceivers, receiversWithDeliveries, removeReceiver } from '../store/leftovers.ts';
import { withFormerNames } from './receivers.ts';

export const REMOVE_LEFTOVERS_EVERY = MINUTE;
/** Long enough for a rollout, or for a mistake in the config to be undone. */
const KEPT_FOR = HOUR;
const SCAN_EVERY = HOUR;

/** If another replica still has such a channel, its sweep adds the jobs again. */
async function removeUnusedQueues({ config, redis, queues }: Runtime): Promise<void> {
  const unused = CHANNELS.filter(({ name }) => !channelsInUse(config).includes(name));
  await Promise.all(unused.flatMap(({ name }) => [queues.reset(name), forgetCheck(redis, name)]));
}

/**
 * Returns the task that deletes what is stored for receivers that no replica has any more. `runtime` has the config as
 * it was written, without the former names of renamed receivers.
 */
export function createLeftoverRemover(runtime: Runtime): () => Promise<void> {
  const { redis, log } = runtime;
  let scanned = { names: new Set<string>(), at: -Infinity };

  return async () => {
    if (performance.now() - scanned.at > SCAN_EVERY)
      scanned = { names: new Set(await receiversWithDeliveries(redis)), at: performance.now() };
    const config = await withFormerNames(runtime);
    const names = [...new Set([...scanned.names, ...(await listedReceivers(redis))])];
    const present = names.filter((name) => receiverNamed(config, name));
    const absent = names.filter((name) => !receiverNamed(config, name));
    for (const [receiver, absentMs] of await countAbsence(redis, present, absent)) {
      // From here on its count names it. Otherwise one that another replica has removed would be counted again.
      if (absentMs > MINUTE) scanned.names.delete(receiver);
      if (absentMs < KEPT_FOR || !(await removeReceiver(redis, receiver, KEPT_FOR))) continue;
      await removeUnusedQueues(runtime);
      log.info({ receiver }, 'deleted what was stored for a receiver that has left the configuration');
    }
  };
}
