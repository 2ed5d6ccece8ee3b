import { setTimeout as sleep } from 'node:timers/promises';
import { redactor } from '../lib/redact.ts';
import type { ApiServer } from './connect.ts';
import { ApiError, listPages, type ListSource } from './list.ts';
import { MOST_RETRIES } from './request.ts';
import { errorOfWatch, watchRound, type Batch } from './watch-round.ts';

export type WatchFailure = { kind: 'forbidden' | 'absent' | 'unreachable'; why: string };

/** Calls never overlap, and reading waits for each. */
export type WatchHandlers = {
  /** Comes before each attempt to list, so also before one that fails. */
  listStarted(): Promise<void> | void;
  listedPage(items: unknown[]): Promise<void> | void;
  /** Only after a complete list: what it did not hold is gone. With `isInDoubt`, the watch is down until `resumed`. */
  listEnded(isInDoubt: boolean): Promise<void> | void;
  changed(batch: Batch): Promise<void> | void;
  /** The watch was alive at this time, and all that it had sent has been handled. */
  provedAlive(at: number): void;
  /** The watch is down until the next `listEnded` or `resumed`. */
  failed(failure: WatchFailure): Promise<void> | void;
  /** A watch that had failed has worked for a whole round. */
  resumed(): Promise<void> | void;
};

/** `wasBlind` means that an earlier watcher left this watch down. */
type WatchOptions = { signal: AbortSignal; roundSeconds: number; wasBlind?: boolean };

type Call = (handlers: WatchHandlers) => Promise<void> | void;

/**
 * Each wait is 0.8 to 1.1 times its step, and the last step repeats. At the shortest that is
 * 0.4 + 1.6 + 3.2 + 7 × 7.2 s, or 11 attempts in the first minute; at the longest a return is seen in 9.9 s.
 */
const BACKOFF_STEPS_MS = [500, 2000, 4000, 9000];
/** A watch that ends this soon, with no change, would be reopened in a tight loop. */
const SHORTEST_ROUND_MS = 900;
/** A watch that the server puts off for longer than this has failed, although it needs no list to go on. */
const MOST_THROTTLED_MS = 15_000;
/** A quiet watch proves itself only when its round ends, so the first after a failure is short. */
const RESUMING_SECONDS = 1;
/** The health check takes a watch that waits much longer for stuck. */
const LONGEST_WAIT_MS = 60_000;
/** A server may be failing only for the version that we watch from, so a list follows after this many tries anyway. */
const MOST_TRIES_UNLISTED = 10;

export function backoffMs(failures: number, random: number): number {
  return (BACKOFF_STEPS_MS[Math.min(failures, BACKOFF_STEPS_MS.length - 1)] ?? 0) * (0.8 + 0.3 * random);
}

/** Up to a fifth shorter. Thousands of rounds that ended together would go on doing so, and hold up alerts each time. */
export function secondsOfRound(longest: number, random: number): number {
  return longest - Math.floor((random * longest) / 5);
}

/** A 401 is `unreachable`: it says that we are blind to the whole cluster, and nothing about one kind. */
export function failureOf(error: unknown): WatchFailure {
  const status = error instanceof ApiError ? error.status : undefined;
  // When every address of a host refuses, Node's error has a code and no message.
  const { message, code } = error as NodeJS.ErrnoException;
  const why = code === 'ECONNRESET' ? 'the connection was dropped' : message || code || 'the request failed';
  return {
    kind: status === 403 ? 'forbidden' : status === 404 ? 'absent' : 'unreachable',
    why: redactor([])(why)
      .replace(/[\s\p{Cc}]+/gu, ' ')
      .trim()
      .slice(0, 300),
  };
}

function waitAfter(error: unknown, failures: number): number {
  const asked = error instanceof ApiError ? (error.retryAfterMs ?? 0) : 0;
  return Math.max(backoffMs(failures, Math.random()), Math.min(asked, LONGEST_WAIT_MS));
}

/** A list is the dearest thing to ask of a busy server, so client-go takes the watch up again where it stopped. */
function isResumable(error: unknown, retries: number): boolean {
  return (
    error instanceof ApiError && (error.status === 429 || (error.retryAfterMs !== undefined && retries < MOST_RETRIES))
  );
}

function isServerError(error: unknown): boolean {
  return error instanceof ApiError && error.status >= 500;
}

/**
 * How far a watch has got, and how often it has failed since it last worked. It `isInDoubt` when a good list proves too
 * little: where lists work and watches do not, each list would otherwise pass for a recovery.
 */
type Position = { source: ListSource; resourceVersion: string; failures: number; isInDoubt: boolean };

