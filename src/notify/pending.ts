import type { Content } from '../channels/channel.ts';
import type { Delivery, LastSent } from '../model/delivery.ts';
import type { Issue } from '../model/issue.ts';
import type { DeliveryUpdate } from '../store/deliveries.ts';
import type { Decision } from './decide.ts';

/** A pending notification: an issue, a summary or a digest that may be due to one receiver. load.ts makes each kind. */
export type Pending = {
  id: string;
  delivery: Delivery;
  /** On the monotonic clock. */
  loadedAt: number;
  /** Absent once it has expired. */
  content?: Content;
  /** An issue as the store has it. `content` may be only a team's part of it. */
  stored?: Issue;
  /** Its message is still of use, so one that was deleted is posted again. */
  isOpen: boolean;
  /** For a summary: the store refuses an update once its members have changed. */
  membersVersion?: string;
  /** The part of what it says in which a change is news. */
  status?: string;
  /** Throws what went wrong when it was read. */
  fail?(): never;
  decide(lastSent: LastSent | undefined, now: number): Decision;
  /** What the receiver has been sent once the decision is carried out. */
  record(lastSent: LastSent | undefined, decision: Decision, now: number): LastSent;
  mentions?(): string[] | undefined;
};

export type Stored = Pick<Pending, 'id' | 'delivery' | 'loadedAt'>;

export type Step = { pending: Pending; decision: Decision };

export function stepOf(pending: Pending, now: number): Step {
  return { pending, decision: pending.decide(pending.delivery.lastSent, now) };
}

export function issueOf({ content }: Pending): Issue | undefined {
  return content?.kind === 'issue' ? content.issue : undefined;
}

export function updateOf(pending: Pending, after: Delivery, dueAt?: number): DeliveryUpdate {
  const { id, delivery: before, membersVersion } = pending;
  return { id, before, after, dueAt, issue: pending.stored, membersVersion };
}

/** Makes it due again when `decision` says. An issue's delivery is kept for as long as the issue, for `explain`. */
export function rescheduled(pending: Pending, delivery: Delivery, decision: Decision): DeliveryUpdate {
  const { content } = pending;
  const dueAt = decision.do === 'wait' ? decision.until : decision.do === 'skip' ? Infinity : 0;
  const isForgotten = dueAt === Infinity && (!content || content.kind === 'digest');
  return updateOf(pending, isForgotten ? {} : { ...delivery, alone: undefined }, dueAt);
}

/** It needs no call to the receiver now. */
export function isIdle({ pending, decision }: Step): boolean {
  return !pending.delivery.attempt && (decision.do === 'skip' || decision.do === 'wait');
}

/** Stands in for a notification that threw while it was read or decided, so that it fails alone when its turn comes. */
export function broken({ id, delivery, loadedAt }: Stored, error: unknown): Pending {
  const fail = (): never => {
    throw error;
  };
  return { id, delivery, loadedAt, isOpen: false, fail, decide: () => ({ do: 'post' }), record: fail };
}
