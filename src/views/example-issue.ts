import { HOUR } from '../lib/time.ts';
import type { Issue } from '../model/issue.ts';

/** An invented issue, on which links and templates are checked and previewed. */
export function exampleIssue(now: number): Issue {
  const [key, firstSeen] = ['default/health/Application/argocd/shop', now - HOUR];
  return {
    id: `${key}@${firstSeen}`,
    key,
    version: 1,
    scope: '',
    reason: 'HealthDegraded',
    category: 'health',
    ruleSeverity: 'critical',
    severity: 'critical',
    state: 'open',
    subject: { cluster: 'default', kind: 'Application', namespace: 'argocd', name: 'shop' },
    routingLabels: {
      team: 'payments',
      project: 'payments',
      destination: 'prod-eu',
      destinationNamespace: 'shop',
      labels: { env: 'prod', team: 'payments' },
    },
    source: { repoURL: 'https://git.example.com/apps.git', revision: '1a2b3c4d5e6f708192a3b4c5d6e7f8091a2b3c4d' },
    description: {
      what: 'shop has been Degraded',
      why: ': 2 pods of web are in CrashLoopBackOff',
      action: 'Read the logs of the failing pods.',
      details: ['Deployment shop/web is Degraded'],
    },
    firstSeen,
    firstSeenExact: true,
    dueAt: firstSeen,
    affected: 1,
    causeKeys: [],
    receivers: [],
  };
}

export function acknowledgedExample(now: number): Issue {
  return { ...exampleIssue(now), ack: { by: 'on-call', via: 'cli', at: now, severity: 'critical' } };
}

export function resolvedExample(now: number): Issue {
  return { ...acknowledgedExample(now), state: 'resolved', resolution: 'recovered', resolvedAt: now };
}
