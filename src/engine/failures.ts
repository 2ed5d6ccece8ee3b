import { whyItFailed } from '../lib/failure.ts';
import type { NotChecked } from '../model/issue.ts';
import type { Rule } from '../rules/rule.ts';

/** What is not checked because something threw or was past a limit, by the step that met it. */
export type Failures = { byStep: Map<string, NotChecked[]>; unlogged: NotChecked[] };

/** What failed is tried again this often, as the cause may lie in an object that it is not known to depend on. */
export const RETRY_FAILED_AFTER = 30_000;

export function createFailures(): Failures {
  return { byStep: new Map(), unlogged: [] };
}

export function ruleFailure({ name }: Rule, cluster: string, target: string, error: unknown): NotChecked {
  return { what: `The ${name} rule${target && ` for ${target}`} in ${cluster}`, why: whyItFailed(error) };
}

/** Replaces the failures of one step. With none, the step has healed. */
export function setFailures({ byStep, unlogged }: Failures, step: string, notes: NotChecked[]): void {
  if (notes.length === 0) return void byStep.delete(step);
  const known = new Set(byStep.get(step)?.map(({ what, why }) => `${what} ${why}`));
  for (const note of notes) if (!known.has(`${note.what} ${note.why}`)) unlogged.push(note);
  byStep.set(step, notes);
}