async function* oneRound(
  api: ApiServer,
  position: Position,
  seconds: number,
  signal: AbortSignal,
): AsyncGenerator<Call> {
  const started = performance.now();
  const elapsed = (): number => performance.now() - started;
  // What a slow handler reads after the round's end was sent before it.
  const sentBy = (): number => Date.now() - Math.max(0, Math.ceil(elapsed() - seconds * 1000));
  const { source, resourceVersion } = position;
  let sawChange = false;
  for await (const [batch, progress] of watchRound(api, source, { resourceVersion, seconds, signal })) {
    const at = sentBy();
    yield (handlers) => handlers.changed(batch);
    if (progress.resourceVersion === undefined) continue;
    position.resourceVersion = progress.resourceVersion;
    if (progress.hasChanges) sawChange = true;
    yield (handlers) => handlers.provedAlive(at);
  }
  const hasLasted = elapsed() >= SHORTEST_ROUND_MS;
  if (!sawChange && !hasLasted) throw new Error('the server ended the watch at once');
  // A good list does not reset the backoff, or a watch that always fails would relist without pause.
  if (hasLasted) position.failures = 0;
  yield (handlers) => handlers.provedAlive(sentBy());
}

/** Watches round after round, and throws when only a new list will do. */
async function* rounds(
  api: ApiServer,
  position: Position,
  { signal, roundSeconds }: WatchOptions,
): AsyncGenerator<Call> {
  let isDown = position.isInDoubt;
  let throttled: { since: number; retries: number } | undefined;
  position.isInDoubt = true;
  for (;;) {
    try {
      yield* oneRound(api, position, isDown ? RESUMING_SECONDS : secondsOfRound(roundSeconds, Math.random()), signal);
      if (isDown) yield (handlers) => handlers.resumed();
      [isDown, position.isInDoubt, throttled] = [false, false, undefined];
    } catch (error) {
      throttled ??= { since: performance.now(), retries: 0 };
      if (!isResumable(error, throttled.retries++)) throw error;
      const wait = waitAfter(error, position.failures++);
      isDown ||= performance.now() + wait - throttled.since > MOST_THROTTLED_MS;
      if (isDown) yield (handlers) => handlers.failed(failureOf(error));
      await sleep(wait, undefined, { signal });
    }
  }
}

/** Reports a failure and waits. While the server goes on failing a watch that followed a good list, no list would help. */
async function* untilWorthListing(
  api: ApiServer,
  position: Position,
  failure: { error: unknown; isOfWatch: boolean },
  signal: AbortSignal,
): AsyncGenerator<Call> {
  let { error } = failure;
  const { source, resourceVersion } = position;
  // A failure that does not repeat is over sooner with no question asked.
  const mayAsk = failure.isOfWatch && position.failures > 0 && isServerError(error);
  for (let tries = 0; isServerError(error) || tries === 0; tries++) {
    yield (handlers) => handlers.failed(failureOf(error));
    await sleep(waitAfter(error, position.failures++), undefined, { signal }).catch(() => {});
    if (!mayAsk || tries === MOST_TRIES_UNLISTED) return;
    error = await errorOfWatch(api, source, { resourceVersion, seconds: RESUMING_SECONDS, signal });
  }
}

/** In a generator of its own, since one that went on to watch would keep the last objects alive. */
async function* wholeList(
  api: ApiServer,
  source: ListSource,
  position: Position,
  signal: AbortSignal,
): AsyncGenerator<Call> {
  yield (handlers) => handlers.listStarted();
  for await (const page of listPages(api, source, signal)) {
    position.resourceVersion = page.resourceVersion;
    position.source = { ...source, path: page.path };
    yield (handlers) => handlers.listedPage(page.items);
  }
  yield (handlers) => handlers.listEnded(position.isInDoubt);
}

/** Yields the handler calls and does not make them, so that a handler's error is never taken for the server's. */
async function* callsFor(api: ApiServer, source: ListSource, options: WatchOptions): AsyncGenerator<Call> {
  const { signal } = options;
  const position: Position = { source, resourceVersion: '', failures: 0, isInDoubt: options.wasBlind ?? false };
  while (!signal.aborted) {
    let isOfWatch = false;
    try {
      yield* wholeList(api, source, position, signal);
      isOfWatch = true;
      yield* rounds(api, position, options);
    } catch (error) {
      yield* untilWorthListing(api, position, { error, isOfWatch }, signal);
    }
  }
}

/** Lists, then watches, and lists again after any failure but throttling. Resolves once aborted; rejects only when a handler does. */
export async function follow(
  api: ApiServer,
  source: ListSource,
  handlers: WatchHandlers,
  options: WatchOptions,
): Promise<void> {
  for await (const call of callsFor(api, source, options)) {
    if (options.signal.aborted) return;
    await call(handlers);
  }
}
