export type PolicyEngine =
  'Kyverno' | 'Gatekeeper' | 'ValidatingAdmissionPolicy' | 'MutatingAdmissionPolicy' | 'Pod Security' | 'webhook';

/** One objection by one policy. A warning does not say which webhook sent it, so its `policy` can be empty. */
export type Violation = { engine: PolicyEngine; policy: string; rule?: string; message: string };

export type ObjectName = { kind: string; namespace: string; name: string };

/** One refused request. `resource` is absent when nothing names it. */
export type Denial = { resource?: ObjectName; violations: Violation[] };

const POLICY_NOUNS: Record<PolicyEngine, string> = {
  Kyverno: 'Kyverno policy',
  Gatekeeper: 'Gatekeeper constraint',
  ValidatingAdmissionPolicy: 'ValidatingAdmissionPolicy',
  MutatingAdmissionPolicy: 'MutatingAdmissionPolicy',
  'Pod Security': 'Pod Security',
  webhook: 'webhook',
};

export function policyName({ engine, policy }: Violation): string {
  return policy ? `${POLICY_NOUNS[engine]} ${policy}` : 'an admission check';
}

/** "Kyverno policy require-labels, rule check-team: the label team is required" */
export function violationLine(violation: Violation): string {
  const { engine, rule, message } = violation;
  const part = rule ? `, ${engine.endsWith('AdmissionPolicy') ? 'binding' : 'rule'} ${rule}` : '';
  return `${policyName(violation)}${part}${message && `: ${message}`}`;
}
