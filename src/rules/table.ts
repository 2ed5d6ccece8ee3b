import type { Category, Severity } from '../model/issue.ts';
import type { Reason } from '../model/reasons.ts';
import type { Settings } from '../model/settings.ts';

const MINUTE = 60_000;
const HOUR = 60 * MINUTE;

export type RuleDefault = { category: Category; for: number; severity: Severity };

export const RULES: Record<Reason, RuleDefault> = {
  OutOfSyncManual: { category: 'drift', for: 24 * HOUR, severity: 'warning' },
  OutOfSync: { category: 'drift', for: 15 * MINUTE, severity: 'warning' },

  GitOpsControllerStalled: { category: 'stale', for: 2 * MINUTE, severity: 'critical' },
  GitOpsComparisonsStale: { category: 'stale', for: 0, severity: 'warning' },
  DestinationStale: { category: 'stale', for: 0, severity: 'critical' },
  ComparisonStale: { category: 'stale', for: 0, severity: 'warning' },

  UnmanagedWorkload: { category: 'coverage', for: HOUR, severity: 'warning' },
  HelmOnlyWorkload: { category: 'coverage', for: HOUR, severity: 'info' },
};

export function isEnabled(settings: Settings, reason: Reason): boolean {
  return settings.rules[reason]?.enabled !== false;
}
