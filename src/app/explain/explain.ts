import { notCheckedBy } from '../../engine/engine.ts';
import { someOf } from '../../lib/text.ts';
import { NotFound } from '../../lib/user-error.ts';
import {
  distinctNotes,
  gapsAmong,
  noteAbout,
  worstFirst,
  type Issue,
  type NotChecked,
  type Subject,
} from '../../model/issue.ts';
import { cannotBeShown, showable } from '../../views/showable.ts';
import { endedIssues, snapshot, type App } from '../app.ts';
import { explainIssue, type Explanation } from './issue.ts';
import { factLines, factsWhere, headingOf, subjectTest } from './subject.ts';

export type Explained = {
  now: number;
  objects: { subject: string; facts: string[] }[];
  explanations: Explanation[];
  /** It has an issue, even if none could be explained. */
  hasIssue: boolean;
  notChecked: NotChecked[];
  /** Those of `notChecked` that are about what was asked for. */
  ownNotes: NotChecked[];
};

/** Why people were or were not told of an issue, or of an object. `typed` is a key or `KIND/NAME`. */
export async function explain(app: App, typed: string, namespace: string | undefined): Promise<Explained> {
  const { redis, config } = app;
  const engine = await snapshot(app);
  const now = Date.now();

  // The latest occurrence of each key: ended ones come oldest first, and a live one replaces them.
  const live = engine.issueIndex.byKey.get(typed);
  const known = live ? [live] : [...(await endedIssues(app)), ...engine.issueIndex.byKey.values()];
  const latest = [...new Map(known.map((each) => [each.key, each])).values()];
  const isMeant = subjectTest(typed, namespace);
  const keyed = latest.filter(({ key }) => key === typed);
  const issues: Issue[] = keyed.length > 0 ? keyed : latest.filter(({ subject }) => isMeant(subject)).sort(worstFirst);
  const facts = factsWhere(engine.cache, isMeant);
  const unchecked = gapsAmong(notCheckedBy(engine));
  if (issues.length + facts.length === 0) {
    const gaps = unchecked.map(({ what, why }) => `${what}: ${why}`);
    const unseen = gaps.length > 0 ? ` Not checked: ${someOf(gaps, 2)}.` : '';
    throw new NotFound(
      `The store has no issue and no object for ${typed}. "driftbell issues --all" lists the keys.${unseen}`,
    );
  }

  // Whatever throws becomes a note, so that the rest is still shown.
  const { issues: shown, notChecked: failures } = showable(issues, now);
  function noted(subject: Subject, what: string, error: unknown): [] {
    if (redis.status !== 'ready') throw error;
    failures.push(cannotBeShown(subject, what, error));
    return [];
  }
  const objects = facts.flatMap((fact) => {
    const cluster = engine.cache.get(fact.cluster);
    try {
      return cluster ? [{ subject: headingOf(fact), facts: factLines(fact, cluster, now) }] : [];
    } catch (error) {
      return noted(fact, 'facts', error);
    }
  });
  const explanations = await Promise.all(
    shown.map((issue) =>
      explainIssue(issue, { redis, config, engine, now }).catch((error) => noted(issue.subject, issue.reason, error)),
    ),
  );

  const notChecked = distinctNotes([...failures, ...unchecked]);
  const meant = new Set([...facts, ...issues.map(({ subject }) => subject)].map((each) => noteAbout(each, '').what));
  const ownNotes = notChecked.filter(({ what }) => meant.has(what));
  return { now, objects, explanations: explanations.flat(), hasIssue: issues.length > 0, notChecked, ownNotes };
}
