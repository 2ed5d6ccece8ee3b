import { issueKey, type Subject } from '../../model/issue.ts';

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
