import { groupBy } from '../lib/multimap.ts';
import type { ResourceRef } from './facts.ts';
import type { IgnoreRule } from './ignore-rule.ts';

/** A field that no longer has the value that Argo CD gave it. Only replicas, images and resources keep values. */
export type ChangedField = {
  /** A JSON pointer. */
  path: string;
  label: string;
  change: 'set' | 'removed';
  from?: string | number;
  to?: string | number;
  manager?: string;
  /** That manager's last write to the object. */
  at?: number;
};

export const BASES = ['last-applied', 'managedFields', 'git'] as const;

/** What one read of a drifted resource showed. */
export type Inspection = {
  fields?: ChangedField[];
  moreFields?: number;
  /**
   * With `managedFields` alone we know who wrote a field after Argo CD, but not whether Git sets it. With `git`, the
   * fields are those of Argo CD's own diff, and `from` is the value in Git.
   */
  basis?: (typeof BASES)[number];
  /** How many changed fields an ignore rule hides. */
  ignoredFields?: number;
  missing?: true;
  /** Why there are no fields to show. */
  unread?: string;
  /** Set when RBAC forbids the read: the kind as a role names it, such as `configmaps`. */
  plural?: string;
};

export type IgnoreSummary = {
  /** Entries of `ignoreDifferences`, and how many of them are in argocd-cm. */
  rules: number;
  system: number;
  pointers: number;
  jq: number;
  managers: number;
  /** The kinds of resource that they apply to. */
  kinds: string[];
};

export type Evidence = {
  /** The first few of the `total` drifted resources. */
  resources: (ResourceRef & { prune?: true } & Inspection)[];
  total: number;
  /** The revision differs from the last deployed one. */
  gitMoved: boolean;
  ignoreRules?: IgnoreSummary & { respectedBySync: boolean };
};

/** The resources that the drift rule needs read. They are read again whenever any part of the request changes. */
export type EvidenceRequest = {
  /** The Application's cluster, and its `namespace/name`. */
  cluster: string;
  app: string;
  /** The configured cluster that it deploys to, or blank. */
  destination: string;
  /** Changes with each new episode of drift, revision or sync. */
  occasion: string;
  resources: (ResourceRef & { rules: IgnoreRule[] })[];
  /** With an Argo CD token: the resources that are not read from the cluster, and whose diff is still asked for. */
  unread?: ResourceRef[];
  /** With an Argo CD token: the Application's uid, and the rest of the occasion but for the revision. */
  drift?: { uid?: string; episode: string };
};

export type EvidenceAnswer = {
  /** The request as JSON. */
  asked: string;
  /** By `objectKey`. */
  inspections: Record<string, Inspection>;
  /** When a read first showed this. */
  at?: number;
  /** How often a later read for the same request has shown something else. */
  changes?: number;
};

/** The value of the Helm chart that lets Driftbell get more kinds. */
export const EVIDENCE_VALUE = 'rbac.evidence';

/** What to add to that value, as YAML. */
export function rbacEntries(kinds: { group: string; plural: string }[]): string {
  return [...groupBy(kinds, ({ group }) => group)]
    .map(([group, same]) => {
      const resources = [...new Set(same.map(({ plural }) => plural))].join(', ');
      return `{ apiGroups: [${group || "''"}], resources: [${resources}] }`;
    })
    .join(', ');
}

/** Why a resource is not even asked for. */
export const NOT_ASKED = {
  secret: 'Secrets are never read',
  cluster: 'its cluster is not in the configuration',
  namespace: 'its namespace is not watched',
};
