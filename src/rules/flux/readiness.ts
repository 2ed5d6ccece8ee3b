import { explained } from '../../argocd/error-text.ts';
import { HOUR, MINUTE } from '../../lib/time.ts';
import { isFlux, type FluxFailure, type FluxObjectFact } from '../../model/flux-facts.ts';
import { failureOf, fluxKey, WAITING_REASONS } from '../../model/flux.ts';
import { wasRouted, type Description } from '../../model/issue.ts';
import { subjectName } from '../../model/resource.ts';
import { found, UNKNOWN, type Answer, type Finding, type Result } from '../../model/result.ts';
import type { Context } from '../rule.ts';
import { aboutFlux, namesOf } from './about.ts';
import { chainOf } from './chain.ts';
import { hostKey, progressKey, readinessKey } from './keys.ts';
import { failureReason, isChecked, progressTimer, stuckAt, timerOf } from './problem.ts';
import type { FluxReason } from './reasons.ts';
import { usersOf } from './relations.ts';

const WAITING_TIMER = HOUR;

/** What waited for an object notices its recovery only at its own next attempt, and then runs its own health checks. */
const RECOVERY_ROUND = 15 * MINUTE;

type Words = Pick<Finding, 'severity' | 'affected'> & { description: Description };

function managerWords(object: FluxObjectFact, failure: FluxFailure): Words {
  const { why, details } = explained(failure.message);
  return {
    description: {
      what: `${subjectName(object)} has not been Ready`,
      why: ` (${failure.type})${why}`,
      action: WAITING_REASONS.includes(failure.type)
        ? 'Fix what it is waiting for.'
        : 'Fix the cause in the error, then run "flux reconcile" on it.',
      details,
    },
  };
}

function sourceWords(source: FluxObjectFact, failure: FluxFailure, context: Context): Words {
  const { why, details } = explained(failure.message);
  const users = usersOf(source, context.cluster).filter(({ paused }) => !paused);
  const stale = users.filter((user) => !failureOf(user));
  const waiting = users.filter((user) => failureOf(user));
  return {
    severity: users.length > 0 ? undefined : 'warning',
    affected: Math.max(1, users.length),
    description: {
      memberKind: 'Flux object',
      what: `${subjectName(source)} has been failing`,
      why: ` (${failure.type})${why}`,
      action: 'Fix the cause in the error, then run "flux reconcile source" on it. Until then nothing new is deployed.',
      details: [
        ...(stale.length > 0 ? [`Ready is stale on what uses ${source.name}: ${namesOf(stale)}`] : []),
        ...(waiting.length > 0 ? [`Not Ready, and using ${source.name}: ${namesOf(waiting)}`] : []),
        ...details,
      ],
    },
  };
}

function failed(object: FluxObjectFact, failure: FluxFailure, context: Context): Answer<FluxReason> {
  const { cluster } = context;
  const reason = failureReason(object);
  const { causeKeys, held, details } = chainOf(object, context);
  const words = isFlux(object) ? managerWords(object, failure) : sourceWords(object, failure, context);
  const retryEndsAt = (object.history?.progressingSince ?? -Infinity) + progressTimer(object, context);
  const isRetrying = context.now < retryEndsAt;
  return found({
    reason,
    signatures: failure.signatures,
    ...aboutFlux(object, cluster),
    ...words,
    description: { ...words.description, details: [...details, ...(words.description.details ?? [])] },
    wait: Math.max(timerOf(reason, object, context), WAITING_REASONS.includes(failure.type) ? WAITING_TIMER : 0),
    // The attempt that is running may succeed, so it is given the time to.
    held: held || isRetrying,
    reviewAt: isRetrying ? retryEndsAt : undefined,
    causeKeys: [...causeKeys, ...(failure.host ? [hostKey(cluster.name, failure.host)] : [])],
  });
}

export function progressWords({ progress }: FluxObjectFact): string {
  if (progress?.type === 'Never') return ': Flux has never reconciled it';
  if (progress?.type === 'Outdated') return ': Flux has not read its latest spec';
  return ` (Ready=Unknown)${explained(progress?.message).why}`;
}

function stuck(object: FluxObjectFact, context: Context): Answer<FluxReason> {
  const { cluster } = context;
  const { causeKeys, held } = chainOf(object, context);
  return found({
    reason: 'FluxProgressingTooLong',
    ...aboutFlux(object, cluster),
    wait: progressTimer(object, context),
    held,
    causeKeys: [...causeKeys, progressKey(cluster.name, object.kind)],
    description: {
      what: `${subjectName(object)} has been waiting to become Ready`,
      why: progressWords(object),
      action: "Read its events and its controller's logs. If the controller is idle, restart it.",
    },
  });
}

/** An issue that ended at once would uncover the objects that waited for it, before they could catch up. */
function recovered(key: string, { issuesCoveredBy }: Context): Answer<FluxReason> {
  const isAwaited = issuesCoveredBy(key).some(
    (issue) => issue.category === 'sync' && issue.clearSince === undefined && !wasRouted(issue),
  );
  return { answer: 'clear', settle: isAwaited ? RECOVERY_ROUND : 0 };
}

/** One issue for an object's Ready condition, whether that is False or stays Unknown. */
export function evaluateReadiness(object: FluxObjectFact, context: Context): Result<FluxReason> {
  const key = readinessKey(context.cluster.name, fluxKey(object));
  const { transitions: { sync: transitions = [] } = {}, progressingSince } = object.history ?? {};
  const failure = object.paused ? object.failure : failureOf(object);
  if (failure) return { key, transitions, ...failed(object, failure, context) };
  if (!isChecked(object, context)) return { key, ...UNKNOWN };
  if (object.ready) return { key, transitions, ...recovered(key, context) };
  // Every healthy object is Unknown at each interval, so until its timer ends that is not even a pending issue.
  if (progressingSince === undefined || context.now < (stuckAt(object, context) ?? Infinity))
    return { key, ...UNKNOWN };
  return { key, transitions: [...transitions, [progressingSince, 'busy', 'seen']], ...stuck(object, context) };
}
