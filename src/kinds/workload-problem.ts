import type { ErrorReader } from '../argocd/read-error.ts';
import { fields, items, numeric, text, time, type Fields } from '../lib/fields.ts';
import type { WorkloadFact, WorkloadKind } from '../model/facts.ts';

type Problem = Pick<WorkloadFact, 'problem' | 'isOutdated'>;

function rolloutProblem(object: Fields, readError: ErrorReader): Problem {
  const status = fields(object.status);
  // Argo Rollouts writes this generation as a string.
  if (numeric(status.observedGeneration) < numeric(fields(object.metadata).generation)) return { isOutdated: true };
  const [, reason = 'Degraded', message] = /^(?:(\w+): )?(.*)$/s.exec(text(status.message) ?? '') ?? [];
  const isAborted = status.abort === true || (status.phase === 'Degraded' && reason === 'RolloutAborted');
  if (!isAborted && status.phase !== 'Degraded') return {};
  return {
    problem: {
      type: isAborted ? 'RolloutAborted' : reason,
      message: readError.unsigned(message),
      since: time(status.abortedAt),
    },
  };
}

/** Why a workload's own controller cannot roll it out. A pod that was refused never exists, so only this tells of it. */
export function readProblem(kind: WorkloadKind, object: Fields, readError: ErrorReader): Problem {
  if (kind === 'Rollout') return rolloutProblem(object, readError);
  const conditions = items(fields(object.status).conditions);
  const condition =
    conditions.find(({ type, status }) => type === 'ReplicaFailure' && status === 'True') ??
    conditions.find(({ type, status }) => type === 'Progressing' && status === 'False');
  if (!condition) return {};
  const type = text(condition.reason) ?? 'Failed';
  // Every rollout that is late says the same, whatever held it up.
  if (type !== 'FailedCreate') return { problem: { type, message: readError.unsigned(condition.message) } };
  // Quotas of one name in two namespaces are two causes. Joined to a word, the namespace stays in the signature.
  const context = /quota/.test(text(condition.message) ?? '') ? `of${text(fields(object.metadata).namespace)}` : '';
  return { problem: { type, ...readError(condition.message, context) } };
}
