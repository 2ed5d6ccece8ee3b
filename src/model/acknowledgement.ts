import type { Severity } from './issue.ts';

/** `by` is a Slack user ID when `via` is `slack`, and otherwise free text. `name` is that Slack user's name. */
export type Actor = { by: string; via: 'slack' | 'cli' | 'api' | 'web'; name?: string };

/** An acknowledgement or snooze holds only while the issue gets no worse than `severity`. */
export type Acknowledgement = Actor & { at: number; severity: Severity };

export type TimelineEntry = Partial<Actor> & { at: number; what: string };

/** `from` and `to` are times of day, such as `22:00`. */
export type QuietHours = { from: string; to: string; timezone: string; weekends: boolean; holdCritical: boolean };

/** How to notify one receiver, as set by the route that leads to it. */
export type NotifyOptions = {
  mention?: string[];
  remindEvery?: number;
  quietHours?: QuietHours;
  escalated?: true;
  /** It was chosen for these teams, so it sees only their part of a rollup, and loses the issue when they do. */
  teams?: string[];
  /** It sees the whole issue, but was escalated to for these teams, so it is shown whether they have taken it. */
  escalatedFor?: string[];
  /** The issue is muted, but covers one of this receiver's that is not. It gets the first message, and no reminders. */
  despiteMute?: true;
};

/** Who has taken or snoozed an issue, as a whole or for one team. */
export type TeamState = {
  ack?: Acknowledgement;
  snooze?: Acknowledgement & { until: number };
  /** When it began to wait for an acknowledgement. Reminders and escalation count from here. */
  unacknowledgedSince?: number;
  /** Set when receivers that were already notified must be notified again. `note` says why. */
  renotify?: { at: number; note: string; countsAsStorm?: true };
  /**
   * `planned` is set for a maintenance window, and for a silence that was given a start. Unlike its `id`, a `window`
   * is the same wherever it stands in the list. A team has one only to be told at its end, and only if it is planned.
   */
  silence?: { id: string; until: number; planned?: 'window' | 'once'; window?: string };
  /** The maintenance windows at whose end it has been told. */
  toldAfter?: string[];
};

/** The part of an issue that says who has acknowledged or muted it, and how to notify its receivers. */
export type AcknowledgementState = TeamState & {
  /** By team, in place of the issue's own, for the teams that share it and for one that it has moved to. */
  teamStates?: Record<string, TeamState>;
  /** By receiver. A receiver with default options has no entry. */
  notifyOptions?: Record<string, NotifyOptions>;
  /** The latest entries, oldest first. */
  timeline?: TimelineEntry[];
  /** The first actions of people that no longer fit in `timeline`. */
  earlierActions?: TimelineEntry[];
};

/** What a person can do to an issue. A snooze for 0 ends a snooze. */
export type Action = { do: 'ack' } | { do: 'unack' } | { do: 'snooze'; for: number };

export function isMuted({ snooze, silence }: AcknowledgementState): boolean {
  return snooze !== undefined || silence !== undefined;
}

export function notifyOptionsFor({ notifyOptions }: AcknowledgementState, receiver: string): NotifyOptions {
  return (notifyOptions && Object.hasOwn(notifyOptions, receiver) && notifyOptions[receiver]) || {};
}

/** The teams whose acknowledgements and snoozes a receiver is shown, and for which its clicks count. */
export function teamsActedFor({ teams, escalatedFor }: NotifyOptions): string[] | undefined {
  return teams ?? escalatedFor;
}
