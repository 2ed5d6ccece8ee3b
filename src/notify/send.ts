import { DeliveryError, type Call, type Content, type Message, type MessageRef } from '../channels/channel.ts';
import { isInFuture } from '../lib/time.ts';
import { withEvent, type Attempt, type Delivery, type DeliveryEvent, type LastSent } from '../model/delivery.ts';
import { updateDeliveries } from '../store/deliveries.ts';
import { takeRateLimit } from '../store/rate-limits.ts';
import { replicated } from '../store/replicas.ts';
import { closeSummary } from '../store/summaries.ts';
import { countDelivery, timeFirstMessage } from './counting.ts';
import type { Decision } from './decide.ts';
import { withTrigger } from './incidents.ts';
import { ADOPTED, recordOrCorrect } from './late-sends.ts';
import { givesWay } from './order.ts';
import { rescheduled, updateOf, type Pending } from './pending.ts';
import type { Receiver } from './receivers.ts';

/**
 * `reached` means that the receiver works, except for the recipients in `refused`. `blocked` means that the call must
 * wait for a rate limit.
 */
export type SendResult = { reached?: { refused?: string }; blocked?: { until: number } };

type Send = Extract<Decision, { do: Call }>;

/** A send in progress. `onCall` is told when the receiver is called, after all that Redis had to do first. */
type Sending = { receiver: Receiver; pending: Pending; onCall: () => void };

/** Slack's timeout. */
const IN_FLIGHT_MS = 10_000;
/** How long storing an attempt may take. A slow Redis is given more, and other workers then wait that much longer. */
const WRITE_AHEAD_MS = { least: 2000, most: 60_000 };
const SHOWS_IN_HISTORY_MS = 2000;
/** Well under the five seconds for which a job is locked to one worker. */
const FRESH_MS = 2000;

/** Stores the delivery's new state and, if `dueAt` is given, when the notification is next due. */
export async function save(
  { runtime, name }: Receiver,
  pending: Pending,
  after: Delivery,
  dueAt?: number,
): Promise<void> {
  await updateDeliveries(runtime.redis, name, [updateOf(pending, after, dueAt)]);
  pending.delivery = after;
}

/** Stores the delivery's new state, and when there will next be something to send. */
async function reschedule(
  { runtime, name, capabilities }: Receiver,
  pending: Pending,
  delivery: Delivery,
): Promise<void> {
  const update = rescheduled(pending, delivery, pending.decide(delivery.lastSent, Date.now()));
  const mayBeEdited = pending.isOpen && capabilities.canEdit && capabilities.summarises;
  if (pending.content?.kind === 'summary' && update.dueAt === Infinity && !mayBeEdited) {
    return closeSummary(runtime.redis, name, { ...update, after: {} });
  }
  await updateDeliveries(runtime.redis, name, [update]);
}

async function blockOn(
  { runtime, channel }: Receiver,
  call: Call,
  onSpareOnly = false,
): Promise<SendResult['blocked']> {
  const limit = channel.rateLimits?.[call];
  // Half of a burst is kept for news, that of other receivers under the same limit too.
  const allowed = limit && onSpareOnly ? { ...limit, burst: Math.ceil(limit.burst / 2) } : limit;
  const wait = await takeRateLimit(runtime.redis, channel.methods?.[call] ?? [], allowed);
  return wait > 0 ? { until: Date.now() + wait } : undefined;
}

/** Finds out whether an earlier attempt arrived. The notification stays due, so the next pass decides what follows. */
async function reconcile({ receiver, pending, onCall }: Sending, attempt: Attempt): Promise<SendResult> {
  const now = Date.now();
  if (isInFuture(attempt.at, now)) {
    const redated = { ...attempt, at: now, settlesAt: now + attempt.settlesAt - attempt.at };
    return save(receiver, pending, { ...pending.delivery, attempt: redated }, redated.settlesAt).then(() => ({}));
  }
  if (now < attempt.settlesAt) return save(receiver, pending, pending.delivery, attempt.settlesAt).then(() => ({}));
  const blocked = await blockOn(receiver, 'find');
  if (blocked) return { blocked };
  const { nextSent } = attempt;
  onCall();
  const found = await receiver.channel.find?.(attempt.deliveryId, attempt.at, nextSent.ref ?? attempt.under);
  const withoutAttempt = { ...pending.delivery, attempt: undefined };
  if (!found) return save(receiver, pending, withoutAttempt).then(() => ({}));
  receiver.runtime.log.info({ receiver: receiver.name, id: pending.id }, 'adopted an earlier post');
  const adopted = { ...withoutAttempt, alone: undefined, lastSent: { ...nextSent, ref: nextSent.ref ?? found } };
  await save(receiver, pending, withEvent(adopted, { at: Date.now(), did: ADOPTED }));
  return { reached: {} };
}

