import type { DeploymentEvent } from './deployment-route.ts';
import type { Reason } from './issue.ts';

/** What Driftbell tells in place of one trigger of Argo CD Notifications. */
export type Told = { reasons: Reason[]; deployments: DeploymentEvent[] };

/** Argo CD's stock triggers, and `on-out-of-sync`, which many have written for themselves. */
const TRIGGERS = {
  'on-created': { reasons: [], deployments: [] },
  'on-deleted': { reasons: [], deployments: [] },
  'on-sync-running': { reasons: [], deployments: ['started'] },
  'on-sync-succeeded': { reasons: [], deployments: ['succeeded'] },
  'on-deployed': { reasons: [], deployments: ['succeeded'] },
  'on-sync-failed': { reasons: ['OperationFailed', 'AdmissionDenied'], deployments: [] },
  'on-health-degraded': { reasons: ['HealthDegraded'], deployments: [] },
  // A policy that refuses the server-side diff leaves the status Unknown too.
  'on-sync-status-unknown': {
    reasons: [
      'ComparisonError',
      'InvalidSpecError',
      'UnknownError',
      'IgnoredFieldBreaksDiff',
      'SourceUnreachable',
      'DestinationUnreachable',
      'AdmissionDenied',
    ],
    deployments: [],
  },
  'on-out-of-sync': {
    reasons: ['OutOfSync', 'OutOfSyncManual', 'SelfHealOff', 'PrunePending', 'SyncWindowClosed', 'StuckDriftLoop'],
    deployments: [],
  },
} satisfies Record<string, Told>;

export type Trigger = keyof typeof TRIGGERS;

export const TRIGGER_NAMES = Object.keys(TRIGGERS) as Trigger[];

/** The stock triggers that are about a problem. */
export const PROBLEM_TRIGGERS: Trigger[] = ['on-sync-failed', 'on-health-degraded', 'on-sync-status-unknown'];

export function isTrigger(name: string): name is Trigger {
  return Object.hasOwn(TRIGGERS, name);
}

/** All that these triggers tell, each thing once. */
export function toldBy(triggers: Trigger[]): Told {
  const each = triggers.map((trigger): Told => TRIGGERS[trigger]);
  return {
    reasons: [...new Set(each.flatMap(({ reasons }) => reasons))],
    deployments: [...new Set(each.flatMap(({ deployments }) => deployments))],
  };
}

/** Stands for the default triggers, in an annotation that names none. */
export const NO_TRIGGER = '';

/** `ownTriggers` says which of ours each of the user's own or edited triggers stands for. */
export type ExactTriggers = { defaultTriggers: string[]; ownTriggers: Record<string, Trigger[]> };
