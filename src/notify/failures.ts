import { DeliveryError } from '../channels/channel.ts';
import { shortLine } from '../lib/text.ts';
import { MINUTE } from '../lib/time.ts';
import { withEvent, type Retry } from '../model/delivery.ts';
import { priorityOf } from '../model/summary.ts';
import { throttle } from '../store/rate-limits.ts';
import { readRetries, storeRetries } from '../store/retries.ts';
import { afterDropping, afterFailure, afterSuccess, backoffOf, type Failures } from './backoff.ts';
import { countDelivery } from './counting.ts';
import { newsOf, retryOf } from './order.ts';
import { issueOf, type Step } from './pending.ts';
import type { Receiver } from './receivers.ts';
import { save } from './send.ts';

// Only one job runs for a receiver, so it reads the failures once, and then changes them in memory and in Redis.

/** No retry is put off for this long, so a notification that is due later still was sent by a worker that then died. */
const NO_LONGER_RETRIED = 2 * MINUTE;

/** Forgets the failures of messages that need no sending any more. */
export async function dropRetries({ runtime, name }: Receiver, failures: Failures, ids: string[]): Promise<void> {
  if (ids.length === 0) return;
  for (const id of ids) failures.retries.delete(id);
  failures.receiver = afterDropping(failures, Date.now());
  const dropped = ids.map((id): [string, undefined] => [id, undefined]);
  await storeRetries(runtime.redis, name, failures.receiver, dropped);
}

export async function loadFailures(receiver: Receiver): Promise<Failures> {
  const now = Date.now();
  const { failure, stored } = await readRetries(receiver.runtime.redis, receiver.name);
  const failures: Failures = { retries: new Map(), receiver: failure };
  const outdated: string[] = [];
  for (const { id, retry, dueAt } of stored) {
    if (retry && dueAt < Math.max(now, failure?.failedAt ?? 0, retry.at + retry.waitMs) + NO_LONGER_RETRIED)
      failures.retries.set(id, retry);
    else outdated.push(id);
  }
  await dropRetries(receiver, failures, outdated);
  return failures;
}

export async function recordSuccess(
  { runtime, name }: Receiver,
  failures: Failures,
  id: string,
  refused: string | undefined,
): Promise<void> {
  if (!failures.retries.delete(id) && !failures.receiver && !refused) return;
  failures.receiver = afterSuccess(failures, refused, Date.now());
  await storeRetries(runtime.redis, name, failures.receiver, [[id, undefined]]);
}

function kindOf(error: unknown): Retry['kind'] {
  if (!(error instanceof DeliveryError)) return 'thrown';
  const { failure } = error;
  if (failure.kind === 'lost') return 'permanent';
  return failure.kind === 'permanent' && failure.isAboutMessage ? 'refused' : failure.kind;
}

function retryAfter(error: unknown, step: Step, failures: Failures, now: number): Retry {
  const { id, delivery, content } = step.pending;
  const failure = error instanceof DeliveryError ? error.failure : undefined;
  const kind = kindOf(error);
  const times = (retryOf(failures, step)?.failures ?? 0) + 1;
  const earlier = failures.retries.get(id);
  const issue = issueOf(step.pending);
  // A summary may be refused for an issue that it names, so it goes again soon with only its counts.
  const dropsNames = kind === 'refused' && content?.kind === 'summary' && !earlier?.withoutNames;
  return {
    news: newsOf(step),
    kind,
    error:
      error instanceof DeliveryError ? error.message : `Could not prepare a message: ${shortLine(String(error), 300)}`,
    since: Math.min(earlier?.since ?? now, now),
    at: now,
    failures: times,
    waitMs: dropsNames ? 0 : backoffOf(kind, times, failure?.kind === 'throttled' ? failure.retryAfterMs : 0),
    alone: delivery.alone && issue && priorityOf(issue),
    withoutNames: dropsNames || earlier?.withoutNames,
  };
}

/** Backs off the one message. */
export async function recordFailure(receiver: Receiver, failures: Failures, step: Step, error: unknown): Promise<void> {
  const { runtime, name } = receiver;
  const { pending } = step;
  const retry = retryAfter(error, step, failures, Date.now());
  const failure = error instanceof DeliveryError ? error.failure : ({ kind: 'transient' } as const);
  runtime.log.warn({ receiver: name, id: pending.id, failure: failure.kind, error: retry.error }, 'delivery failed');
  countDelivery(receiver, failure.kind);
  if (failure.kind === 'throttled') await throttle(runtime.redis, failure.method, failure.retryAfterMs);
  const failed = withEvent(pending.delivery, { at: retry.at, did: 'failed', error: retry.error });
  await save(receiver, pending, failed, retry.at + retry.waitMs);
  failures.retries.set(pending.id, retry);
  failures.receiver = afterFailure(failures, retry);
  await storeRetries(runtime.redis, name, failures.receiver, [[pending.id, retry]]);
}
