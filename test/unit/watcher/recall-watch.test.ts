import { expect, test } from 'vitest';
import { recallWatches } from '../../../src/watcher/recall-watch.ts';

const watch = (kind, namespace, more = {}): any => ({ kind, namespace, state: 'listing', since: 9, ...more });

test.each([
  ['was live', { state: 'live' }, true],
  ['was cut short while it listed again', { hasListed: true }, true],
  ['release 0.1.0 left refused after a list', { state: 'blind', why: 'HTTP 403: pods is forbidden' }, true],
  ['was never granted', { state: 'forbidden', why: 'HTTP 403: pods is forbidden' }, undefined],
  ['was never granted, and then the API server went down', { state: 'blind', why: 'no answer for 65s' }, undefined],
])('a watch that %s', (_, earlier, hasListed) => {
  const now = watch('Pod', 'a');
  recallWatches([now], [watch('Pod', 'a', earlier)]);
  expect(now.hasListed).toBe(hasListed);
});

test('blindness and its age pass to the watches of the same objects, and to no others', () => {
  const blind = { state: 'blind', hasListed: true, since: 1 };
  const [same, other, wider] = [watch('Pod', 'a'), watch('Pod', 'b'), watch('Pod', undefined)];
  expect([...recallWatches([same, other, wider], [watch('Pod', 'a', blind)])]).toEqual([same, wider]);
  expect([same.since, other.since, other.hasListed]).toEqual([1, 9, undefined]);
});

test('a move to some namespaces keeps their Pods expected, and gives up Namespace objects', () => {
  const watches = [watch('Pod', 'a'), watch('Namespace', undefined)];
  recallWatches(
    watches,
    ['Pod', 'Namespace'].map((kind) => watch(kind, undefined, { state: 'live' })),
  );
  expect(watches.map(({ hasListed }) => hasListed)).toEqual([true, undefined]);
});