/**
 * Stores what must be known even if this worker, or the Redis primary, dies during the send that follows. If that takes
 * longer than it allowed for, another worker may have taken over, so it is stored again with more time allowed.
 */
async function writeAhead(receiver: Receiver, pending: Pending, after: (allowedMs: number) => Delivery): Promise<void> {
  const { least, most } = WRITE_AHEAD_MS;
  const before = pending.delivery;
  // Reading it took more trips to Redis than this will.
  let allowedMs = Math.min(Math.max(least, performance.now() - pending.loadedAt), most);
  while (allowedMs <= most) {
    const began = performance.now();
    await replicated(receiver.runtime.redis, save(receiver, pending, after(Math.ceil(allowedMs))));
    const tookMs = performance.now() - began;
    if (tookMs <= allowedMs) return;
    allowedMs = 2 * tookMs;
  }
  await save(receiver, pending, before);
  throw new Error('held up for too long to send safely');
}

/**
 * A refresh repeats the last message unchanged, for a receiver that would otherwise expire it, such as Alertmanager.
 */
function isRefresh({ delivery: { lastSent } }: Pending, decision: Decision, { status, detail }: LastSent): boolean {
  return decision.do === 'update' && status === lastSent?.status && detail === lastSent.detail;
}

/**
 * An edit can arrive without being confirmed, so the stored status is blanked first: until the answer comes, we do not
 * know what the message shows. Likewise for a mail that says "resolved", which a recurrence must then answer. A refresh
 * changes nothing in the message, so it needs this write only when it is late, to prove that no other worker has
 * meanwhile sent the issue as resolved.
 */
async function beforeUpdate({ receiver, pending }: Sending, refreshes: boolean): Promise<void> {
  const { lastSent } = pending.delivery;
  const { canEdit, hasThreads } = receiver.capabilities;
  if (!lastSent || !(canEdit || hasThreads) || (refreshes && performance.now() - pending.loadedAt < FRESH_MS)) return;
  await writeAhead(receiver, pending, () => ({ ...pending.delivery, lastSent: { ...lastSent, status: '' } }));
}

function mayHaveArrived(error: unknown): boolean {
  return !(error instanceof DeliveryError) || error.failure.kind === 'ambiguous';
}

/** Records the attempt before a send, so that after a crash or timeout we search for the message before resending. */
async function attempted<Result>(
  { receiver, pending, onCall }: Sending,
  { deliveryId, under }: Message,
  nextSent: LastSent,
  send: () => Promise<Result>,
): Promise<Result> {
  if (receiver.capabilities.hasIncidents && pending.isOpen)
    await writeAhead(receiver, pending, () => withTrigger(pending.delivery, nextSent));
  if (receiver.channel.find) {
    await writeAhead(receiver, pending, (allowedMs) => {
      const at = Date.now();
      const settlesAt = at + allowedMs + IN_FLIGHT_MS;
      return { ...pending.delivery, attempt: { deliveryId, at, settlesAt, nextSent, under } };
    });
  }
  const { attempt } = pending.delivery;
  onCall();
  if (!attempt) return send();
  try {
    return await send();
  } catch (error) {
    const now = Date.now();
    const unconfirmed = { ...attempt, at: Math.min(attempt.at, now), settlesAt: now + SHOWS_IN_HISTORY_MS };
    await save(receiver, pending, { ...pending.delivery, attempt: mayHaveArrived(error) ? unconfirmed : undefined });
    throw error;
  }
}

