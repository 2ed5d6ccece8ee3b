/** Why a receiver counts as failing: its latest send failed, or an earlier message still does. */
export type ReceiverFailure = {
  since: number;
  /** The failures since the latest success: those that the receiver may be at fault for, and those of one message. */
  failures: number;
  messageFailures?: number;
  failedAt?: number;
  retryAt: number;
  error: string;
  permanent?: true;
  /** The recipients that the latest mail did not reach. */
  refused?: string;
};

/** What a running service knows about itself. A scan has none. */
export type SelfStatus = {
  /** Since when this worker has been reading the store without a break. */
  since: number;
  receiverFailures: Map<string, ReceiverFailure>;
  /** When Redis was found empty under a running service, or found to have lost some of its keys. */
  lostAt?: number;
  isLossPartial?: boolean;
};
