import type { FactKind } from '../model/facts.ts';
import type { Issue, NotChecked } from '../model/issue.ts';

/** The kinds that tell how GitOps is doing. The others only explain or qualify what these say. */
export const MANAGER_KINDS: readonly string[] = ['Application', 'Kustomization', 'HelmRelease'];

export const NOT_IN_FILES = 'not in the files';

export type Report = {
  issues: Issue[];
  notChecked: NotChecked[];
  now: number;
  /** How many objects of each manager kind a scan judged. */
  scanned?: Map<FactKind, number>;
};
