import { fitsGoGlob } from '../lib/go-glob.ts';
import type { ResourceRef } from './facts.ts';

/** One entry of `ignoreDifferences`. Group and kind are globs; an absent name or namespace fits all. */
export type IgnoreRule = {
  group: string;
  kind: string;
  name?: string;
  namespace?: string;
  pointers?: string[];
  jq?: string[];
  managers?: string[];
  from: 'Application' | 'argocd-cm';
};

/** As in Argo CD, a blank group is the core group, and a blank kind fits nothing. */
export function appliesTo(rule: IgnoreRule, { group, kind, namespace, name }: ResourceRef): boolean {
  return (
    fitsGoGlob(rule.group, group) &&
    rule.kind !== '' &&
    fitsGoGlob(rule.kind, kind) &&
    (rule.name ?? name) === name &&
    (rule.namespace ?? namespace) === namespace
  );
}

/** "apps/Deployment ledger" */
export function ignoredKindsText({ group, kind, namespace, name }: IgnoreRule): string {
  const kinds = kind === '*' && group === '*' ? 'every kind' : group ? `${group}/${kind}` : kind;
  if (name) return `${kinds} ${namespace ? `${namespace}/` : ''}${name}`;
  return namespace ? `${kinds} in ${namespace}` : kinds;
}
