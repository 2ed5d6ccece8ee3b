import { groupBy } from '../lib/multimap.ts';
import { isInFuture } from '../lib/time.ts';
import { withEvent, type Delivery } from '../model/delivery.ts';
import { createdAtOf, type Issue } from '../model/issue.ts';
import { continueThread, TakenOverError } from '../store/deliveries.ts';
import { liveIssues } from '../store/issues.ts';
import { lastSentOnReturn, type Decision } from './decide.ts';
import { broken, issueOf, updateOf, type Pending } from './pending.ts';
import type { Receiver } from './receivers.ts';
import { deliveriesOf, eachOccurrence } from './records.ts';

// A recurrence takes over the message of the occurrence before it. Both records change in one step, so exactly one
// occurrence owns a message at any time, and a worker that still holds the older one is refused when it writes ahead.

type Earlier = { id: string; delivery: Delivery };

/** More occurrences than this pile up unsent only while a receiver is down for hours. The rest are sent by themselves. */
const MOST_UNSENT = 100;
const CHECK_AGAIN_MS = 10_000;

/** The occurrences before this one, newest first, as far as the first that the receiver was or may have been sent. */
async function earlierThan(issue: Issue, receiver: Receiver): Promise<Earlier[]> {
  const { runtime, name } = receiver;
  const found: Earlier[] = [];
  for (let { previous } = issue; previous?.receivers.includes(name) && found.length < MOST_UNSENT;) {
    const ids = [previous.id];
    const [[read], [delivery = {}]] = await Promise.all([
      eachOccurrence(runtime.redis, ids),
      deliveriesOf(receiver, ids),
    ]);
    const ended = read?.issue;
    if (!ended || delivery.continuedBy) break;
    found.push({ id: ended.id, delivery });
    if (delivery.lastSent ?? delivery.attempt) break;
    previous = ended.previous;
  }
  return found;
}

function waiting(pending: Pending, until: number, because: string): Pending {
  const wait: Decision = { do: 'wait', until, because };
  return { ...pending, decide: () => wait };
}

/** Takes the due occurrences of one key, newest first, and gives the newest the message of those before it. */
async function handOver(receiver: Receiver, due: Pending[], now: number): Promise<Pending[]> {
  const [newest, ...older] = due;
  const issue = newest && issueOf(newest);
  if (!issue || newest.delivery.lastSent || newest.delivery.attempt || newest.delivery.continuedBy) return due;
  const earlier = await earlierThan(issue, receiver);
  const { lastSent, attempt } = earlier.at(-1)?.delivery ?? {};
  if (attempt) {
    // Nothing more is sent until we know whether that arrived.
    const until = Math.max(isInFuture(attempt.at, now) ? 0 : attempt.settlesAt, now + 500);
    return due.map((each) => (each.delivery.attempt ? each : waiting(each, until, 'an earlier send is unconfirmed')));
  }
  // An occurrence that is only in a summary has no message to take over, and ends in that summary.
  const continued = earlier.filter(({ delivery }) => !delivery.lastSent || delivery.lastSent.ref);
  if (continued.length === 0 || (!lastSent?.ref && newest.decide(undefined, now).do !== 'post')) return due;

  const after = lastSent?.ref
    ? withEvent(
        { ...newest.delivery, alone: undefined, lastSent: lastSentOnReturn(lastSent, receiver.capabilities.canEdit) },
        { at: now, did: 'took over the message of the previous occurrence' },
      )
    : newest.delivery;
  const handed = continued.map(({ id, delivery }) => ({
    id,
    before: delivery,
    after: { ...delivery, continuedBy: issue.id },
  }));
  await continueThread(receiver.runtime.redis, receiver.name, updateOf(newest, after), handed);
  newest.delivery = after;
  for (const pending of older) pending.delivery = handed.find(({ id }) => id === pending.id)?.after ?? pending.delivery;
  return due;
}

/** Mail about the end of a recurrence was held back, and must not go out once the problem is there again. */
async function unlessBack({ runtime, capabilities }: Receiver, singles: Pending[], now: number): Promise<Pending[]> {
  const held = singles.flatMap((pending): [key: string, id: string][] => {
    const issue = issueOf(pending);
    return issue?.previous && issue.state === 'resolved' && pending.delivery.lastSent?.ref
      ? [[issue.key, issue.id]]
      : [];
  });
  if (capabilities.canEdit || held.length === 0) return singles;
  // An issue that cannot be read may be back.
  const reads = held.map(([key, id]) =>
    liveIssues(runtime.redis, [key]).then(
      ([live]) => live?.previous?.id,
      () => id,
    ),
  );
  const back = new Set(await Promise.all(reads));
  return singles.map((pending) =>
    back.has(pending.id) && pending.decide(pending.delivery.lastSent, now).do === 'update'
      ? waiting(pending, now + CHECK_AGAIN_MS, 'the problem is back')
      : pending,
  );
}

/** Keeps a problem that comes and goes in one thread, for a receiver that has threads. */
export async function continueThreads(receiver: Receiver, singles: Pending[], now: number): Promise<Pending[]> {
  const recurring = new Set(singles.map(issueOf).flatMap((issue) => (issue?.previous ? issue.key : [])));
  if (!receiver.capabilities.hasThreads || recurring.size === 0) return singles;
  const keyOf = (pending: Pending): string => issueOf(pending)?.key ?? '';
  const byKey = groupBy(
    singles.filter((pending) => recurring.has(keyOf(pending))),
    keyOf,
  );
  const newestFirst = (a: Pending, b: Pending): number => createdAtOf(b.id) - createdAtOf(a.id);
  const threaded = await Promise.all(
    [...byKey.values()].map((due) =>
      handOver(receiver, due.toSorted(newestFirst), now).catch((error: unknown) => {
        if (error instanceof TakenOverError) throw error;
        return due.map((pending) => broken(pending, error));
      }),
    ),
  );
  return [
    ...singles.filter((pending) => !recurring.has(keyOf(pending))),
    ...(await unlessBack(receiver, threaded.flat(), now)),
  ];
}
