import { explained } from '../argocd/error-text.ts';
import { HOUR, MINUTE } from '../lib/time.ts';
import { issueKey, type Subject } from '../model/issue.ts';
import { found } from '../model/result.ts';
import { objectRule } from './object-rule.ts';
import { configuredFor } from './overrides.ts';
import { about, subjectOf } from './rule.ts';

const STUCK_AFTER = HOUR;

function keyOf(subject: Subject): string {
  return `${issueKey('sync', subject)}/hydration`;
}

export const hydrationRule = objectRule({
  name: 'hydration',
  kinds: ['Application'],
  reasons: {
    HydrationFailed: {
      category: 'sync',
      for: 10 * MINUTE,
      severity: 'critical',
      when: 'The source hydrator fails, so Synced is about the last commit that it could hydrate',
      action: 'Fix the cause, then commit or refresh',
    },
    HydrationStuck: {
      category: 'sync',
      for: STUCK_AFTER,
      severity: 'warning',
      when: 'The source hydrator is still working on one commit',
      action: 'Read the logs of the commit server and the controller',
    },
  },
  keyOf,
  appliesTo: (app) => app.hydration !== undefined,
  check(app, context) {
    const { issueAt, now } = context;
    const { type, message, since, signatures, source, blockedBy } = app.hydration ?? {};
    const subject = subjectOf(app);
    const [name, namespace = app.namespace] = blockedBy?.split('/').reverse() ?? [];
    const causeKeys = [issueKey('comparison', subject), ...(name ? [keyOf({ ...subject, namespace, name })] : [])];
    const common = { ...about(app), source, causeKeys };
    const onset = since === undefined ? undefined : { at: since, exact: type !== 'Failed' };
    if (type === 'Failed') {
      const action =
        'Fix the cause in the error. Until then no commit reaches the cluster, although Argo CD may show Synced.';
      const description = { what: `${app.name} has been failing to hydrate`, ...explained(message), action };
      return found({ ...common, reason: 'HydrationFailed', onset, signatures, description });
    }
    // The hydrator tries again every few minutes. A new attempt is no recovery, and no new fault until it is stuck.
    const stuckAt = (since ?? now) + (configuredFor('HydrationStuck', app, context).for ?? STUCK_AFTER);
    const hasFailed = issueAt(keyOf(subject))?.reason === 'HydrationFailed';
    if (hasFailed && now < stuckAt) return { answer: 'unknown', reviewAt: stuckAt };
    const description = {
      what: `${app.name} has been hydrating`,
      since,
      action: "Read the logs of Argo CD's commit server and application controller.",
    };
    return found({ ...common, reason: 'HydrationStuck', onset, timerFrom: since, description });
  },
});
