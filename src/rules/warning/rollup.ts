import { isOptedOut } from '../../argocd/install.ts';
import { count } from '../../lib/text.ts';
import { policyName, violationLine } from '../../model/admission.ts';
import { by, factAt, lookUp, type Cluster } from '../../model/cluster.ts';
import type { Fact, ProbeFact } from '../../model/facts.ts';
import { issueKey } from '../../model/issue.ts';
import { CLEAR, EXCLUDED, found, type Answer } from '../../model/result.ts';
import { affectedLine, FEWEST_IN_ROLLUP } from '../../model/rollup.ts';
import type { Context, Reasons, Rule } from '../rule.ts';

export const WARNING_REASONS = {
  AdmissionWarning: {
    category: 'policy',
    for: 0,
    severity: 'warning',
    when: 'The opt-in probe draws a warning for a managed resource. One issue per Application and policy; a rollup from 3 Applications',
    action: 'Fix the manifest before the policy is enforced',
  },
} satisfies Reasons;

export type WarningReason = keyof typeof WARNING_REASONS;

export function rollupKey(cluster: string, id: string): string {
  return issueKey('policy', { cluster, kind: 'Policy', namespace: '', name: id });
}

/** The Applications, or their probes, whose warnings a change of this fact can affect. */
export function touchedBy(fact: Fact, cluster: Cluster): Fact[] {
  if (!cluster.facts.has('AdmissionProbe')) return [];
  if (fact.kind === 'AppProject') return lookUp(cluster, by.project(fact.name));
  return fact.kind === 'AdmissionProbe' || fact.kind === 'Application' ? [fact] : [];
}

function isEvaluated({ namespace, name, uid }: ProbeFact, cluster: Cluster): boolean {
  const app = factAt(cluster, 'Application', namespace, name);
  return app !== undefined && app.uid === uid && !isOptedOut(app, cluster);
}

function answerFor(id: string, { cluster, settings, issueAt }: Context): Answer<WarningReason> {
  if (!settings.admissionProbe.enabled) return EXCLUDED;
  const probes = lookUp<ProbeFact>(cluster, by.warning(id));
  const members = probes.filter((probe) => isEvaluated(probe, cluster)).sort((a, b) => (a.name < b.name ? -1 : 1));
  const firsts = members.flatMap(({ warnings }) => warnings.find((warning) => warning.id === id) ?? []);
  const example = firsts[0]?.violations[0];
  // Once the rollup exists, it stays until the last Application is fixed.
  const fewest = issueAt(rollupKey(cluster.name, id)) ? 1 : FEWEST_IN_ROLLUP;
  if (!example || members.length < fewest) return probes.length > 0 && members.length === 0 ? EXCLUDED : CLEAR;
  const names = members.map(({ name }) => name);
  return found({
    reason: 'AdmissionWarning',
    subject: { cluster: cluster.name, kind: 'Policy', namespace: '', name: example.policy || id },
    routingLabels: {},
    onset: { at: firsts.reduce((earliest, { since }) => Math.min(earliest, since), Infinity), exact: false },
    affected: members.length,
    objects: members.flatMap(({ namespace, name }) => factAt(cluster, 'Application', namespace, name) ?? []),
    description: {
      what: `${example.policy ? policyName(example) : 'An admission check'} has been giving warnings`,
      why: ` about ${count(members.length, 'Application')}`,
      action: 'Fix their manifests before the policy is enforced. "driftbell issues -o json" lists the resources.',
      details: [`For example: ${violationLine(example)}`, affectedLine(names)],
    },
  });
}

/** A new policy can warn about every Application, and that should be one message. */
export const warningRollupRule: Rule<WarningReason> = {
  name: 'warning-rollup',
  reasons: WARNING_REASONS,
  order: 'rollup',
  targets: (fact, cluster) =>
    touchedBy(fact, cluster)
      .map((each) =>
        each.kind === 'AdmissionProbe' ? each : factAt(cluster, 'AdmissionProbe', each.namespace, each.name),
      )
      .flatMap((probe) => probe?.warnings ?? [])
      .map(({ id }) => [cluster.name, id]),
  evaluate: (id, context) => ({ results: [{ key: rollupKey(context.cluster.name, id), ...answerFor(id, context) }] }),
};
