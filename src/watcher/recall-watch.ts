import { KINDS } from '../kinds/index.ts';
import type { Watch } from '../model/watch.ts';

/** Release 0.1.0 stored no `hasListed`. It called a 403 or 404 blind only after a list. */
function hadListed({ hasListed, state, why = '' }: Watch): boolean {
  return hasListed === true || state === 'live' || (state === 'blind' && /^HTTP 40[34]\b/.test(why));
}

function overlap(a: Watch, b: Watch): boolean {
  return a.kind === b.kind && (a.namespace === undefined || b.namespace === undefined || a.namespace === b.namespace);
}

function isClusterWide(watches: Watch[]): boolean {
  return watches.every(({ namespace }) => namespace === undefined);
}

/**
 * Gives each new watch what the last watcher knew of the same objects, so that a reload, a restart or a takeover does
 * not turn "we have lost sight of this" into "we were never allowed to see it". Returns those that were blind.
 */
export function recallWatches(watches: Watch[], earlier: Watch[]): Set<Watch> {
  const blind = new Set<Watch>();
  // A move to `namespaces` usually gives up the ClusterRole, and with it the kinds that have no namespace.
  const isNarrowed = isClusterWide(earlier) && !isClusterWide(watches);
  for (const watch of watches) {
    if (isNarrowed && watch.kind !== 'AdmissionProbe' && KINDS[watch.kind].clusterScoped) continue;
    const same = earlier.filter((old) => overlap(old, watch));
    if (same.some(hadListed)) watch.hasListed = true;
    const unseen = same.filter(({ state }) => state === 'blind' || state === 'listing');
    watch.since = Math.min(watch.since, ...unseen.map(({ since }) => since));
    if (same.some(({ state }) => state === 'blind')) blind.add(watch);
  }
  return blind;
}
