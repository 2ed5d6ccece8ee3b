export const REASONS = [
  'StuckDriftLoop',
  'OutOfSyncManual',
  'SyncWindowClosed',
  'PrunePending',
  'SelfHealOff',
  'OutOfSync',

  'GitOpsControllerStalled',
  'GitOpsComparisonsStale',
  'DestinationStale',
  'ComparisonStale',
  'ControllerDegraded',
  'NeverReconciled',
  'ReconcilePaused',

  'SourceUnreachable',
  'DestinationUnreachable',
  'IgnoredFieldBreaksDiff',
  'ComparisonError',
  'InvalidSpecError',
  'DeletionError',
  'UnknownError',

  'AdmissionDenied',
  'OperationFailed',
  'OperationStuck',
  'DeletionStuck',
  'FluxNotReady',

  'HealthDegraded',
  'HealthMissing',
  'ProgressingTooLong',

  'UnmanagedWorkload',
  'HelmOnlyWorkload',
  'DanglingClaim',

  'SharedOwnership',
  'OwnershipDisagrees',

  'BroadIgnoreRule',

  'AdmissionWarning',

  'WatchBlind',
  'DeliveryFailing',
  'StateLost',
] as const;

export type KnownReason = (typeof REASONS)[number];

/** An error condition that a later Argo CD adds keeps its type as the reason, under the settings of UnknownError. */
export type Reason = KnownReason | `${string}Error`;
