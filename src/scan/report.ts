import type { FactKind } from '../model/facts.ts';
import type { Issue, NotChecked } from '../model/issue.ts';

export const NOT_IN_FILES = 'not in the files';

export type Report = {
  issues: Issue[];
  notChecked: NotChecked[];
  now: number;
  /** How many objects of each manager kind a scan judged. */
  scanned?: Map<FactKind, number>;
};
