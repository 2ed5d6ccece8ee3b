import { explained } from '../argocd/error-text.ts';
import { someOf } from '../lib/text.ts';
import { HOUR, MINUTE } from '../lib/time.ts';
import type { ApplicationSetFact } from '../model/facts.ts';
import { issueKey, wasRouted, type Subject } from '../model/issue.ts';
import { CLEAR, found, UNKNOWN } from '../model/result.ts';
import { objectRule } from './object-rule.ts';
import { outageKey } from './outage/keys.ts';
import { configuredFor } from './overrides.ts';
import { about, subjectOf, type Context } from './rule.ts';

/** After these, the controller creates, updates and deletes nothing. After any other error, it goes on with the rest. */
const STOPS_GENERATING = ['ApplicationGenerationFromParamsError', 'RenderTemplateParamsError'];

export const applicationSetRule = objectRule({
  name: 'application-set',
  kinds: ['ApplicationSet'],
  reasons: {
    ApplicationSetFailed: {
      category: 'sync',
      for: 10 * MINUTE,
      severity: 'critical',
      when: 'A generator or the template of an ApplicationSet fails, or it cannot write an Application. Its Applications stay green',
      action: 'Fix the cause; the controller tries again every 3 minutes',
    },
  },
  keyOf: (subject) => issueKey('sync', subject),
  check(set) {
    const { failure, outage } = set;
    if (!failure) return set.ready ? CLEAR : UNKNOWN;
    const isStopped = STOPS_GENERATING.includes(failure.type);
    return found({
      ...about(set),
      reason: 'ApplicationSetFailed',
      // The condition's time moves whenever its wording does, so the fault may be older.
      onset: failure.since === undefined ? undefined : { at: failure.since, exact: false },
      signatures: failure.signatures,
      causeKeys: outage && [outageKey(set.cluster, outage)],
      description: {
        what: `ApplicationSet ${set.name} has ${isStopped ? 'generated nothing' : 'been failing to apply some Applications'}`,
        ...explained(failure.message),
        action: `Fix the cause in the error.${isStopped ? ' Until then its Applications stay as they are, and none is added or removed.' : ''}`,
      },
    });
  },
});

const STEP_TIMER = HOUR;

function stuckAt(set: ApplicationSetFact, context: Context): number {
  const timer = configuredFor('ProgressiveSyncStuck', set, context).for ?? STEP_TIMER;
  return (set.progressiveSync?.changedAt ?? -Infinity) + timer;
}

export function progressiveSyncKey(subject: Subject): string {
  return `${issueKey('sync', subject)}/progressive`;
}

/** The Applications of a progressive sync that are in its current step, or wait for their turn. */
export function unfinishedIn({ progressiveSync }: ApplicationSetFact): string[] {
  return progressiveSync ? progressiveSync.current.concat(progressiveSync.waiting) : [];
}

export const progressiveSyncRule = objectRule({
  name: 'progressive-sync',
  kinds: ['ApplicationSet'],
  reasons: {
    ProgressiveSyncStuck: {
      category: 'sync',
      for: STEP_TIMER,
      // A progressive sync that keeps moving can take many hours to reach its last step.
      holdsFor: 24 * HOUR,
      severity: 'warning',
      when: 'No Application in the current step of a progressive sync has moved on. It covers the drift of those that wait',
      action: 'Find why the step does not become Healthy',
    },
  },
  keyOf: progressiveSyncKey,
  appliesTo: (set) => set.progressiveSync !== undefined,
  changesAt: stuckAt,
  check(set, context) {
    const { step, current = [], waiting = [], changedAt } = set.progressiveSync ?? {};
    const issue = context.issueAt(progressiveSyncKey(subjectOf(set)));
    // It has moved on before anyone was told, so the step that it is at now gets its full time.
    if (issue?.state === 'open' && !wasRouted(issue) && context.now < stuckAt(set, context)) return CLEAR;
    const later = waiting.filter((name) => !current.includes(name));
    const subjects = current.slice(0, 20).map((name) => ({ ...subjectOf(set), kind: 'Application', name }));
    return found({
      ...about(set),
      reason: 'ProgressiveSyncStuck',
      onset: changedAt === undefined ? undefined : { at: changedAt, exact: true },
      timerFrom: changedAt,
      causeKeys: ['comparison', 'sync', 'health'].flatMap((category) =>
        subjects.map((subject) => issueKey(category, subject)),
      ),
      description: {
        what: `The progressive sync of ApplicationSet ${set.name} has been at step ${step}`,
        since: changedAt,
        why: `, waiting for ${someOf(current, 3)}`,
        action: 'Find out why that step does not become Synced and Healthy. The later steps start only then.',
        details: later.length > 0 ? [`Held back: ${someOf(later, 8)}`] : [],
      },
    });
  },
});
