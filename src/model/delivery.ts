import type { DeploymentSummary, DeploymentTold } from './deployment-route.ts';
import type { Severity } from './issue.ts';
import type { Priority } from './summary.ts';

/** What was last sent to one receiver about one occurrence of an issue. */
export type LastSent = {
  /** The channel's reference to the message. Absent when the issue has no message of its own. */
  ref?: Record<string, string>;
  /** The storm summaries that include it. */
  summaries?: string[];
  /** A change in this part is sent at once. */
  status: string;
  /** A change in this part may be sent later. It is empty when no message shows it. */
  detail: string;
  at: number;
  /** The highest severity that the receiver was notified of, and when it was last notified. */
  notified: Severity;
  notifiedAt: number;
  escalated?: true;
  mentioned?: string[];
  /** The message was taken over from the previous occurrence, and the receiver has yet to be told that it is back. */
  isReturnUntold?: true;
  /** It was last told in a summary that cannot be edited, which shows it as it is when that is sent. */
  isInSummary?: true;
  /** When a worker found that its own, older send may have arrived after this one. See notify/late-sends.ts. */
  doubtedAt?: number;
  deployment?: DeploymentTold;
};

/** A send that may have arrived. It is saved first, so that after a crash we search for it before reposting. */
export type Attempt = {
  deliveryId: string;
  at: number;
  settlesAt: number;
  nextSent: LastSent;
  under?: LastSent['ref'];
};

export type DeliveryEvent = { at: number; did: string; error?: string };

/** The state of one occurrence, summary, digest or deployment at one receiver. */
export type Delivery = {
  lastSent?: LastSent;
  attempt?: Attempt;
  /** It is to get its own message instead of joining a summary, and that message has not been sent yet. */
  alone?: true;
  /** The later occurrence that has taken over its message. Nothing more is sent for this one. */
  continuedBy?: string;
  /** For an incident: when the latest trigger was begun, and the latest before it that was never confirmed. */
  trigger?: { at: number; unconfirmedAt?: number };
  /** A summary of deployments is kept here until it has been sent. */
  deployments?: DeploymentSummary;
  history?: DeliveryEvent[];
};

/** A message that has failed at one receiver, and is still to be sent. */
export type Retry = {
  /** What it was to say. */
  news: string;
  /** As the channel classed it. `refused` and `thrown` are faults of this message, and not of the receiver. */
  kind: 'throttled' | 'ambiguous' | 'transient' | 'permanent' | 'refused' | 'thrown';
  error: string;
  since: number;
  failures: number;
  /** The latest failure, and how long the message waits after it. */
  at: number;
  waitMs: number;
  /** It is one of the single messages that the storm limit of this priority allows. */
  alone?: Priority;
  /** A summary that is to name none of its issues. */
  withoutNames?: boolean;
};

/** One call per `every` milliseconds, or `burst` at once after a pause. Limits with the same name are shared. */
export type RateLimit = { name: string; every: number; burst: number };

/** What a channel can do, which decides what its receivers are sent. */
export type Capabilities = {
  /** An edit notifies no one, so every change is sent. Without edits, the only update sent is the end of an issue. */
  canEdit: boolean;
  /**
   * People read it, so a storm becomes one summary, which names this many of its issues. With `nearRateLimit`, so does
   * whatever the rate limit of posts has no room for.
   */
  summarises: false | { membersNamed: number; nearRateLimit?: true };
  takesDigests: boolean;
  /**
   * How it is told of a deployment, if it can be.
   * - `message`: people read it. With `canEdit` one message follows it from its start, and without, it is told the end.
   * - `events`: a post for each of started, succeeded and failed, once each.
   * - `status`: a post once it is known, even if it only waits, and an update whenever its state or cause changes.
   *   Such a channel takes nothing but deployments.
   */
  takesDeployments?: 'message' | 'events' | 'status';
  /** A problem that comes back continues its earlier message. Otherwise each occurrence is sent as new. */
  hasThreads?: true;
  /** A post opens an incident that pages until it is acknowledged or resolved. See notify/incidents.ts. */
  hasIncidents?: true;
};

export function takesIssues({ takesDeployments }: Capabilities): boolean {
  return takesDeployments !== 'status';
}

const HISTORY_LENGTH = 8;

/** A repeated error keeps only its latest entry, so that it does not push the others out of the history. */
export function withEvent(delivery: Delivery, event: DeliveryEvent): Delivery {
  const earlier = (delivery.history ?? []).filter(({ error }) => error === undefined || error !== event.error);
  return { ...delivery, history: [...earlier, event].slice(-HISTORY_LENGTH) };
}
