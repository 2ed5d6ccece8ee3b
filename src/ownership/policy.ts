import { ignoreRulesFor } from '../argocd/ignore-rules.ts';
import { windowStateOf } from '../argocd/sync-window.ts';
import { isMapping, valueAt, type Mapping, type Path } from '../diff/path.ts';
import { hasFailedOperation } from '../kinds/application/signals.ts';
import type { Cluster } from '../model/cluster.ts';
import type { ApplicationFact, ManagerFact } from '../model/facts.ts';
import type { FluxFact } from '../model/flux-facts.ts';
import { appliesTo } from '../model/ignore-rule.ts';
import type { Claimant } from './sign.ts';

/** What one manager does about a change to one object. Each text completes a sentence about the manager. */
export type Policy = {
  /** Why it would not revert a change by itself. */
  idle?: string;
  /** Fields that it does not compare. It leaves them alone when it syncs only if they are `respected`. */
  ignored: string[];
  respected: boolean;
  /** An ignore rule that may or may not cover a field. */
  doubt?: string;
  /** It replaces the whole object, so every field is its own. */
  replaces: boolean;
  /** The object is gone from its source. */
  leftBehind: boolean;
};

/** A manager's fact and full object, and its entry in the manager's resource list for the object being checked. */
export type ManagerDetails = { fact: ManagerFact; hub: Cluster; whole: Mapping; entry?: Mapping };

function listAt(value: unknown, path: Path): unknown[] {
  const list = valueAt(value, path);
  return Array.isArray(list) ? list : [];
}

/** The annotation by which an object tells Flux to leave it alone. Flux reads these from labels too. */
export function optOutOf({ labels, annotations }: Claimant, kind: string): string | undefined {
  const marks = { ...labels, ...annotations };
  const known: Record<string, [string, string][]> = {
    Kustomization: [
      ['kustomize.toolkit.fluxcd.io/reconcile', 'disabled'],
      ['kustomize.toolkit.fluxcd.io/ssa', 'ignore'],
    ],
    HelmRelease: [['helm.toolkit.fluxcd.io/driftDetection', 'disabled']],
  };
  return known[kind]?.find(([key, value]) => marks[key]?.toLowerCase() === value)?.join(': ');
}

function whyArgoIsIdle(app: ApplicationFact, hub: Cluster, now: number): string | undefined {
  if (!app.automated) return 'is synced by hand';
  if (!app.automated.selfHeal) return 'has self-heal off';
  if (app.paused) return 'is paused by skip-reconcile';
  if (app.deletingSince !== undefined) return 'is being deleted';
  if (app.sync === 'Unknown') return 'cannot be compared with Git now';
  if (hasFailedOperation(app) && app.operation?.revision === app.revision)
    return 'failed its last sync, and will not retry it';
  return windowStateOf(app, hub, now).blockedBy && 'is blocked by a sync window now';
}

function argoPolicy(
  app: ApplicationFact,
  { hub, whole, entry }: ManagerDetails,
  object: Claimant,
  now: number,
): Policy {
  const options = listAt(whole, ['spec', 'syncPolicy', 'syncOptions']);
  const own = (object.annotations?.['argocd.argoproj.io/sync-options'] ?? '').split(',').map((option) => option.trim());
  const rules = ignoreRulesFor(app, hub).filter((rule) => appliesTo(rule, object));
  const writers = rules.flatMap(({ managers = [] }) => managers);
  return {
    idle: whyArgoIsIdle(app, hub, now),
    ignored: rules.flatMap(({ pointers = [] }) => pointers),
    respected: app.respectsIgnores === true,
    doubt: rules.some(({ jq }) => jq)
      ? 'has a jq ignore rule for it, which was not evaluated'
      : writers.length > 0
        ? `ignores the change only if it is made by ${writers.join(' or ')}`
        : undefined,
    replaces: own.includes('Replace=true') || (options.includes('Replace=true') && !own.includes('Replace=false')),
    leftBehind: entry?.requiresPruning === true && entry.status === 'OutOfSync',
  };
}

function fluxPolicy(
  { kind, paused, failure }: FluxFact,
  { whole }: ManagerDetails,
  { labels, annotations }: Claimant,
): Policy {
  const rules = listAt(whole, kind === 'HelmRelease' ? ['spec', 'driftDetection', 'ignore'] : ['spec', 'ignore']);
  const isCreateOnly =
    { ...labels, ...annotations }['kustomize.toolkit.fluxcd.io/ssa']?.toLowerCase() === 'ifnotpresent';
  const corrects = kind === 'Kustomization' || valueAt(whole, ['spec', 'driftDetection', 'mode']) === 'enabled';
  return {
    idle: paused ? 'is suspended' : !corrects ? 'does not correct drift' : failure && 'is not Ready',
    // We do not check an ignore rule's target, so a rule can lower the verdict only as far as may-revert.
    ignored: rules.filter(isMapping).flatMap((rule) => listAt(rule, ['paths']).map(String)),
    respected: false,
    doubt:
      kind === 'Kustomization' && isCreateOnly
        ? 'only creates it (IfNotPresent), unless Git says otherwise'
        : undefined,
    replaces: false,
    leftBehind: false,
  };
}

export function policyOf(details: ManagerDetails, object: Claimant, now: number): Policy {
  const { fact } = details;
  return fact.kind === 'Application' ? argoPolicy(fact, details, object, now) : fluxPolicy(fact, details, object);
}
