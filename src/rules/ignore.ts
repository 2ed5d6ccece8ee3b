import type { ApplicationFact } from '../model/facts.ts';
import type { IgnoreRule } from '../model/ignore-rule.ts';
import { factAt, type Cluster } from '../model/world.ts';
import { installNamespaceOf } from './install.ts';

/** The Application's own rules, then those of its install's argocd-cm. `appliesTo` narrows them to one resource. */
export function ignoreRulesFor(app: ApplicationFact, cluster: Cluster): IgnoreRule[] {
  const config = factAt(cluster, 'ConfigMap', installNamespaceOf(app, cluster), 'argocd-cm');
  return [...(app.ignores ?? []), ...(config?.ignores ?? [])];
}
