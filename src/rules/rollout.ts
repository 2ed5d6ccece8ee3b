import { explained } from '../argocd/error-text.ts';
import { isOptedOut } from '../argocd/install.ts';
import { MINUTE } from '../lib/time.ts';
import { issueKey, type Subject } from '../model/issue.ts';
import { subjectName } from '../model/resource.ts';
import { EXCLUDED, found, UNKNOWN } from '../model/result.ts';
import { ABORTED_ACTION, listersOf } from './application/unhealthy.ts';
import { objectRule } from './object-rule.ts';
import { isEnabledFor } from './overrides.ts';
import { about, subjectOf } from './rule.ts';

export function rolloutKey(subject: Subject): string {
  return `${issueKey('health', subject)}/rollout`;
}

export const rolloutRule = objectRule({
  name: 'rollout',
  // It covers a Kustomization whose health check fails on it.
  order: 'rollup',
  keyOf: rolloutKey,
  kinds: ['Rollout'],
  reasons: {
    RolloutAborted: {
      category: 'health',
      for: 10 * MINUTE,
      severity: 'critical',
      when: 'An Argo Rollout was aborted. If its Application is Degraded, HealthDegraded says this instead',
      action: 'Fix the new version, or retry the Rollout',
    },
  },
  appliesTo: ({ problem, isOutdated }) => isOutdated ?? problem?.type === 'RolloutAborted',
  check(rollout, { cluster, cache, settings }) {
    const { problem, namespace } = rollout;
    if (!problem) return UNKNOWN;
    const [app] = listersOf(rollout, cluster, cache);
    if (app?.health === 'Degraded' && isEnabledFor('HealthDegraded', app, { cache, settings })) return EXCLUDED;
    const hub = app && cache.get(app.cluster);
    if (hub && isOptedOut(app, hub)) return EXCLUDED;
    const { routingLabels, source } = about(app ?? rollout);
    return found({
      reason: 'RolloutAborted',
      subject: subjectOf(rollout),
      routingLabels: { ...routingLabels, destinationNamespace: namespace },
      application: app && subjectOf(app),
      source,
      onset: problem.since === undefined ? undefined : { at: problem.since, exact: true },
      description: {
        what: `${subjectName(rollout)} has been aborted`,
        ...explained(problem.message),
        action: ABORTED_ACTION,
      },
    });
  },
});
