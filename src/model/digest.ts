import type { Issue, NotChecked } from './issue.ts';

/** `total` counts every issue of the section; `issues` holds only the first few. */
export type DigestSection = { total: number; issues: Issue[] };

/** How many of the judged workloads GitOps manages. What is exempt is not judged. */
export type Share = { managed: number; judged: number };

export type NamespaceCoverage = Share & { cluster: string; namespace: string };

/** `incomplete` counts the namespaces with an unmanaged workload; `worst` holds only the first few. */
export type DigestCoverage = Share & { incomplete: number; worst: NamespaceCoverage[] };

export type Digest = {
  from: number;
  to: number;
  timezone: string;
  /** Opened since `from`, worst first. */
  opened: DigestSection;
  /** Oldest first. */
  stillOpen: DigestSection;
  resolved: DigestSection;
  /** Absent when no namespace has a share. */
  coverage?: DigestCoverage;
  notChecked: NotChecked[];
};
