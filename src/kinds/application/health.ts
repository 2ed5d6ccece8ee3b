import type { ErrorReader } from '../../argocd/read-error.ts';
import { fields, nonEmpty, text, type Fields } from '../../lib/fields.ts';
import type { ApplicationFact } from '../../model/facts.ts';
import { subjectName } from '../../model/resource.ts';
import { entryRef } from './resources.ts';

const UNHEALTHY_KEPT = 4;

/** Their health messages give a symptom, such as a missed deadline, which reads alike whatever the cause. */
const SYMPTOM_GROUPS = ['', 'apps', 'batch', 'argoproj.io'];

export function readUnhealthy(resources: Fields[], status: unknown): string[] | undefined {
  if (status === 'Healthy' || status === undefined) return undefined;
  const causes = resources.filter(({ health }) => fields(health).status === status);
  return nonEmpty(causes.slice(0, UNHEALTHY_KEPT).map((entry) => subjectName(entryRef(entry))));
}

export function readHealthProblem(resources: Fields[], readError: ErrorReader): ApplicationFact['healthProblem'] {
  // A child Application or ApplicationSet has an issue of its own.
  const resource = resources.find(
    ({ kind, health }) =>
      fields(health).status === 'Degraded' && text(fields(health).message) && !text(kind)?.startsWith('Application'),
  );
  if (!resource) return undefined;
  const raw = text(fields(resource.health).message) ?? '';
  const { message, signatures } = readError(raw.replace(/^RolloutAborted: /, ''));
  return {
    resource: subjectName(entryRef(resource)),
    type: raw.startsWith('RolloutAborted') ? 'RolloutAborted' : 'Degraded',
    message,
    signatures: SYMPTOM_GROUPS.includes(text(resource.group) ?? '') ? undefined : signatures,
  };
}
