import type { TestContext } from 'vitest';
import { connect } from '../../src/kube/connect.ts';
import type { ListSource } from '../../src/kube/list.ts';
import { follow, type WatchFailure, type WatchHandlers } from '../../src/kube/watch.ts';

/** Follows a source with one-second rounds until the test ends, and mirrors what it is told. */
export async function startFollower(
  { onTestFinished }: TestContext,
  kubeconfig: string,
  source: ListSource,
  overrides: Partial<WatchHandlers> = {},
) {
  const seen = {
    objects: new Map<string, any>(),
    attempts: 0,
    pages: 0,
    lists: 0,
    provedAlive: [] as number[],
    failures: [] as WatchFailure[],
  };
  let listing = new Map<string, any>();
  const handlers: WatchHandlers = {
    listStarted() {
      seen.attempts++;
      listing = new Map();
    },
    listedPage(items: any[]) {
      seen.pages++;
      for (const item of items) listing.set(item.metadata.name, item);
    },
    listEnded() {
      seen.lists++;
      seen.objects = listing;
    },
    changed(batch) {
      for (const { deleted, object } of batch.changes() as Iterable<any>) {
        if (deleted) seen.objects.delete(object.metadata.name);
        else seen.objects.set(object.metadata.name, object);
      }
    },
    provedAlive: (at) => void seen.provedAlive.push(at),
    failed: (failure) => void seen.failures.push(failure),
    resumed() {},
    ...overrides,
  };
  const stop = new AbortController();
  const done = follow(await connect({ kubeconfig }), source, handlers, { signal: stop.signal, roundSeconds: 1 });
  const settled = done.catch(() => {});
  onTestFinished(async () => {
    stop.abort();
    await settled;
  });
  return Object.assign(seen, { done, stop: () => stop.abort(), names: () => [...seen.objects.keys()].sort() });
}
