import { explained } from '../../argocd/error-text.ts';
import { count, plural } from '../../lib/text.ts';
import { by, isUnreadable, lookUp } from '../../model/cluster.ts';
import { isFluxObject, type FluxObjectFact } from '../../model/flux-facts.ts';
import { failureOf, fluxKey, fluxObjectAt } from '../../model/flux.ts';
import { wasRouted, type Issue } from '../../model/issue.ts';
import { subjectName } from '../../model/resource.ts';
import {
  CLEAR,
  DELETED,
  EXCLUDED,
  found,
  REPLACED,
  UNKNOWN,
  type Answer,
  type Evaluation,
} from '../../model/result.ts';
import { affectedLine, FEWEST_IN_ROLLUP } from '../../model/rollup.ts';
import { badSince } from '../../model/transitions.ts';
import { canRead } from '../../model/watch.ts';
import { outageRule } from '../outage/rule.ts';
import { configuredFor, isEnabledFor } from '../overrides.ts';
import { answerForMissing, type Context, type Rule } from '../rule.ts';
import { namesOf } from './about.ts';
import { chainOf } from './chain.ts';
import { stalledControllerOf } from './controller.ts';
import { hostKey, progressKey, readinessKey } from './keys.ts';
import { isChecked, isFailing, isStuck, progressTimer, stuckAt } from './problem.ts';
import { progressWords } from './readiness.ts';
import { FLUX_REASONS } from './reasons.ts';
import { usersOf } from './relations.ts';

/** What became of a member that no longer belongs. Its own issue is evaluated only after the rollup. */
function answerNow({ subject, reason }: Issue, context: Context): Answer<never> {
  const { cluster } = context;
  const kind = subject.kind as FluxObjectFact['kind'];
  const object = fluxObjectAt(cluster, fluxKey({ ...subject, kind }));
  if (!object || !canRead(cluster.watchStatus, kind, subject.namespace) || isUnreadable(cluster, subject))
    return answerForMissing(cluster, kind, subject.namespace, subject.name);
  if (object.paused || stalledControllerOf(object, context)) return UNKNOWN;
  if (!isChecked(object, context) || !isEnabledFor(reason, object, context)) return EXCLUDED;
  if (object.failure) return isFailing(object, context) ? REPLACED : EXCLUDED;
  return object.ready ? CLEAR : UNKNOWN;
}

/** Only members that really recovered make it good news. */
function ending(key: string, context: Context): Answer<never> {
  const rollup = context.issueAt(key);
  if (rollup?.state !== 'open') return CLEAR;
  const answers = new Set(context.issuesCoveredBy(key).map((member) => answerNow(member, context)));
  if (rollup.clearSince !== undefined) answers.add(CLEAR);
  const order = rollup.clearSince === undefined ? [UNKNOWN, REPLACED, CLEAR, DELETED] : [REPLACED, CLEAR];
  return order.find((answer) => answers.has(answer)) ?? EXCLUDED;
}

/** A rollup takes three to start, of which one is news, and then lasts until the last is fixed. */
function areEnough(key: string, members: FluxObjectFact[], { cluster, issueAt }: Context): boolean {
  if (issueAt(key)?.state === 'open') return members.length > 0;
  const isNews = (member: FluxObjectFact): boolean => {
    const issue = issueAt(readinessKey(cluster.name, fluxKey(member)));
    return !issue || !wasRouted(issue);
  };
  return members.length >= FEWEST_IN_ROLLUP && members.some(isNews);
}

function byKey(a: FluxObjectFact, b: FluxObjectFact): number {
  return fluxKey(a) < fluxKey(b) ? -1 : 1;
}

