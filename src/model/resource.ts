import { isWorkloadKind, type ResourceRef, type WorkloadKind } from './facts.ts';
import type { Subject } from './issue.ts';

export const WORKLOAD_GROUPS: Record<WorkloadKind, string> = {
  Deployment: 'apps',
  StatefulSet: 'apps',
  DaemonSet: 'apps',
  CronJob: 'batch',
  Rollout: 'argoproj.io',
};

function usualGroup(kind: string): string {
  return isWorkloadKind(kind) ? WORKLOAD_GROUPS[kind] : '';
}

/** Other groups have kinds of the same names, such as OpenKruise's StatefulSet. */
export function isWorkloadRef({ group, kind }: Pick<ResourceRef, 'group' | 'kind'>): boolean {
  return isWorkloadKind(kind) && (group === '' || group === WORKLOAD_GROUPS[kind]);
}

/** `Kind/namespace/name` for workloads and core kinds, and otherwise `Kind.group/namespace/name`. */
export function objectKey({ group, kind, namespace, name }: Omit<ResourceRef, 'group'> & { group?: string }): string {
  return `${kind}${!group || group === usualGroup(kind) ? '' : `.${group}`}/${namespace}/${name}`;
}

export function objectAt(key: string): ResourceRef {
  const [type = '', namespace = '', name = ''] = key.split('/', 3);
  const [kind = '', ...group] = type.split('.');
  return { group: group.join('.') || usualGroup(kind), kind, namespace, name };
}

export function subjectName({ kind, namespace, name }: Omit<Subject, 'cluster'>): string {
  return `${kind} ${namespace ? `${namespace}/` : ''}${name}`;
}
