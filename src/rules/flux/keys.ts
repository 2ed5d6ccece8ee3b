import type { FluxObjectFact } from '../../model/flux-facts.ts';
import { issueKey } from '../../model/issue.ts';

/** The key of the issue about Ready, on the object with this `Kind/namespace/name`. */
export function readinessKey(cluster: string, object: string): string {
  return `${cluster}/sync/${object}`;
}

/** It ends in `/flux`, as Argo CD may be unable to reach the same host. */
export function hostKey(cluster: string, host: string): string {
  return `${issueKey('comparison', { cluster, kind: 'Source', namespace: '', name: host })}/flux`;
}

export function progressKey(cluster: string, kind: FluxObjectFact['kind']): string {
  return issueKey('sync', { cluster, kind: 'Progressing', namespace: '', name: kind });
}