function evaluateHost(host: string, context: Context): Evaluation {
  const { cluster } = context;
  const key = hostKey(cluster.name, host);
  const sources = lookUp<FluxObjectFact>(cluster, by.unreachable(host))
    .filter((source) => isFailing(source, context))
    .sort(byKey);
  const [example] = sources;
  if (!example || !areEnough(key, sources, context)) return { results: [{ key, ...ending(key, context) }] };
  const users = [...new Set(sources.flatMap((source) => usersOf(source, cluster)))].filter(({ paused }) => !paused);
  const onsets = sources.flatMap(({ history }) => badSince(history?.transitions?.sync) ?? []);
  const { why, details } = explained(failureOf(example)?.message);
  const answer = found({
    reason: 'SourceUnreachable',
    subject: { cluster: cluster.name, kind: 'Source', namespace: '', name: host },
    routingLabels: {},
    onset: onsets.sort((a, b) => a.at - b.at)[0],
    severity: users.length > 0 ? undefined : 'warning',
    affected: sources.length,
    objects: sources,
    description: {
      memberKind: 'Flux source',
      what: `Flux has been unable to reach ${host}`,
      why: `, so ${count(sources.length, 'source')} cannot be fetched${why}`,
      action: 'Check the host, and the network path to it from source-controller.',
      details: [
        affectedLine(sources.map(subjectName)),
        ...(users.length > 0 ? [`Nothing new is deployed, and Ready is stale, on: ${namesOf(users)}`] : []),
        ...details,
      ],
    },
  });
  return { results: [{ key, frozenBy: stalledControllerOf(example, context), ...answer }] };
}

/** Rolls up the Flux sources that cannot reach one host, however each error is worded. */
export const fluxOutageRule: Rule = {
  name: 'flux-outage',
  reasons: { SourceUnreachable: outageRule.reasons.SourceUnreachable },
  order: 'rollup',
  targets(fact) {
    const host = isFluxObject(fact) && failureOf(fact)?.host;
    return host ? [[fact.cluster, host]] : [];
  },
  evaluate: evaluateHost,
};

function evaluateProgress(target: string, context: Context): Evaluation {
  const { cluster, now, issueAt } = context;
  const kind = target as FluxObjectFact['kind'];
  const key = progressKey(cluster.name, kind);
  const progressing = lookUp<FluxObjectFact>(cluster, by.progressing(kind));
  const dueAt = (object: FluxObjectFact): number => stuckAt(object, context) ?? Infinity;
  const evaluateAt = progressing.map(dueAt).reduce((first, at) => (at > now && at < first ? at : first), Infinity);
  const isUnexplained = (object: FluxObjectFact): boolean => {
    const { held, causeKeys } = chainOf(object, context);
    if (!isEnabledFor('FluxProgressingTooLong', object, context)) return false;
    return !held && !causeKeys.some(issueAt) && (issueAt(key) !== undefined || !stalledControllerOf(object, context));
  };
  // Objects stop one after another, so those that are half way to their timer count when the first gets there.
  const members = progressing
    .filter((object) => now >= dueAt(object) - progressTimer(object, context) / 2)
    .filter((object) => isChecked(object, context) && isUnexplained(object))
    .sort(byKey);
  const example = members.find((object) => isStuck(object, context));
  if (!example || !areEnough(key, members, context)) return { results: [{ key, ...ending(key, context) }], evaluateAt };
  const since = members.reduce((first, { history }) => Math.min(first, history?.progressingSince ?? now), now);
  const answer = found({
    reason: 'FluxProgressingTooLong',
    subject: { cluster: cluster.name, kind: 'Progressing', namespace: '', name: plural(kind) },
    routingLabels: {},
    followsMembers: true,
    onset: { at: since, exact: false },
    wait: 0,
    severity: configuredFor('FluxProgressingTooLong', example, context).severity,
    affected: members.length,
    description: {
      memberKind: kind,
      what: `${count(members.length, kind)} ${members.length === 1 ? 'has' : 'have'} been waiting to become Ready`,
      action: "Read their controller's logs. If it is idle, restart it.",
      details: [affectedLine(members.map(subjectName)), `For example ${subjectName(example)}${progressWords(example)}`],
    },
  });
  return { results: [{ key, ...answer }], evaluateAt };
}

/** A controller that hangs while its pod stays Ready leaves every object that it touches in progress. */
export const fluxProgressRule: Rule = {
  name: 'flux-progress',
  reasons: { FluxProgressingTooLong: FLUX_REASONS.FluxProgressingTooLong },
  order: 'rollup',
  targets: (fact) => (isFluxObject(fact) && fact.progress ? [[fact.cluster, fact.kind]] : []),
  evaluate: evaluateProgress,
};
