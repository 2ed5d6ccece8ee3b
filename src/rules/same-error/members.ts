import { by, factsUnder } from '../../model/cluster.ts';
import { isWorkload, refOf, type Fact, type FactKind } from '../../model/facts.ts';
import { FLUX_SOURCE_KINDS } from '../../model/flux-facts.ts';
import type { Evaluation, Finding, Result } from '../../model/result.ts';
import { badSince, type Onset } from '../../model/transitions.ts';
import { applicationSetRule } from '../application-set.ts';
import { applicationRule } from '../application/rule.ts';
import { listersOf } from '../application/unhealthy.ts';
import { fluxRule } from '../flux/rule.ts';
import { hydrationRule } from '../hydration.ts';
import { outageKey } from '../outage/keys.ts';
import { isEnabledFor } from '../overrides.ts';
import type { Context, Rule } from '../rule.ts';

/** The rules whose findings quote an error. */
export const MEMBER_RULES: Partial<Record<FactKind, Rule[]>> = {
  Application: [applicationRule, hydrationRule],
  ApplicationSet: [applicationSetRule],
  Kustomization: [fluxRule],
  HelmRelease: [fluxRule],
  ...Object.fromEntries(FLUX_SOURCE_KINDS.map((kind) => [kind, [fluxRule]])),
};

/** A member as its rule finds it now. It has no issue yet when the rollup is evaluated first. */
export type Candidate = { key: string; finding: Finding; onset?: Onset };

function evaluationsOf(fact: Fact, context: Context): Evaluation[] {
  return (MEMBER_RULES[fact.kind] ?? []).map((rule) => {
    const target = rule === applicationRule ? refOf(fact) : `${fact.kind}/${refOf(fact)}`;
    return rule.evaluate(target, context);
  });
}

export function resultsFor(fact: Fact, context: Context): Result[] {
  return evaluationsOf(fact, context).flatMap(({ results }) => results);
}

export function hasFailed(fact: Fact, context: Context): boolean {
  return evaluationsOf(fact, context).some(({ failures }) => failures !== undefined);
}

/** A known cause, such as an unreachable host, keeps its members. */
export function countsToward(key: string, causeKeys: string[], { issueAt }: Context): boolean {
  const position = causeKeys.indexOf(key);
  return position >= 0 && !causeKeys.slice(0, position).some(issueAt);
}

/** A workload's error is that of the Applications in its cluster that list it. */
function* objectsWith(signatures: string[], { cluster, cache }: Context): Generator<Fact> {
  const seen = new Set<Fact>();
  for (const signature of signatures)
    for (const fact of factsUnder(cluster.index, by.error(signature))) {
      for (const object of isWorkload(fact) ? listersOf(fact, cluster, cache) : [fact]) {
        if (object.cluster === cluster.name && !seen.has(object)) yield object;
        seen.add(object);
      }
    }
}

/** Evaluates the objects with the signature one by one, so that a caller who needs only a few is quick on a large fleet. */
export function* candidates(key: string, signatures: string[], context: Context): Generator<Candidate> {
  const { cluster, issueAt } = context;
  for (const fact of objectsWith(signatures, context)) {
    if ('outage' in fact && fact.outage && issueAt(outageKey(cluster.name, fact.outage))) continue;
    for (const result of resultsFor(fact, context)) {
      if (result.answer !== 'found') continue;
      const { finding } = result;
      if (
        !finding.signatures?.some((each) => signatures.includes(each)) ||
        !isEnabledFor(finding.reason, finding, context)
      )
        continue;
      if (countsToward(key, finding.causeKeys ?? [], context))
        yield { key: result.key, finding, onset: badSince(result.transitions) ?? finding.onset };
    }
  }
}
