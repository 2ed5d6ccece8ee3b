import { destinationName } from '../model/destination.ts';
import type { ApplicationFact } from '../model/facts.ts';
import type { Finding } from '../model/verdict.ts';
import { subjectOf } from './judge.ts';

/** The part of a finding that says which Application it is about. */
export function about(app: ApplicationFact): Pick<Finding, 'subject' | 'traits'> {
  return {
    subject: subjectOf(app),
    traits: {
      project: app.project,
      destination: destinationName(app.destination),
      destinationNamespace: app.destination.namespace,
      labels: app.labels,
    },
  };
}
