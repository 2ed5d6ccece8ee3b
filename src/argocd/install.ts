import { by, factAt, factsOf, lookUp, type Cluster } from '../model/cluster.ts';
import type { ApplicationFact, ArgoConfigFact, PodFact, ProjectFact, WorkloadFact } from '../model/facts.ts';

/** One Argo CD, named by the namespace of its controller. */
export type Install = { namespace: string; config?: ArgoConfigFact; workloads: WorkloadFact[]; pods: PodFact[] };

export function installNamespaces(cluster: Cluster): Set<string> {
  const installFacts = [...factsOf(cluster, 'ConfigMap'), ...lookUp(cluster, by.controller)];
  return new Set(installFacts.map((fact) => fact.namespace));
}

export function installNamespaceOf(app: ApplicationFact, cluster: Cluster): string {
  if (app.controllerNamespace) return app.controllerNamespace;
  // Before Argo CD 2.8, and before its first comparison, an Application does not name its controller.
  const [only, ...others] = installNamespaces(cluster);
  return only !== undefined && others.length === 0 ? only : app.namespace;
}

export function installIn(cluster: Cluster, namespace: string): Install {
  const install: Install = {
    namespace,
    config: factAt(cluster, 'ConfigMap', namespace, 'argocd-cm'),
    workloads: [],
    pods: [],
  };
  for (const fact of lookUp<WorkloadFact | PodFact>(cluster, by.controller)) {
    if (fact.namespace !== namespace) continue;
    if (fact.kind === 'Pod') install.pods.push(fact);
    else install.workloads.push(fact);
  }
  return install;
}

export function majorVersionOf({ workloads }: Install): number | undefined {
  return workloads.find(({ controller }) => controller?.majorVersion && !controller.deleted)?.controller?.majorVersion;
}

export function projectOf(app: ApplicationFact, cluster: Cluster): ProjectFact | undefined {
  return factAt(cluster, 'AppProject', installNamespaceOf(app, cluster), app.project);
}

export function isOptedOut(app: ApplicationFact, cluster: Cluster): boolean {
  return (
    (app.optedOut ?? projectOf(app, cluster)?.optedOut ?? factAt(cluster, 'Namespace', '', app.namespace)?.optedOut) ===
    true
  );
}

/** Few clusters have a project or a namespace that opts out, and looking for one costs more than most rules do. */
export function withoutOptedOut(apps: ApplicationFact[], cluster: Cluster): ApplicationFact[] {
  const isInherited =
    cluster.index.has(by.optedOutNamespace) || [...factsOf(cluster, 'AppProject')].some(({ optedOut }) => optedOut);
  return apps.filter((app) => !(isInherited ? isOptedOut(app, cluster) : app.optedOut));
}
