/** Why sends to a receiver are paused, and until when. */
export type ReceiverFailure = { since: number; failures: number; retryAt: number; error: string; permanent?: true };

/** What a running service knows about itself. A scan has none. */
export type SelfStatus = {
  /** Since when this worker has been reading the store without a break. */
  since: number;
  receiverFailures: Map<string, ReceiverFailure>;
  /** When Redis was found empty under a running service, or found to have lost some of its keys. */
  lostAt?: number;
  isLossPartial?: boolean;
};
