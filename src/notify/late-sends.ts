import { setTimeout as sleep } from 'node:timers/promises';
import { MINUTE } from '../lib/time.ts';
import { notifyOptionsFor } from '../model/acknowledgement.ts';
import { withEvent, type Delivery, type LastSent } from '../model/delivery.ts';
import { createdAtOf, keyOfOccurrence, type Issue } from '../model/issue.ts';
import type { Members } from '../model/summary.ts';
import { replaceAndMakeDue, TakenOverError } from '../store/deliveries.ts';
import { latestOccurrenceIds } from '../store/issues.ts';
import { formerMemberIds, reopenSummary } from '../store/summaries.ts';
import { seenByReceiver } from '../views/team.ts';
import { lastSentOnReturn, says, statusOf, type Decision } from './decide.ts';
import { issueOf, type Pending } from './pending.ts';
import type { Receiver } from './receivers.ts';
import { deliveriesOf, eachOccurrence } from './records.ts';
import { memberOf } from './storm.ts';

// A worker can be held up during a send while another takes over and sends newer news. It cannot know which arrived
// last. So if its send differs from what the store says was sent, it has the current state sent again.

/** A send that arrived or may have, and could not be recorded. `sent` is absent if the receiver gave no answer. */
export type LateSend = { pending: Pending; decision: Decision; calledAt: number; sent?: LastSent };

type Row = { id: string; delivery: Delivery };

export const ADOPTED = 'found in history and adopted';

const KEEP_TRYING_FOR = MINUTE;
const TRY_AGAIN_MS = 200;
/** A request that has timed out may still be on its way, and the correction must not overtake it. */
const UNANSWERED_SETTLES_MS = 2000;

async function rowOf(receiver: Receiver, id: string): Promise<Row> {
  const [delivery = {}] = await deliveriesOf(receiver, [id]);
  return { id, delivery };
}

/** The record that now stands for this one's thread, or, where nothing is edited, for the last message about its key. */
async function currentOf(receiver: Receiver, own: Row): Promise<Row> {
  let row = own;
  while (row.delivery.continuedBy && createdAtOf(row.delivery.continuedBy) > createdAtOf(row.id))
    row = await rowOf(receiver, row.delivery.continuedBy);
  if (receiver.capabilities.canEdit) return row;
  // An occurrence that was only in a summary has no thread to hand over.
  for (const id of await latestOccurrenceIds(receiver.runtime.redis, [keyOfOccurrence(own.id)])) {
    const later = createdAtOf(id) > createdAtOf(row.id) && (await rowOf(receiver, id));
    if (later && later.delivery.lastSent) row = later;
  }
  return row;
}

/** A blank status is never up to date. With `isReturnUntold`, an open issue is announced again. */
function inDoubt(delivery: Delivery, isReturnUntold = false): Delivery {
  const { lastSent, attempt } = delivery;
  const doubt = { status: '', doubtedAt: Date.now(), ...(isReturnUntold && { isReturnUntold }) };
  return {
    ...delivery,
    lastSent: lastSent && { ...lastSent, ...doubt },
    attempt: attempt && { ...attempt, nextSent: { ...attempt.nextSent, ...doubt } },
  };
}

/** Whether an edit would have shown just what the record says. */
function showsTheSame({ pending }: LateSend, lastSent: LastSent): boolean {
  const { status, detail } = pending.record(pending.delivery.lastSent, { do: 'update' }, Date.now());
  return status === lastSent.status && detail === lastSent.detail;
}

/** What the current record must become after a late send about an issue, or undefined if it is still right. */
function afterIssue(
  { capabilities: { canEdit, hasIncidents }, channel }: Receiver,
  late: LateSend,
  issue: Issue,
  [own, { id, delivery }]: [own: Row, current: Row],
): Delivery | undefined {
  const { lastSent } = delivery;
  const [isOwn, isEnded] = [id === own.id, issue.state === 'resolved'];
  if (channel.find && late.decision.do !== 'update') {
    // A post or a reply changes no message, and one that another worker has found in the history was not late.
    const wasFound = own.delivery.history?.some(({ at, did }) => did === ADOPTED && at >= late.calledAt);
    return isEnded && !isOwn && !wasFound && lastSent ? inDoubt(delivery, true) : undefined;
  }
  if (!lastSent) {
    if (!late.sent || !issueOf(late.pending) || channel.find) return undefined;
    return { ...delivery, lastSent: isOwn ? late.sent : lastSentOnReturn(late.sent, canEdit) };
  }
  // An occurrence that has ended never changes, so whatever else is on its way says the same.
  if (isOwn && isEnded && (late.pending.stored ?? issue).state === 'resolved' && !says(lastSent, 'open'))
    return undefined;
  const isSame = canEdit
    ? isOwn && showsTheSame(late, lastSent)
    : isEnded
      ? isOwn && lastSent.status === statusOf(issue)
      : says(lastSent, 'open') && !lastSent.isReturnUntold;
  if (isSame) return undefined;
  const doubted = inDoubt(delivery, isEnded && (!canEdit || hasIncidents));
  if (!hasIncidents || isEnded || !doubted.lastSent || says(lastSent, 'open')) return doubted;
  // The resolve may overtake this trigger in the receiver's own queue, and is then repeated.
  const at = Date.now();
  return { ...doubted, lastSent: { ...doubted.lastSent, notifiedAt: at }, trigger: { ...delivery.trigger, at } };
}

