import { isOptedOut } from '../argocd/install.ts';
import { whyItFailed } from '../lib/failure.ts';
import { by, factAt, liveFactAt, lookUp, objectId, type Cluster } from '../model/cluster.ts';
import { refOf, type Fact, type FactKind, type FactOf, type WatchedKind } from '../model/facts.ts';
import { issueKey, noteAbout, type Reason, type Subject } from '../model/issue.ts';
import { CLEAR, EXCLUDED, type Answer, type Evaluation } from '../model/result.ts';
import { answerForMissing, subjectOf, type Context, type ReasonDefinition, type Rule, type Target } from './rule.ts';
import { withSameErrorKeys } from './same-error/keys.ts';
import { staleCauseOf, unlessFrozen } from './stale/frozen.ts';

/** A rule that checks one object at a time, and gives it at most one issue. All its reasons share one category. */
type ObjectRule<Kind extends WatchedKind, R extends Reason> = Pick<Rule<R>, 'name' | 'reasons' | 'order'> & {
  kinds: Kind[];
  /** An object that fails this test is clear, and costs no evaluation. */
  appliesTo?(fact: FactOf<Kind>): boolean;
  /** By default the key ends in the rule's name, so that it differs from the key of any other rule. */
  keyOf?(subject: Subject): string;
  /** It does not read an Application's status, so its answers hold while Argo CD is not updating that. */
  readsOnlySpec?: true;

  check(fact: FactOf<Kind>, context: Context): Answer<NoInfer<R>>;
  /** When a clear answer may change with no new fact. */
  changesAt?(fact: FactOf<Kind>, context: Context): number;
};

export function isExcluded(fact: Fact, cluster: Cluster): boolean {
  if (fact.kind === 'Application') return isOptedOut(fact, cluster);
  // argocd-cm applies to the Applications of every namespace, so only its own annotation counts.
  const namespace = fact.kind === 'ConfigMap' ? undefined : factAt(cluster, 'Namespace', '', fact.namespace);
  return (fact.optedOut ?? namespace?.optedOut) === true;
}

/** The fact, and the Applications of a project, since a project can opt them out. */
export function withItsApplications(fact: Fact, cluster: Cluster): Fact[] {
  return fact.kind === 'AppProject' ? [fact, ...lookUp(cluster, by.project(fact.name))] : [fact];
}

/** Names an object as `Kind/namespace/name`. */
export function objectTarget(object: Subject): string {
  return objectId(object.kind, refOf(object));
}

export function targetOf(fact: Fact): Target {
  return [fact.cluster, objectTarget(fact)];
}

/** For a rule that checks only Applications, and names each as `namespace/name`. */
export function applicationTarget(object: Subject): string | undefined {
  return object.kind === 'Application' ? refOf(object) : undefined;
}

/** Splits `Kind/namespace/name` after the kind. */
export function splitTarget<Kind extends WatchedKind>(target: string): [kind: Kind, ref: string] {
  const slash = target.indexOf('/');
  return [target.slice(0, slash) as Kind, target.slice(slash + 1)];
}

/** Calls `evaluate`, unless the object at `namespace/name` is gone, unreadable or opted out. */
export function evaluateObject<Kind extends WatchedKind, R extends Reason>(
  kind: Kind,
  ref: string,
  context: Context,
  evaluate: (fact: FactOf<Kind>, context: Context) => Evaluation<R>,
): Evaluation<R> {
  const { cluster } = context;
  const [namespace = '', name = ''] = ref.split('/');
  const fact = liveFactAt(cluster, kind, namespace, name);
  if (!fact) return { results: [], otherwise: answerForMissing(cluster, kind, namespace, name) };
  try {
    return isExcluded(fact, cluster) ? { results: [], otherwise: EXCLUDED } : evaluate(fact, context);
  } catch (error) {
    // Caught here and not by the engine, because a rollup evaluates its members too.
    return { results: [], failures: [noteAbout(fact, whyItFailed(error))] };
  }
}

/** Adds what every such rule needs: its key, opting out, deletion, lost watches and a stalled controller. */
export function objectRule<Kind extends WatchedKind, R extends Reason>(rule: ObjectRule<Kind, R>): Rule<R> {
  const { name, reasons, order } = rule;
  const category = Object.values<ReasonDefinition>(reasons)[0]?.category ?? '';
  const kinds = new Set<FactKind>(rule.kinds);
  const applies = (fact: Fact): boolean => kinds.has(fact.kind) && (rule.appliesTo?.(fact as FactOf<Kind>) ?? true);

  function evaluateFact(fact: FactOf<Kind>, context: Context): Evaluation<R> {
    const subject = subjectOf(fact);
    const key = rule.keyOf?.(subject) ?? `${issueKey(category, subject)}/${name}`;
    const answer = applies(fact) ? rule.check(fact, context) : CLEAR;
    const object: Fact = fact;
    const frozenBy = object.kind === 'Application' && !rule.readsOnlySpec ? staleCauseOf(object, context) : undefined;
    const changesAt = rule.changesAt?.(fact, context) ?? 0;
    return {
      results: [withSameErrorKeys({ key, uid: fact.uid, ...unlessFrozen(answer, frozenBy) }, context)],
      evaluateAt: changesAt > context.now ? changesAt : undefined,
    };
  }

  return {
    name,
    reasons,
    order,
    targets: (fact, cluster) => withItsApplications(fact, cluster).filter(applies).map(targetOf),
    ownTarget: objectTarget,
    evaluate: (target, context) => evaluateObject(...splitTarget<Kind>(target), context, evaluateFact),
  };
}
