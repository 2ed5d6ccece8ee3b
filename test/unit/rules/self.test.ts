import { expect, test } from 'vitest';
import { applyReceiverFailure } from '../../../src/engine/engine.ts';
import { application } from '../../support/objects.ts';
import { HOUR, MINUTE, START, timeline } from '../../support/timeline.ts';

function service(config = {}) {
  const t = timeline(config, [application('shop', { reconciledAt: START })]);
  t.engine().selfStatus = { since: START, receiverFailures: new Map() };
  t.engine().sharedInputs = undefined;
  return t;
}

test('being blind briefly is silent, and for long is told as our fault and not as stale comparisons', () => {
  const t = service();
  t.feed('Application', 'blind');
  t.wait(MINUTE);
  t.feed('Application', 'live');
  t.feed('Application', 'blind');
  t.freeze('shop');
  t.wait(HOUR);
  t.unfreeze('shop');
  t.feed('Application', 'listing');
  t.wait(10 * MINUTE);
  t.feed('Application', 'live');
  t.wait(10 * MINUTE);
  expect(t.heard()).toEqual(['3m post WatchBlind default', '76m recovered WatchBlind default']);
});

test('a worker with no watcher says so', () => {
  const t = service();
  t.stopWatching();
  t.wait(5 * MINUTE);
  expect(t.heard()).toEqual(['2m post WatchBlind default']);
  expect(t.issue('WatchBlind')?.description.why).toContain('no watcher is running');
});

test('a forbidden kind is no blindness, unless nothing at all can be watched', () => {
  const t = service();
  for (const kind of ['Pod', 'Kustomization', 'HelmRelease']) t.feed(kind, 'forbidden');
  t.wait(10 * MINUTE);
  t.feed('Application', 'forbidden');
  t.wait(10 * MINUTE);
  expect(t.heard()).toEqual(['12m post WatchBlind default']);
});

test('a failing receiver is reported to the others, and one failure long ago is not', () => {
  const t = service({ receivers: { a: { console: {} }, b: { console: {} } }, routes: [{ to: 'a' }] });
  applyReceiverFailure(t.engine(), 'a', {
    since: START,
    failures: 1,
    retryAt: START + MINUTE,
    error: 'not_in_channel',
    permanent: true,
  });
  applyReceiverFailure(t.engine(), 'b', { since: START, failures: 1, retryAt: START + 1000, error: 'timeout' });
  t.wait(HOUR);
  expect(t.told.map(({ to, issue }) => `${issue.subject.name} to ${to}`)).toEqual(['a to console', 'a to b']);
});

test('a failure is not reported only to another receiver of the same channel', () => {
  const chat = { slack: { channel: 'C0ALERTS' } };
  const slack = { token: 'xoxb-1', apiUrl: 'http://127.0.0.1:1/' };
  const t = service({ slack, receivers: { a: chat, twin: chat }, routes: [{ to: ['a', 'twin'] }] });
  applyReceiverFailure(t.engine(), 'a', {
    since: START,
    failures: 1,
    retryAt: START,
    error: 'is_archived',
    permanent: true,
  });
  t.wait(HOUR);
  expect(t.told.map(({ to }) => to)).toEqual(['console']);
});
