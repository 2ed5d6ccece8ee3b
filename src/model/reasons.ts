export const REASONS = [
  'OutOfSyncManual',
  'OutOfSync',
  'GitOpsControllerStalled',
  'GitOpsComparisonsStale',
  'DestinationStale',
  'ComparisonStale',
  'UnmanagedWorkload',
  'HelmOnlyWorkload',
] as const;

export type Reason = (typeof REASONS)[number];
