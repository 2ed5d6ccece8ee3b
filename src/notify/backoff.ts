import type { Retry } from '../model/delivery.ts';
import type { ReceiverFailure } from '../model/self-status.ts';
import type { Priority } from '../model/summary.ts';
import { endOfWait } from './clock.ts';

// A failure backs off its own message. Few answers say whether the message or the receiver is at fault, so failures in
// a row also slow the receiver down: its retries at once, and its untried messages only after many.

/** What has failed at one receiver: each message that is still to be sent, and the receiver as a whole. */
export type Failures = { retries: Map<string, Retry>; receiver?: ReceiverFailure };

const LONGEST_BACKOFF = 30_000;
/** A failure that only a person can fix is still retried, rarely, to notice the fix. */
const PERMANENT_RETRY = 60_000;
export const LONGEST_RETRY_GAP = 10_000;
/** After this many failures in a row the receiver is probably down, and gets one untried message a second. */
const DOWN_AFTER = 20;
const UNTRIED_GAP = 1000;

function doubling(failures: number, most: number): number {
  return Math.min(500 * 2 ** failures, most);
}

/** How long a message waits after its latest failure. */
export function backoffOf(kind: Retry['kind'], failures: number, retryAfterMs = 0): number {
  if (kind === 'permanent' || kind === 'refused') return PERMANENT_RETRY;
  // Whoever shares the limit gets a turn before a message that is throttled again and again.
  if (kind === 'throttled') return retryAfterMs + (failures > 1 ? doubling(failures - 1, LONGEST_RETRY_GAP) : 0);
  return doubling(failures, LONGEST_BACKOFF);
}

export function isAboutMessage({ kind }: Retry): boolean {
  return kind === 'refused' || kind === 'thrown';
}

export function failuresInARow({ receiver }: Failures): number {
  return (receiver?.failures ?? 0) + (receiver?.messageFailures ?? 0);
}

export function seemsDown({ receiver }: Failures): boolean {
  return (receiver?.failures ?? 0) >= DOWN_AFTER;
}

export function nextUntriedAt(failures: Failures, now: number): number {
  return seemsDown(failures) ? endOfWait(failures.receiver?.failedAt ?? 0, UNTRIED_GAP, now) : 0;
}

export function nextRetryAt(failures: Failures, { at, waitMs }: Retry, now: number): number {
  const inARow = failuresInARow(failures);
  const gap = doubling(inARow, LONGEST_RETRY_GAP);
  const receiverAt = inARow > 0 ? endOfWait(failures.receiver?.failedAt ?? 0, gap, now) : 0;
  return Math.max(endOfWait(at, waitMs, now), receiverAt);
}

/**
 * How many single messages wait for the receiver to come back. Those that may themselves be at fault do not count,
 * or a few of them would push every later issue into a summary.
 */
export function waitingForReceiver({ retries, receiver }: Failures, priority: Priority): number {
  if (!receiver?.failures) return 0;
  const waits = (retry: Retry): boolean =>
    retry.alone === priority && !isAboutMessage(retry) && (retry.kind !== 'ambiguous' || priority !== 'critical');
  return [...retries.values()].filter(waits).length;
}

function oldestOf(retries: Failures['retries']): Retry | undefined {
  let oldest: Retry | undefined;
  for (const retry of retries.values()) if (!oldest || retry.since < oldest.since) oldest = retry;
  return oldest;
}

/** The oldest failure speaks for the receiver, so that its alert is not reworded at every try. */
function causeOf({ since, error, kind }: Retry): Pick<ReceiverFailure, 'since' | 'error' | 'permanent'> {
  return { since, error, permanent: kind === 'permanent' || kind === 'refused' || undefined };
}

/** `retries` already holds `latest`. */
export function afterFailure({ retries, receiver }: Failures, latest: Retry): ReceiverFailure {
  const cause = causeOf(oldestOf(retries) ?? latest);
  const own = Number(isAboutMessage(latest));
  return {
    ...cause,
    since: Math.min(cause.since, latest.at, receiver?.failures ? receiver.since : Infinity),
    failures: (receiver?.failures ?? 0) + 1 - own,
    messageFailures: (receiver?.messageFailures ?? 0) + own,
    failedAt: latest.at,
    retryAt: latest.at + latest.waitMs,
    refused: receiver?.refused,
  };
}

/** A receiver is failing for as long as any message fails, however many others pass. */
export function afterSuccess(
  { retries, receiver }: Failures,
  refused: string | undefined,
  now: number,
): ReceiverFailure | undefined {
  const oldest = oldestOf(retries);
  if (oldest) {
    const retryAt = Math.max(receiver?.retryAt ?? 0, oldest.at + oldest.waitMs);
    return { ...causeOf(oldest), failures: 0, failedAt: receiver?.failedAt, retryAt, refused };
  }
  if (!refused) return undefined;
  const error = `the mail server refuses ${refused}`;
  return { since: receiver?.since ?? now, failures: 0, retryAt: 0, error, permanent: true, refused };
}

/** Some failed messages need no sending any more. That is no proof that the receiver itself works. */
export function afterDropping(failures: Failures, now: number): ReceiverFailure | undefined {
  const { retries, receiver } = failures;
  return retries.size > 0 || receiver?.failures ? receiver : afterSuccess(failures, receiver?.refused, now);
}