async function callChannel(
  sending: Sending,
  content: Content,
  decision: Send,
  nextSent: LastSent,
): Promise<MessageRef | void> {
  const { receiver, pending, onCall } = sending;
  const { channel, name, capabilities } = receiver;
  // A summary that has grown since a failed attempt is a different mail, so it needs a different ID.
  const size = content.kind === 'summary' && !capabilities.canEdit ? ` ${content.summary.total}` : '';
  const { doubtedAt } = nextSent;
  const message = {
    deliveryId: `${name} ${pending.id}${size}${doubtedAt ? ` ${doubtedAt}` : ''}`,
    doubtedAt,
    content,
    mention: pending.mentions?.(),
    now: Date.now(),
  };
  const { ref } = nextSent;
  if (!ref) {
    const first = { ...message, under: pending.under };
    return attempted(sending, first, nextSent, () => channel.post(first));
  }
  if (decision.do !== 'followUp') {
    await beforeUpdate(sending, isRefresh(pending, decision, nextSent));
    onCall();
    return channel.update(ref, message);
  }
  const deliveryId = `${message.deliveryId} ${decision.note} ${pending.delivery.lastSent?.notifiedAt}`;
  const followUp = { ...message, deliveryId, isRoutine: Boolean(decision.repeats) };
  return attempted(sending, followUp, nextSent, () => channel.followUp(ref, followUp, decision.note));
}

/** Someone deleted the message. It is posted again only if it is still open and is in no summary. */
function afterMessageDeleted(receiver: Receiver, pending: Pending): Promise<void> {
  const { isOpen, delivery } = pending;
  const now = Date.now();
  const lastSent =
    isOpen && !delivery.lastSent?.summaries
      ? undefined
      : { ...pending.record(delivery.lastSent, { do: 'update' }, now), ref: undefined };
  return reschedule(
    receiver,
    pending,
    withEvent({ ...delivery, lastSent }, { at: now, did: 'found its message deleted' }),
  );
}

function eventOf(decision: Send, refused: string | undefined): DeliveryEvent {
  const did =
    decision.do === 'followUp' ? `followed up: ${decision.note}` : decision.do === 'post' ? 'posted' : 'updated';
  return { at: Date.now(), did, error: refused && `refused for ${refused}` };
}

/** Takes the next step for one pending notification: checks an earlier attempt, sends it, or reschedules it. */
export async function send(receiver: Receiver, pending: Pending, onCall = (): void => {}): Promise<SendResult> {
  pending.fail?.();
  let calledAt: number | undefined;
  const noteCall = (): void => {
    calledAt = Date.now();
    onCall();
  };
  const sending = { receiver, pending, onCall: noteCall };
  const { content, delivery } = pending;
  if (delivery.attempt) return reconcile(sending, delivery.attempt);
  const decision = pending.decide(delivery.lastSent, Date.now());
  if (!content || decision.do === 'skip' || decision.do === 'wait')
    return reschedule(receiver, pending, delivery).then(() => ({}));

  const nextSent = pending.record(delivery.lastSent, decision, Date.now());
  if (decision.do === 'update' && !receiver.capabilities.canEdit && content.kind === 'issue' && pending.isOpen) {
    return reschedule(receiver, pending, { ...delivery, lastSent: nextSent }).then(() => ({}));
  }
  const refreshes = isRefresh(pending, decision, nextSent);
  const blocked = await blockOn(receiver, nextSent.ref ? decision.do : 'post', givesWay({ pending, decision }));
  if (blocked) return { blocked };
  let ref: MessageRef | void;
  try {
    ref = await callChannel(sending, content, decision, nextSent);
  } catch (error) {
    // This write changes nothing, but the store refuses it if another worker has taken over.
    if (calledAt !== undefined && mayHaveArrived(error))
      await recordOrCorrect(receiver, { pending, decision, calledAt }, () => save(receiver, pending, pending.delivery));
    if (!(error instanceof DeliveryError) || error.failure.kind !== 'lost' || !nextSent.ref) throw error;
    return afterMessageDeleted(receiver, pending).then(() => ({}));
  }
  countDelivery(receiver, 'sent');
  if (!delivery.lastSent) timeFirstMessage(receiver, content);
  const refused = ref ? ref.refused : undefined;
  const sent = { ...pending.delivery, attempt: undefined, lastSent: { ...nextSent, ref: ref || nextSent.ref } };

  await recordOrCorrect(receiver, { pending, decision, calledAt: calledAt ?? 0, sent: sent.lastSent }, () =>
    reschedule(receiver, pending, refreshes ? sent : withEvent(sent, eventOf(decision, refused))),
  );
  const level = refused ? 'warn' : refreshes ? 'debug' : 'info';
  const status = content.kind === 'deployment' ? pending.status : undefined;
  receiver.runtime.log[level](
    { receiver: receiver.name, id: pending.id, action: decision.do, status, refused },
    'delivered',
  );
  return { reached: { refused } };
}
