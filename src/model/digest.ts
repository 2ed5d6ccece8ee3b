import type { Issue, NotChecked } from './issue.ts';

/** `total` counts every issue of the section; `issues` holds only the first few. */
export type DigestSection = { total: number; issues: Issue[] };

export type Digest = {
  from: number;
  to: number;
  timezone: string;
  /** Opened since `from`, worst first. */
  opened: DigestSection;
  /** Oldest first. */
  stillOpen: DigestSection;
  resolved: DigestSection;
  notChecked: NotChecked[];
};
