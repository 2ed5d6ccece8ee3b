import type { Staleness } from '../../argocd/staleness.ts';
import { isRunning } from '../../kinds/application/signals.ts';
import type { ApplicationFact } from '../../model/facts.ts';
import { issueKey, type Subject } from '../../model/issue.ts';
import type { Answer } from '../../model/result.ts';
import { FEWEST_IN_ROLLUP } from '../../model/rollup.ts';
import type { Onset } from '../../model/transitions.ts';
import { subjectOf, type Context } from '../rule.ts';

/** The ages of a group of Applications: an install's, or those on one of its destinations. */
export type AgeCounts = {
  eligible: number;
  stale: ApplicationFact[];
  /** Past half the threshold, the stale ones included. */
  ageing: number;
};

/** An Application that Argo CD is not meant to be comparing now proves nothing by its age. */
function isEligible(app: ApplicationFact): boolean {
  return (
    app.reconciledAt !== undefined &&
    app.deletingSince === undefined &&
    !app.paused &&
    !isRunning(app) &&
    !app.conditions?.some(({ type }) => type === 'InvalidSpecError')
  );
}

/**
 * Age is measured up to when our watch was last known to be alive, so that a dead connection is never blamed on Argo
 * CD. Nor is a clock of ours that runs fast.
 */
function ageOf(app: ApplicationFact, { cluster, now }: Context): number {
  const { lastEventAt, clockAheadMs = 0 } = cluster.watchStatus;
  return Math.min(now, lastEventAt) - clockAheadMs - (app.reconciledAt ?? Infinity);
}

export function countAges(apps: ApplicationFact[], { threshold }: Staleness, context: Context): AgeCounts {
  const result: AgeCounts = { eligible: 0, stale: [], ageing: 0 };
  for (const app of apps) {
    const age = ageOf(app, context);
    // Only a newer comparison ends staleness, so one that was stale still counts when it stops being eligible.
    const counts =
      isEligible(app) ||
      (age > threshold &&
        !app.paused &&
        context.issueAt(issueKey('stale', subjectOf(app)))?.reason === 'ComparisonStale');
    if (!counts) continue;
    result.eligible++;
    if (age > threshold) result.stale.push(app);
    if (age > threshold / 2) result.ageing++;
  }
  return result;
}

/** The install as a whole needs three eligible Applications; a destination needs three stale ones. */
export function quorumOf({ eligible }: AgeCounts, level: 'install' | 'destination'): number {
  const majority = Math.floor(eligible / 2) + 1;
  if (level === 'destination') return Math.max(FEWEST_IN_ROLLUP, majority);
  return eligible >= FEWEST_IN_ROLLUP ? majority : Infinity;
}

/** The last comparison of the Application that completed the quorum, so that outliers on either side do not move it. */
export function rollupOnset({ stale }: AgeCounts, quorum: number): Onset | undefined {
  const at = stale.map((app) => app.reconciledAt ?? 0).sort((a, b) => a - b)[quorum - 1];
  return at === undefined ? undefined : { at, exact: true };
}

/**
 * Applications recover over one polling round. The rollup stays that long, so that the last ones get no separate
 * alerts.
 */
export function recovering({ stale }: AgeCounts, { round }: Staleness): Answer<never> {
  return { answer: 'clear', settle: stale.length > 0 ? round : 0 };
}

export function installSubject(cluster: string, namespace: string): Subject {
  return { cluster, kind: 'ArgoCD', namespace, name: namespace };
}

/** Shared by a stalled controller and by stale comparisons, because one often turns into the other. */
export function installKey(cluster: string, namespace: string): string {
  return issueKey('stale', { cluster, kind: 'ArgoCD', namespace, name: '' });
}

export function destinationSubject(cluster: string, namespace: string, destination: string): Subject {
  return { cluster, kind: 'Destination', namespace, name: destination };
}
