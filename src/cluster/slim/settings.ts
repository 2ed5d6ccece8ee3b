import type { ArgoConfigFact, ObjectFact, ProjectFact } from '../../model/facts.ts';
import { annotationsOf, duration, fields, text, type Fields } from './read.ts';

export function slimProject(metadata: ObjectFact, object: Fields): ProjectFact {
  return { ...metadata, kind: 'AppProject', driftFor: duration(annotationsOf(object)['driftbell.io/drift-for']) };
}

export function slimArgoConfig(metadata: ObjectFact, object: Fields): ArgoConfigFact | undefined {
  if (metadata.name !== 'argocd-cm') return undefined;
  const data = fields(object.data);
  return {
    ...metadata,
    kind: 'ConfigMap',
    cadence: {
      period: duration(data['timeout.reconciliation']),
      jitter: duration(data['timeout.reconciliation.jitter']),
      hardPeriod: duration(data['timeout.hard.reconciliation']),
    },
    trackingMethod: text(data['application.resourceTrackingMethod']),
    instanceLabelKey: text(data['application.instanceLabelKey']),
    installationId: text(data.installationID),
  };
}
