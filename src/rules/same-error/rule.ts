import { errorSignatures } from '../../kinds/index.ts';
import { liveFactAt } from '../../model/cluster.ts';
import type { FactKind } from '../../model/facts.ts';
import { wasRouted, type Issue, type Resolution } from '../../model/issue.ts';
import { CLEAR, DELETED, EXCLUDED, REPLACED, UNKNOWN, type Answer } from '../../model/result.ts';
import { FEWEST_IN_ROLLUP } from '../../model/rollup.ts';
import { failingWorkloads } from '../application/unhealthy.ts';
import { isEnabledFor } from '../overrides.ts';
import { answerForMissing, type Context, type Reasons, type Rule } from '../rule.ts';
import { findingFor } from './finding.ts';
import { sameErrorKey } from './keys.ts';
import { candidates, countsToward, hasFailed, MEMBER_RULES, resultsFor, type Candidate } from './members.ts';

const LATER_SIGNATURES_KEPT = 8;

const ALL_RULES = [...new Set(Object.values(MEMBER_RULES).flat())];

/** A rollup keeps the reason of its members, and so their routes and settings. */
const REASONS: Reasons = Object.assign({}, ...ALL_RULES.map(({ reasons }) => reasons)) as Reasons;

/** Enough of them to start a rollup, or none. If people have been told of each one already, a rollup adds nothing. */
function firstMembers(all: Iterable<Candidate>, { issueAt }: Context): Candidate[] {
  const seen: Candidate[] = [];
  let hasNews = false;
  for (const candidate of all) {
    const issue = issueAt(candidate.key);
    hasNews ||= !issue || !wasRouted(issue);
    seen.push(candidate);
    if (hasNews && seen.length >= FEWEST_IN_ROLLUP) return seen;
  }
  return [];
}

/** What a member's rule answers now. The member's own issue is evaluated only after the rollup. */
function answerNow({ key, subject, uid }: Issue, context: Context): Answer {
  const kind = subject.kind as FactKind;
  const fact = liveFactAt(context.cluster, kind, subject.namespace, subject.name);
  if (!fact) return answerForMissing(context.cluster, kind, subject.namespace, subject.name);
  if (fact.uid !== uid) return DELETED;
  const result =
    resultsFor(fact, context).find((each) => each.key === key) ?? (hasFailed(fact, context) ? UNKNOWN : EXCLUDED);
  return result.answer === 'found' && !isEnabledFor(result.finding.reason, result.finding, context) ? EXCLUDED : result;
}

/** The signature that all the members which still fail have changed to, if they are enough for a rollup. */
function sharedSignature(answers: Answer[], { issueAt, cluster }: Context, category: string): string | undefined {
  const findings = answers.flatMap((each) => (each.answer === 'found' ? each.finding : []));
  // A cause with a better name takes them over, and so does a rollup that people have been told of.
  const hasOtherCause = findings.some(({ causeKeys = [] }) =>
    causeKeys.map(issueAt).some((cause) => cause && cause.subject.kind !== 'Error'),
  );
  if (findings.length < FEWEST_IN_ROLLUP || hasOtherCause) return undefined;
  return findings[0]?.signatures?.find(
    (signature) =>
      issueAt(sameErrorKey(cluster.name, category, signature))?.state !== 'open' &&
      findings.every(({ signatures }) => signatures?.includes(signature)),
  );
}

/** Only members that really recovered make it good news. */
function ending(rollup: Issue, answers: Answer[]): Answer {
  const endings = answers.map((each): Answer => {
    if (each.answer !== 'found') return each;
    // It stays until its new error has settled.
    const { rewordedAt, causeKeys, reviewAt } = each.finding;
    return rewordedAt !== undefined && causeKeys?.at(-1) === rollup.key ? { answer: 'unknown', reviewAt } : REPLACED;
  });
  const gone = (resolution: Resolution): Answer | undefined =>
    endings.find((each) => each.answer === 'gone' && each.resolution === resolution);
  const unknown = endings.find(({ answer }) => answer === 'unknown');
  if (unknown) return { answer: 'unknown', reviewAt: unknown.answer === 'unknown' ? unknown.reviewAt : undefined };
  if (gone('replaced')) return REPLACED;
  if (rollup.clearSince !== undefined || endings.some(({ answer }) => answer === 'clear')) return CLEAR;
  return gone('deleted') ? DELETED : gone('excluded') ? EXCLUDED : REPLACED;
}

function answerFor(key: string, signature: string, context: Context): Answer {
  const rollup = context.issueAt(key);
  const later = rollup?.laterSignatures;
  const signatures = [signature, ...(later ?? [])];
  const all = candidates(key, signatures, context);
  if (!rollup) {
    const sample = firstMembers(all, context);
    return sample.length > 0 ? findingFor(sample, [], context) : CLEAR;
  }
  const members = context.issuesCoveredBy(key);
  const [first] = all;
  if (!first) {
    const answers = members.map((member) => answerNow(member, context));
    // An error that is reworded for all of them is still the same issue.
    const next = rollup.state === 'open' ? sharedSignature(answers, context, rollup.category) : undefined;
    if (next === undefined || signatures.includes(next)) return ending(rollup, answers);
    const sample = answers.flatMap((each) => (each.answer === 'found' ? { key, finding: each.finding } : []));
    return findingFor(sample, [], context, rollup, [...(later ?? []), next].slice(-LATER_SIGNATURES_KEPT));
  }
  const isOwn = ({ causeKeys, clearSince, rewordedAt }: Issue): boolean =>
    clearSince === undefined &&
    countsToward(key, causeKeys, context) &&
    (rewordedAt === undefined || causeKeys.at(-1) !== key);
  const own = members.filter(isOwn);
  // Until it opens, it needs as many members as it began with. After that it lasts until the last is fixed.
  if (rollup.state === 'pending' && own.length < FEWEST_IN_ROLLUP) {
    const sample = firstMembers(candidates(key, signatures, context), context);
    return sample.length > 0 ? findingFor(sample, own, context) : CLEAR;
  }
  return findingFor([first], own, context, rollup, later);
}

/** Three or more objects that fail with the same error are one issue, whatever its wording. */
export const sameErrorRule: Rule = {
  name: 'same-error',
  reasons: REASONS,
  order: 'rollup',
  targets(fact, cluster, cache) {
    const isDegraded = fact.kind === 'Application' && fact.health === 'Degraded';
    return [fact, ...(isDegraded ? failingWorkloads(fact, { cluster, cache }) : [])]
      .flatMap(errorSignatures)
      .map(({ category, signature }) => [fact.cluster, `${category}/${signature}`]);
  },
  evaluate(target, context) {
    const [category = '', signature = ''] = target.split('/');
    const key = sameErrorKey(context.cluster.name, category, signature);
    return { results: [{ key, ...answerFor(key, signature, context) }] };
  },
};
