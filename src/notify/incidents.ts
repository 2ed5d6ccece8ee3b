import { MINUTE } from '../lib/time.ts';
import type { Delivery, LastSent } from '../model/delivery.ts';
import type { Issue } from '../model/issue.ts';
import { endOfWait } from './clock.ts';
import { decide, lastSentAfter, type DecideOptions, type Decision } from './decide.ts';
import type { Pending } from './pending.ts';

// For a channel with incidents. A post or a follow-up is a trigger, and an update is an acknowledge or a resolve. A
// trigger opens a new incident if a person has closed the last, so it is sent only for news. Nothing but a resolve
// closes an incident, so one follows every trigger that may have arrived.

/** A request's 10s timeout, and time for the receiver to work through its queue. */
const TRIGGER_SETTLES_MS = 15_000;
const RESOLVE_AGAIN_MS = 2 * MINUTE;

/** When the latest trigger was sent that got no answer, and so may arrive at any time. */
function unconfirmedAt({ trigger, lastSent }: Delivery): number | undefined {
  return trigger?.at === lastSent?.notifiedAt ? trigger?.unconfirmedAt : trigger?.at;
}

/** What is stored before a trigger is sent, when the incident's status is unknown. `nextSent` follows its answer. */
export function withTrigger(delivery: Delivery, nextSent: LastSent): Delivery {
  const lastSent = delivery.lastSent && { ...delivery.lastSent, status: '' };
  return { ...delivery, lastSent, trigger: { at: nextSent.notifiedAt, unconfirmedAt: unconfirmedAt(delivery) } };
}

/** All that an update can change in an incident. */
function incidentStatusOf({ state, ack }: Issue): string {
  return JSON.stringify([state, state === 'open' ? ack?.at : undefined]);
}

function dueAt(until: number, because: string, decision: Decision, now: number): Decision {
  return until > now ? { do: 'wait', until, because } : decision;
}

/** No mute, cause or quiet hours hold back a resolve, which wakes no one. */
function decideEnded(issue: Issue, delivery: Delivery, now: number): Decision {
  const { lastSent, trigger } = delivery;
  if (!lastSent && !trigger) return { do: 'skip', because: 'it ended before it was sent' };
  const unconfirmed = unconfirmedAt(delivery) ?? -Infinity;
  if (lastSent?.status !== incidentStatusOf(issue)) {
    const resolve: Decision = { do: lastSent ? 'update' : 'post' };
    return dueAt(endOfWait(unconfirmed, TRIGGER_SETTLES_MS, now), 'an earlier trigger is unconfirmed', resolve, now);
  }
  // A resolve that overtakes its trigger is dropped, and the incident would stay open.
  const mayBeOvertaken =
    lastSent.at < unconfirmed + RESOLVE_AGAIN_MS || lastSent.at < (trigger?.at ?? -Infinity) + TRIGGER_SETTLES_MS;
  if (!mayBeOvertaken) return { do: 'skip', because: 'up to date' };
  return dueAt(endOfWait(lastSent.at, RESOLVE_AGAIN_MS, now), 'the resolve is repeated then', { do: 'update' }, now);
}

function decideOpen(issue: Issue, lastSent: LastSent | undefined, options: DecideOptions, now: number): Decision {
  // The receiver has its own reminders, and a change of words is not worth a trigger.
  const notifyOptions = { ...options.notifyOptions, remindEvery: undefined };
  const upToDate = lastSent && lastSentAfter(issue, lastSent, { do: 'update' }, notifyOptions, now);
  const trigger = decide(issue, upToDate, { ...options, notifyOptions }, now);
  const isAckUntold = lastSent && issue.ack && lastSent.status !== incidentStatusOf(issue);
  return isAckUntold && trigger.do !== 'followUp' ? { do: 'update' } : trigger;
}

/** Replaces the parts of an issue's pending notification that differ for incidents. */
export function incidentSteps(issue: Issue, options: DecideOptions): Pick<Pending, 'decide' | 'record'> {
  const isEnded = issue.state === 'resolved';
  return {
    decide(this: Pending, lastSent, now) {
      return isEnded
        ? decideEnded(issue, { ...this.delivery, lastSent }, now)
        : decideOpen(issue, lastSent, options, now);
    },
    record(lastSent, decision, now) {
      // A trigger acknowledges nothing, so an acknowledgement is still to be sent after it.
      const told = decision.do === 'update' ? issue : { ...issue, ack: undefined };
      return {
        ...lastSentAfter(issue, lastSent, decision, options.notifyOptions, now),
        status: incidentStatusOf(told),
      };
    },
  };
}
