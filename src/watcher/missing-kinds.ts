import { setTimeout as sleep } from 'node:timers/promises';
import { KINDS } from '../kinds/index.ts';
import type { ApiServer } from '../kube/connect.ts';
import { createDiscovery, type Discovery } from '../kube/discovery.ts';
import { splitApiVersion } from '../kube/names.ts';
import { backoffMs } from '../kube/watch.ts';
import type { RunningWatch } from './fact-writer.ts';

// Most clusters lack about half of the kinds. Listing each every few seconds would cost more than all that is watched.

/** Up to this many, the lists cost little, and nothing finds a new kind sooner. */
const FEW_CLUSTERS = 10;
/** Past the backoff's last step, a process makes about ten checks a second however many clusters it has. */
const MS_PER_CLUSTER = 100;
const LONGEST_PAUSE_MS = 50_000;
/** In case a proxy hides the server's discovery. */
const LIST_AFTER_CHECKS = 10;

/** Resolves when a kind that has never been read is worth another list, or the signal aborts. */
export type MissingKinds = (watch: RunningWatch) => Promise<void>;

/** All of a cluster's missing kinds share one timer, and one reading of its discovery each time. */
export function createMissingKinds(api: ApiServer, clusterCount: number, signal: AbortSignal): MissingKinds {
  if (clusterCount <= FEW_CLUSTERS) return async () => {};
  const leastMs = Math.min(LONGEST_PAUSE_MS, clusterCount * MS_PER_CLUSTER);
  let checks = 0;
  let next: Promise<Discovery> | undefined;

  function nextCheck(): Promise<Discovery> {
    const random = Math.random();
    // The first pause is of any length, so that clusters that start together are not checked together.
    const spread = checks === 0 ? random : 1;
    return (next ??= sleep(Math.max(backoffMs(checks++, random), leastMs * spread), undefined, { signal }).then(() => {
      next = undefined;
      return createDiscovery(api, signal);
    }));
  }

  return async (running) => {
    const { kind, watch } = running;
    const { group } = splitApiVersion(KINDS[kind].apiVersion);
    // Only a list tells whether a right has been granted, and the watch's own backoff comes before each.
    const isForbidden = watch.state === 'forbidden';
    if (isForbidden && leastMs < backoffMs(Infinity, 1)) return;
    try {
      for (let count = 0; count < LIST_AFTER_CHECKS; count++) {
        const discovery = await nextCheck();
        running.steps++;
        if (isForbidden || (await discovery.byKind({ group, kind }))) return;
      }
    } catch {
      // The list finds out what is wrong.
    }
  };
}
