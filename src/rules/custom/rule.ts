import { memoized } from '../../lib/memo.ts';
import { groupBy } from '../../lib/multimap.ts';
import { count } from '../../lib/text.ts';
import { factsOf } from '../../model/cluster.ts';
import type { Verdicts } from '../../model/custom-rule.ts';
import { isWorkload, type Fact, type WatchedKind } from '../../model/facts.ts';
import { issueKey, noteAbout, type NotChecked, type Reason } from '../../model/issue.ts';
import { matches } from '../../model/match.ts';
import { CLEAR, DELETED, EXCLUDED, found, UNKNOWN, type Evaluation, type Result } from '../../model/result.ts';
import type { CustomRule } from '../../model/settings.ts';
import {
  evaluateObject,
  isExcluded,
  objectTarget,
  splitTarget,
  targetOf,
  withItsApplications,
} from '../object-rule.ts';
import { overridden } from '../overrides.ts';
import { about, nextTick, type Context, type Rule } from '../rule.ts';
import { staleCauseOf, unlessFrozen } from '../stale/frozen.ts';
import { withTeam } from '../team.ts';
import { definitionOfCustom } from './definition.ts';

/** The target that notes, for a whole cluster, the rules that its watcher has not evaluated. */
const UNANSWERED = 'unanswered';
const RECOUNT_EVERY = 10_000;

function verdictsOf(fact: Fact): Verdicts | undefined {
  return fact.history?.verdicts;
}

function isAnswered({ version }: CustomRule, fact: Fact): boolean {
  return verdictsOf(fact)?.versions.includes(version) === true;
}

/** A controller's fact outlives it. */
function isDeleted(fact: Fact): boolean {
  return isWorkload(fact) && fact.controller?.deleted === true;
}

function evaluateFact(fact: Fact, context: Context): Evaluation {
  if (isDeleted(fact)) return { results: [], otherwise: DELETED };
  const object = withTeam(about(fact), context);
  const { subject } = object;
  const results: Result[] = [];
  const notChecked: NotChecked[] = [];
  for (const rule of context.settings.customRules) {
    if (rule.kind !== fact.kind) continue;
    const { name: reason, summary = `has been breaking the rule ${reason}`, when } = rule;
    const history = verdictsOf(fact)?.rules?.[reason];
    const isKnown = isAnswered(rule, fact);
    if (isKnown && !history) continue;
    const { category, severity, action } = definitionOfCustom(rule);
    const isChecked = matches(rule.match, { ...object, reason, category, severity });
    if (!isChecked || overridden(rule, reason, object).enabled === false) continue;

    const result = { key: `${issueKey(category, subject)}/${reason}`, uid: fact.uid };
    if (!isKnown || history?.error !== undefined) {
      results.push({ ...result, ...UNKNOWN });
      if (isKnown) notChecked.push(noteAbout(subject, `the rule ${reason} failed: ${history?.error}`));
      continue;
    }
    const transitions = history?.transitions;
    const description = { what: `${fact.name} ${summary}`, action };
    const answer = transitions?.at(-1)?.[1] === 'bad' ? found({ ...about(fact), reason, description }) : CLEAR;
    const frozenBy = fact.kind === 'Application' && when.readsStatus ? staleCauseOf(fact, context) : undefined;
    results.push({ ...result, transitions, ...unlessFrozen(answer, frozenBy) });
  }
  // A recovery leaves a transition. So any other issue is of a rule that is gone, changed, off or no longer matches.
  const isReplaced = context.issuesInScope().some(({ uid }) => uid !== fact.uid);
  return { results, notChecked, otherwise: isReplaced ? DELETED : EXCLUDED };
}

function evaluateUnanswered({ settings, cluster, now }: Context): Evaluation {
  // Nearly all facts of a kind have the same versions, so they are read once and not for each rule.
  const byVersions = memoized(
    (kind) => [
      ...groupBy([...factsOf(cluster, kind as WatchedKind)], (fact) => verdictsOf(fact)?.versions ?? '').values(),
    ],
    Infinity,
  );
  const notChecked = settings.customRules.flatMap((rule) => {
    const unanswered = byVersions(rule.kind)
      .filter(([first]) => first && !isAnswered(rule, first))
      .flat()
      .filter((fact) => !isDeleted(fact) && !isExcluded(fact, cluster)).length;
    if (unanswered === 0) return [];
    const what = `${count(unanswered, rule.kind)} in ${cluster.name}`;
    return {
      what,
      why: `the watcher has not evaluated this version of the rule ${rule.name}; give it the same config`,
    };
  });
  return { results: [], notChecked, evaluateAt: notChecked.length > 0 ? nextTick(now, RECOUNT_EVERY) : undefined };
}

/** Turns the verdicts that kinds/verdicts.ts has stored into issues. Its reasons come from the configuration. */
export const customRule: Rule = {
  name: 'custom',
  reasons: {},
  fixedTargets: [UNANSWERED],
  targets: (fact, cluster) =>
    withItsApplications(fact, cluster)
      .filter((each) => verdictsOf(each)?.rules)
      .map(targetOf),
  targetsOfChange: (before, after) =>
    verdictsOf(before)?.versions === verdictsOf(after)?.versions
      ? undefined
      : [targetOf(after), [after.cluster, UNANSWERED]],
  ownTarget: objectTarget,
  evaluate(target, context) {
    if (target === UNANSWERED) return evaluateUnanswered(context);
    return evaluateObject<WatchedKind, Reason>(...splitTarget<WatchedKind>(target), context, evaluateFact);
  },
};
