import type { Fields } from '../lib/fields.ts';
import type { Reason } from './issue.ts';
import type { Transitions } from './transitions.ts';

export const CUSTOM_CATEGORY = 'custom';

/** Whether an expression holds for an object. `error` quotes nothing from the object. */
export type Verdict = boolean | { error: string };

export type Expression = {
  source: string;
  /** Its verdict may depend on the object's status. */
  readsStatus: boolean;
  /** Or on what moves with every comparison: `reconciledAt`, `resourceVersion`, `generation` or `managedFields`. */
  readsVolatile: boolean;
  /** Never throws, and its cost is bounded. */
  test(object: Fields): Verdict;
};

/** The part of a custom rule that a watcher needs. */
export type CustomCheck = {
  name: Reason;
  kind: string;
  when: Expression;
  /** A hash of the name and the expression, which ties a stored verdict to the question that it answers. */
  version: string;
};

/** `foundBy` is the version of the rule that last found the problem. */
export type VerdictHistory = { transitions: Transitions; foundBy?: string; error?: string };

/** All that is stored of what the custom rules said about an object. */
export type Verdicts = {
  /** The versions of the rules that were evaluated, with spaces between. One string serves every object of a kind. */
  versions: string;
  /** By name. A rule that has only ever been clear has no entry. */
  rules?: Partial<Record<Reason, VerdictHistory>>;
};
