import { DeliveryError, type Call, type Channel, type Content, type Message } from '../channels/channel.ts';
import type { Issue } from '../model/issue.ts';
import { appearanceOf, decide, type Decision, type Shown } from '../routing/decide.ts';
import { replaceDelivery, throttledFor, type Attempt, type Delivery } from '../store/deliveries.ts';
import type { Runtime } from './runtime.ts';

/** News that one receiver is owed. `content` is absent once it has expired. */
export type Debt = { receiver: string; id: string; content?: Content; delivery: Delivery };

export type Outlet = { runtime: Runtime; channel: Channel };

/** Slack's 10s timeout, and time for a post to show in history. */
const IN_FLIGHT_MS = 12_000;
const SHOWS_IN_HISTORY_MS = 2000;

function issueOf({ content }: Debt): Issue | undefined {
  return content?.kind === 'issue' ? content.issue : undefined;
}

/** Stores the delivery's new state, and when the debt is due next if that is given. */
async function note({ runtime }: Outlet, debt: Debt, delivery: Delivery, dueAt?: number): Promise<void> {
  const issue = issueOf(debt);
  const isOver = dueAt === Infinity && issue?.state !== 'open';
  const next = isOver ? {} : delivery;
  const settlement = dueAt === undefined ? undefined : { dueAt, issue };
  if (!(await replaceDelivery(runtime.redis, debt, [debt.delivery, next], settlement))) {
    throw new Error(`another worker has taken over receiver ${debt.receiver}`);
  }
  debt.delivery = next;
}

export function postpone(outlet: Outlet, debt: Debt, until: number): Promise<void> {
  return note(outlet, debt, debt.delivery, until);
}

/** Postpones the debt, and says so, if any of the calls is under a rate limit. */
async function isThrottled(outlet: Outlet, debt: Debt, ...calls: Call[]): Promise<boolean> {
  const methods = calls.flatMap((call) => outlet.channel.methods?.[call] ?? []);
  const wait = Math.max(0, ...(await Promise.all(methods.map((method) => throttledFor(outlet.runtime.redis, method)))));
  // All that waits on one limit comes due together, and is then taken in order of urgency.
  if (wait > 0) await postpone(outlet, debt, Math.ceil((Date.now() + wait) / 100) * 100);
  return wait > 0;
}

/** Finds out what became of an earlier attempt. Returns false if that cannot be known yet. */
async function reconcile(outlet: Outlet, debt: Debt, attempt: Attempt): Promise<boolean> {
  const { shown } = debt.delivery;
  if (Date.now() < attempt.settlesAt) return postpone(outlet, debt, attempt.settlesAt).then(() => false);
  if (await isThrottled(outlet, debt, 'find')) return false;
  const ref = await outlet.channel.find?.(attempt.deliveryId, attempt.at, shown?.ref);
  if (ref) outlet.runtime.log.info({ receiver: debt.receiver, id: debt.id }, 'adopted an earlier post');
  await note(outlet, debt, { shown: ref ? { ...attempt.shows, ref: shown?.ref ?? ref } : shown });
  return true;
}

/** Runs a send that must not be repeated blindly, with a record of the attempt around it. */
async function attempted<Result>(
  outlet: Outlet,
  debt: Debt,
  { deliveryId, now }: Message,
  shows: Attempt['shows'],
  send: () => Promise<Result>,
): Promise<Result> {
  if (!outlet.channel.find) return send();
  const { shown } = debt.delivery;
  const attempt = { deliveryId, at: now, settlesAt: now + IN_FLIGHT_MS, shows };
  await note(outlet, debt, { shown, attempt });
  if (Date.now() - now > SHOWS_IN_HISTORY_MS) throw new Error('paused for too long to send safely');
  try {
    return await send();
  } catch (error) {
    const mayHaveArrived = !(error instanceof DeliveryError) || error.failure.kind === 'ambiguous';
    const unsettled = { ...attempt, settlesAt: Date.now() + SHOWS_IN_HISTORY_MS };
    await note(outlet, debt, { shown, attempt: mayHaveArrived ? unsettled : undefined });
    throw error;
  }
}

async function send(outlet: Outlet, debt: Debt, content: Content, decision: Decision): Promise<Shown> {
  const { channel } = outlet;
  const { shown } = debt.delivery;
  const issue = issueOf(debt);
  const now = Date.now();
  const message = { deliveryId: `${debt.receiver} ${debt.id}`, content, now };
  const looks = { ...(issue ? appearanceOf(issue) : { status: '', detail: '' }), at: now };
  const notified = issue?.severity ?? 'info';
  if (!shown) {
    const shows = { ...looks, notified };
    return { ...shows, ref: await attempted(outlet, debt, message, shows, () => channel.post(message)) };
  }
  if (decision.do === 'followUp') {
    const followUp = { ...message, deliveryId: `${message.deliveryId} ${decision.note}` };
    const next = { ...shown, notified };
    await attempted(outlet, debt, followUp, next, () => channel.followUp(shown.ref, followUp, decision.note));
    return next;
  }
  await channel.update(shown.ref, message);
  return { ...shown, ...looks };
}

function decisionFor(debt: Debt): Decision {
  const { content, delivery } = debt;
  if (content?.kind === 'issue') return decide(content.issue, delivery.shown, Date.now());
  return content && !delivery.shown ? { do: 'post' } : { do: 'skip', because: content ? 'sent' : 'expired' };
}

/** Takes one debt as far as it can go now. Returns whether anything was sent. */
export async function pay(outlet: Outlet, debt: Debt): Promise<boolean> {
  const { attempt } = debt.delivery;
  if (attempt && !(await reconcile(outlet, debt, attempt))) return false;
  let sent = false;
  let delivery = debt.delivery;
  for (;;) {
    const decision = decisionFor({ ...debt, delivery });
    if (!debt.content || decision.do === 'skip' || decision.do === 'wait') {
      await note(outlet, debt, delivery, decision.do === 'wait' ? decision.until : Infinity);
      return sent;
    }
    if (delivery !== debt.delivery) await note(outlet, debt, delivery);
    if (await isThrottled(outlet, debt, decision.do)) return sent;
    try {
      delivery = { shown: await send(outlet, debt, debt.content, decision) };
      const refused = delivery.shown?.ref.refused;
      const fields = { receiver: debt.receiver, id: debt.id, action: decision.do, refused };
      outlet.runtime.log[refused ? 'warn' : 'info'](fields, 'delivered');
      sent = true;
    } catch (error) {
      if (!(error instanceof DeliveryError) || error.failure.kind !== 'lost' || !delivery.shown) throw error;
      // Someone deleted the message. What is still open is posted anew; what has ended needs no new message.
      await note(outlet, debt, (delivery = {}), issueOf(debt)?.state === 'open' ? 0 : Infinity);
      return sent;
    }
  }
}
