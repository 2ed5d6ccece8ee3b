import { destinationName } from '../model/destination.ts';
import type { ApplicationFact } from '../model/facts.ts';
import { issueKey } from '../model/issue.ts';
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

/** An Application that cannot be compared or synced drifts as a result, so those issues speak for it. */
export function troubleKeys(app: ApplicationFact): string[] {
  return [issueKey('comparison', subjectOf(app)), issueKey('sync', subjectOf(app))];
}
