import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import type { Redis } from 'ioredis';
import { groupUnderCause } from '../engine/causes.ts';
import type { Engine } from '../engine/engine.ts';
import { evaluate, hasWork } from '../engine/evaluate.ts';
import { setFailures } from '../engine/failures.ts';
import { createIssueIndex, setIssue, type IssueIndex } from '../engine/issue-index.ts';
import { MINUTE } from '../lib/time.ts';
import type { Issue, NotChecked } from '../model/issue.ts';
import type { Settings } from '../model/settings.ts';
import { readEnded } from '../store/ended.ts';
import { catchUp, createMirror } from '../store/mirror.ts';

/** Answers questions about the store from a mirror of its own, so that the evaluator never waits for it. */
export type Reader = {
  /** Holds every write made before the call. It goes on changing, so take what you need before you await. */
  engine(): Promise<Engine>;
  /** Oldest first. */
  ended(): Promise<Issue[]>;
};

/** A few milliseconds of work, after which alerts get their turn. */
const SCOPES_PER_TURN = 200;
const FOLLOW_EVERY = 1000;
/** After this long with no question, the mirror is left as it is until the next one. */
const FOLLOW_FOR = 5 * MINUTE;
/** A damaged mirror cannot tell that the store has been repaired, so it is replaced this often. */
const REPLACE_DAMAGED_AFTER = 3000;

export const DAMAGED_STORE: NotChecked = {
  what: 'The store',
  why: 'Redis has lost or damaged a key, so issues may be missing until a worker has repaired it',
};

/** By engine, the issues that evaluation may change. Only workers change the real ones. */
const scratchIssues = new WeakMap<Engine, IssueIndex>();

/** Runs the rules only for their notes on what they cannot check. */
function updateNotes(engine: Engine): void {
  let issueIndex = scratchIssues.get(engine);
  if (!issueIndex) {
    scratchIssues.set(engine, (issueIndex = createIssueIndex()));
    for (const [key, issue] of engine.issueIndex.byKey) setIssue(issueIndex, key, issue);
  }
  const scratch = { ...engine, issueIndex, recoveries: new Map(), evidenceRequests: undefined };
  evaluate(scratch, Date.now(), [groupUnderCause], { scopes: SCOPES_PER_TURN });
  engine.sharedInputs = scratch.sharedInputs;
  // The evaluator logs these.
  engine.failures.unlogged.length = 0;
}

/** So that the order does not depend on how long the mirror has lived. */
function inOrder(notes: Map<string, NotChecked[]>): Map<string, NotChecked[]> {
  return new Map([...notes].sort(([a], [b]) => (a < b ? -1 : 1)));
}

/** Callers share a run of the task, but never one that began before they called. */
function shared<Result>(task: () => Promise<Result>): () => Promise<Result> {
  let running: Promise<unknown> = Promise.resolve();
  let waiting: Promise<Result> | undefined;
  return () => {
    if (waiting) return waiting;
    const run = running.then(() => {
      waiting = undefined;
      return task();
    });
    running = run.catch(() => {});
    return (waiting = run);
  };
}

/** With a `signal`, it keeps the mirror up to date between questions until that aborts. */
export function createReader(redis: Redis, settings: Settings, signal?: AbortSignal): Reader {
  let mirror = createMirror(settings, 0);
  let ended = new Map<string, Issue>();
  let [madeAt, askedAt] = [performance.now(), performance.now()];
  let isFollowing = false;
  let hasReconnected = false;
  /** The engine whose notes are no more than moments old. */
  let noted: Engine | undefined;

  if (signal) {
    // The server that we reconnect to may have lost writes.
    const onReady = (): void => void (hasReconnected = true);
    redis.on('ready', onReady);
    signal.addEventListener('abort', () => redis.off('ready', onReady));
  }

  const refresh = shared(async (): Promise<Engine> => {
    if (hasReconnected || (mirror.isDamaged && performance.now() - madeAt > REPLACE_DAMAGED_AFTER))
      [mirror, madeAt, hasReconnected] = [createMirror(settings, 0), performance.now(), false];
    await catchUp(redis, mirror);
    const { engine, isDamaged } = mirror;
    setFailures(engine.failures, 'store', isDamaged ? [DAMAGED_STORE] : []);
    updateNotes(engine);
    if (noted !== engine) while (hasWork(engine)) updateNotes(await nextTurn(engine));
    engine.notes = inOrder(engine.notes);
    engine.failures.byStep = inOrder(engine.failures.byStep);
    return (noted = engine);
  });

  async function follow(): Promise<void> {
    isFollowing = true;
    while (!signal?.aborted && performance.now() - askedAt < FOLLOW_FOR) {
      // A failure is left for the next question to report.
      const engine = await refresh().catch(() => undefined);
      await sleep(engine && hasWork(engine) ? 0 : FOLLOW_EVERY, undefined, { ref: false });
    }
    [isFollowing, noted] = [false, undefined];
  }

  return {
    engine() {
      askedAt = performance.now();
      if (signal && !isFollowing) void follow();
      return refresh();
    },
    ended: shared(async () => [...(ended = await readEnded(redis, ended)).values()]),
  };
}