/** Likewise for a summary or a deployment, which can be put right only where it is edited or is a commit status. */
function afterOther({ capabilities }: Receiver, late: LateSend, { delivery }: Row): Delivery | undefined {
  const overwrites = capabilities.takesDeployments === 'status' || late.decision.do === 'update';
  return overwrites && delivery.lastSent && !showsTheSame(late, delivery.lastSent) ? inDoubt(delivery) : undefined;
}

function dueAtAfter({ sent }: LateSend): number {
  return sent ? 0 : Date.now() + UNANSWERED_SETTLES_MS;
}

/** A summary is deleted once it shows all its issues as ended, so it is put together again from their records. */
async function restoreSummary(receiver: Receiver, late: LateSend): Promise<void> {
  const { runtime, name } = receiver;
  const { id, delivery } = late.pending;
  const ids = await formerMemberIds(runtime.redis, name, id);
  const [reads, deliveries] = await Promise.all([eachOccurrence(runtime.redis, ids), deliveriesOf(receiver, ids)]);
  const members: Members = new Map();
  for (const [index, { issue: whole }] of reads.entries()) {
    const lastSent = deliveries[index]?.lastSent;
    if (!whole || !lastSent) continue;
    const { issue } = seenByReceiver(whole, name, true);
    members.set(issue.id, memberOf(issue, lastSent, notifyOptionsFor(issue, name)));
  }
  if (members.size > 0)
    await reopenSummary(runtime.redis, name, { id, delivery: inDoubt(delivery), members }, dueAtAfter(late));
}

async function correct(receiver: Receiver, late: LateSend, issue?: Issue): Promise<void> {
  const { runtime, name } = receiver;
  const own = await rowOf(receiver, issue?.id ?? late.pending.id);
  const { content, isOpen } = late.pending;
  if (content?.kind === 'summary' && isOpen && late.decision.do === 'update' && !own.delivery.lastSent)
    return restoreSummary(receiver, late);
  const current = issue ? await currentOf(receiver, own) : own;
  const changed = issue ? afterIssue(receiver, late, issue, [own, current]) : afterOther(receiver, late, own);
  if (!changed) return;
  // The record always changes, so a send that is in flight meanwhile cannot be recorded as the last.
  const after = withEvent(changed, { at: Date.now(), did: 'found that an earlier send may have arrived late' });
  await replaceAndMakeDue(runtime.redis, name, { id: current.id, before: current.delivery, after }, dueAtAfter(late));
  runtime.log.warn({ receiver: name, id: current.id, late: late.pending.id }, 'a send may have arrived late');
}

/** Tries again while another worker changes the record, or Redis is away. */
async function keepTrying<Result>(
  { runtime: { redis, signal } }: Receiver,
  work: () => Promise<Result>,
): Promise<Result> {
  const endsAt = performance.now() + KEEP_TRYING_FOR;
  for (;;) {
    try {
      return await work();
    } catch (error) {
      const mayPass = error instanceof TakenOverError || (redis.status !== 'ready' && !signal.aborted);
      if (!mayPass || performance.now() > endsAt) throw error;
      await sleep(TRY_AGAIN_MS, undefined, { ref: false });
    }
  }
}

async function correctAll(receiver: Receiver, late: LateSend, isTakenOver: boolean): Promise<void> {
  const { id, content, delivery } = late.pending;
  if (!isTakenOver) {
    const { delivery: stored } = await keepTrying(receiver, () => rowOf(receiver, id));
    // No other worker has been here, so the send is simply repeated.
    if (JSON.stringify(stored) === JSON.stringify(delivery)) return;
  }
  // A summary that cannot be edited is a message about each issue that it names.
  const isList = content?.kind === 'summary' && !receiver.capabilities.canEdit;
  for (const issue of isList ? content.summary.worst : [issueOf(late.pending)])
    await keepTrying(receiver, () => correct(receiver, late, issue));
}

/** Runs `record`, which stores how a send went. If that fails, it sees to it that the send is not a false last word. */
export async function recordOrCorrect(receiver: Receiver, late: LateSend, record: () => Promise<void>): Promise<void> {
  try {
    await record();
  } catch (error) {
    const isTakenOver = error instanceof TakenOverError;
    const correcting = correctAll(receiver, late, isTakenOver).catch(({ message }: Error) =>
      receiver.runtime.log.warn(
        { receiver: receiver.name, id: late.pending.id, error: message },
        'could not check whether a send arrived late',
      ),
    );
    // The job does not wait for Redis to come back.
    if (isTakenOver) await correcting;
    throw error;
  }
}
