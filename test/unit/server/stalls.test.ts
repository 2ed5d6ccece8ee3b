import { expect, test } from 'vitest';
import { CHECK_EVERY } from '../../../src/server/health.ts';
import {
  progressOfCheck,
  progressOfFailingJob,
  progressOfQueue,
  progressOfWatcher,
  stallsAfter,
  stuckAmong,
  timeThatCounts,
  type Progress,
  type Stall,
} from '../../../src/server/stalls.ts';

/** The first part to be called stuck within an hour of health checks, and after how many seconds. */
function firstStuck(signsAt: (seconds: number) => Progress[], redisAnswerMs = 1) {
  let stalls: Stall[] = [];
  for (let seconds = 0; seconds <= 3600; seconds += CHECK_EVERY / 1000) {
    stalls = stallsAfter(stalls, signsAt(seconds), timeThatCounts(CHECK_EVERY, redisAnswerMs));
    const stuck = stuckAmong(stalls).map(({ part, isElsewhere }) => `${part}${isElsewhere ? ' (elsewhere)' : ''}`);
    if (stuck.length > 0) return `${stuck.join(', ')} at ${seconds}`;
  }
  return undefined;
}

function watching(steps: Record<string, number>) {
  const watches = Object.entries(steps).map(([kind, count]) => ({ kind, namespace: 'shop', steps: count }));
  return progressOfWatcher({ cluster: 'prod', watches: () => watches as any, leaseAttempts: () => 1 });
}

function mailing(next: string | undefined, taken: number, running: number[]) {
  return progressOfQueue({
    queue: 'email',
    next: next ? { id: next, dueAt: 0 } : undefined,
    worker: { slots: 2, taken, running },
  });
}

test('one watch that stands still is stuck, and one whose requests keep timing out is not', () => {
  expect(firstStuck((at) => watching({ Application: at, Pod: Math.min(at, 60) }))).toBe(
    'the watch of Pods in prod/shop at 240',
  );
  expect(firstStuck((at) => watching({ Application: Math.floor(at / 150) }))).toBeUndefined();
});

test('a standby is stuck once it stops trying for the lease', () => {
  const standingBy = (leaseAttempts: number) =>
    progressOfWatcher({ cluster: 'prod', watches: () => undefined, leaseAttempts: () => leaseAttempts });
  expect(firstStuck((at) => standingBy(Math.min(at, 1000)))).toBe('the standby for cluster prod at 1180');
});

test('a worker is stuck on a job that it does not take, or does not finish', () => {
  expect(firstStuck(() => mailing('7', 3, []))).toBe('the worker of the email queue at 30');
  expect(firstStuck((at) => mailing(undefined, at, [1]))).toBe('job 1 of the email queue at 900');
});

test('a worker is not stuck when it is idle, others take the jobs, or slow mail fills its slots', () => {
  expect(firstStuck(() => mailing(undefined, 0, []))).toBeUndefined();
  expect(firstStuck((at) => mailing(`${at}`, 0, []))).toBeUndefined();
  const round = (at: number) => 2 * Math.floor(at / 600);
  expect(firstStuck((at) => mailing(`${round(at)}`, round(at), [round(at) - 1, round(at)]))).toBeUndefined();
});

test("a watcher is not blamed for the workers' queue", () => {
  expect(firstStuck(() => progressOfQueue({ queue: 'evaluate', next: { id: '1', dueAt: 0 } }))).toBeUndefined();
});

const FREE = { worker: { slots: 2, taken: 0, running: [] } };

/** Each stage passes checks on until the second given for it, and none that the stage before it has not. */
function checking(at: number, until: Record<string, number>, load: object = FREE, storesHere = true) {
  const stored = Math.min(at, until.store ?? at);
  const evaluated = Math.min(stored, until.evaluate ?? at);
  const sent = new Map(['slack', 'email'].map((queue) => [queue, `${Math.min(evaluated, until[queue] ?? at)}`]));
  const loads = ['evaluate', 'slack', 'email'].map((queue) => ({ queue, ...load }));
  return progressOfCheck({ stored: `${stored}`, evaluated: `${evaluated}`, sent }, loads, storesHere);
}

test('the pipeline check names the first stage that stands still, and none after it', () => {
  expect(firstStuck((at) => checking(at, {}))).toBeUndefined();
  expect(firstStuck((at) => checking(at, { store: 100 }))).toBe('the store stage at 130');
  expect(firstStuck((at) => checking(at, { evaluate: 100 }))).toBe('the evaluate stage at 130');
  expect(firstStuck((at) => checking(at, { email: 100 }))).toBe('the send stage for email at 130');
  // A watcher that dies just after it has stored a check leaves that one unevaluated.
  expect(firstStuck((at) => checking(at, { store: 100, evaluate: 95 }))).toBe('the store stage at 130');
});

test('a stage that another replica runs, or a job that keeps throwing, is no cause to restart this one', () => {
  expect(firstStuck((at) => checking(at, { evaluate: 0 }, {}))).toBe('the evaluate stage (elsewhere) at 30');
  expect(firstStuck((at) => checking(at, { store: 0 }, FREE, false))).toBe('the store stage (elsewhere) at 30');
  expect(firstStuck(() => [progressOfFailingJob('chat')])).toBe('the job of receiver chat (elsewhere) at 30');
});

test('a long first evaluation, and slow receivers that fill every slot, get the time that their jobs do', () => {
  const full = { hasActiveJob: true, worker: { slots: 1, taken: 1, running: [1] } };
  expect(firstStuck((at) => checking(at, { evaluate: 0 }, full))).toBe('the evaluate stage at 120');
  expect(firstStuck((at) => checking(at, { email: 0 }, full))).toBe('the send stage for email at 900');
});

test('a slow Redis gives a stage longer, and not for ever', () => {
  expect(firstStuck((at) => checking(at, { email: 0 }), 200)).toBe('the send stage for email at 30');
  expect(firstStuck((at) => checking(at, { email: 0 }), 1250)).toBe('the send stage for email at 150');
});
