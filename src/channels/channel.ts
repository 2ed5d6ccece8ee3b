import { hash } from 'node:crypto';
import { shortLine } from '../lib/text.ts';
import type { RateLimit } from '../model/delivery.ts';
import type { Deployment } from '../model/deployment.ts';
import type { DeploymentEvent, DeploymentSummary } from '../model/deployment-route.ts';
import type { Digest } from '../model/digest.ts';
import type { Issue } from '../model/issue.ts';
import type { StormSummary } from '../model/summary.ts';
import type { Custom } from '../model/template.ts';

export type Content =
  | { kind: 'issue'; issue: Issue }
  | { kind: 'summary'; summary: StormSummary }
  | { kind: 'digest'; digest: Digest }
  /** It has only the Applications that are routed to the receiver. `event` is set for a channel that takes `events`. */
  | { kind: 'deployment'; deployment: Deployment; event?: DeploymentEvent }
  /** Only for a channel that takes deployments as a `message`. It is posted, and never updated. */
  | { kind: 'deployments'; summary: DeploymentSummary };

/** Where an earlier message is, in the channel's own terms. It is stored as JSON. */
export type MessageRef = Record<string, string>;

export type Message = {
  /** The same on every attempt at one delivery, so that a channel can recognise its own earlier try. */
  deliveryId: string;
  /** Set once a late send has put the last message in doubt. A repeat then needs a new ID, or it would be dropped. */
  doubtedAt?: number;
  content: Content;
  /** What the configured links and the receiver's template give. Pass it to `issueView`. All but issues have only links. */
  custom?: Custom;
  /** Whom to mention, where the channel can. */
  mention?: string[];
  /** Set on a reminder, which a channel may show less prominently. */
  isRoutine?: boolean;
  /** On a post whose news this earlier message has told. It is to go in that one's thread, and notify only `mention`. */
  under?: MessageRef;
  now: number;
};

export type Call = 'post' | 'update' | 'followUp' | 'find';

/**
 * Sends to one receiver. Each call is one attempt, and throws only `DeliveryError`. A returned ref replaces the old.
 * Calls about different issues overlap when one is slow.
 */
export type Channel = {
  /** The first message about something. */
  post(message: Message): Promise<MessageRef>;
  /**
   * Updates an earlier message without notifying. A channel that cannot edit uses it to say that the issue is resolved.
   */
  update(ref: MessageRef, message: Message): Promise<MessageRef | void>;
  /** Notifies again about an earlier message. `note` says why, in plain text. */
  followUp(ref: MessageRef, message: Message, note: string): Promise<MessageRef | void>;
  /** Looks for a post or follow-up that may have arrived although its attempt, at `attemptedAt`, failed. */
  find?(deliveryId: string, attemptedAt: number, under?: MessageRef): Promise<MessageRef | undefined>;
  /** The latest follow-up to a deployment's message, as a ref that `update` takes, if it is known. */
  replyTo?(ref: MessageRef): MessageRef | undefined;
  /** The rate-limited methods that each call uses. */
  methods?: Record<Call, string[]>;
  rateLimits?: Partial<Record<Call, RateLimit>>;
  /** An open issue is sent again this often, through `update`, to a receiver that would otherwise expire it. */
  refreshEvery?: number;
  close?(): void;
};

export type SendFailure =
  /** Nothing was sent, and no process may call `method` again for `retryAfterMs`. */
  | { kind: 'throttled'; method: string; retryAfterMs: number }
  /** It may have arrived. */
  | { kind: 'ambiguous' }
  /** It did not arrive, and may next time. */
  | { kind: 'transient' }
  /** It will not arrive until a person acts. With `isAboutMessage`, other messages may well arrive. */
  | { kind: 'permanent'; isAboutMessage?: boolean }
  /** The message to update is gone. */
  | { kind: 'lost' };

export class DeliveryError extends Error {
  readonly failure: SendFailure;

  constructor(message: string, failure: SendFailure) {
    super(message);
    this.failure = failure;
  }
}

/** For a service with one rate limit for all calls. After a 429 from `method`, no worker calls it until its time is up. */
export function sharedLimit(method: string, rateLimit?: RateLimit): Pick<Channel, 'methods' | 'rateLimits'> {
  return {
    methods: { post: [method], update: [method], followUp: [method], find: [] },
    rateLimits: rateLimit && { post: rateLimit, update: rateLimit, followUp: rateLimit },
  };
}

/** A delivery ID may be any text; this form of it fits in a header or a block ID. */
export function fingerprint(deliveryId: string): string {
  return hash('sha256', deliveryId).slice(0, 32);
}

/** Keeps a channel's promise to throw only `DeliveryError`, also when a message cannot be built. */
export async function attempt<T>(work: () => T | Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    if (error instanceof DeliveryError) throw error;
    const failure = { kind: 'permanent', isAboutMessage: true } as const;
    throw new DeliveryError(`Could not write the message: ${shortLine(String(error), 300)}`, failure);
  }
}
