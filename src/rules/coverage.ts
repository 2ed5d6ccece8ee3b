import { destinationName, namesOf } from '../model/destination.ts';
import { isWorkload, isWorkloadKind, refOf, type ApplicationFact, type WorkloadFact } from '../model/facts.ts';
import { issueKey } from '../model/issue.ts';
import { canRead } from '../model/sight.ts';
import { CLEAR, EXCLUDED, found, UNKNOWN, type Answer, type Judgement } from '../model/verdict.ts';
import { subjectName } from '../model/wording.ts';
import { by, factAt, lookUp, type Cluster } from '../model/world.ts';
import { answerForMissing, subjectOf, type Context, type Judge } from './judge.ts';

const SYSTEM_NAMESPACES = ['kube-system', 'kube-public', 'kube-node-lease'];

function targetOf(workload: WorkloadFact): string {
  return `${workload.kind}/${refOf(workload)}`;
}

/** Coverage means nothing on a cluster that no Application deploys to. */
function isGateOpen(cluster: Cluster): boolean {
  return namesOf(cluster).some((name) => cluster.index.has(by.destination(name)));
}

function isExempt(workload: WorkloadFact, cluster: Cluster): boolean {
  return (
    SYSTEM_NAMESPACES.includes(workload.namespace) ||
    (workload.owned ?? workload.optedOut ?? factAt(cluster, 'Namespace', '', workload.namespace)?.optedOut) === true
  );
}

function isManaged(workload: WorkloadFact, cluster: Cluster): boolean {
  const listers = lookUp<ApplicationFact>(cluster, by.listing(targetOf(workload)));
  if (listers.some((app) => namesOf(cluster).includes(destinationName(app.destination)))) return true;
  // A tracking ID names the object that it was made for, which exposes a copy.
  if (workload.annotations?.['argocd.argoproj.io/tracking-id']?.endsWith(`/${workload.kind}:${refOf(workload)}`)) {
    return true;
  }
  return ['kustomize', 'helm'].some((tool) => workload.labels?.[`${tool}.toolkit.fluxcd.io/name`]);
}

/** An Application whose list we cannot read may be the one that deploys here. */
function mayBeListed(workload: WorkloadFact, cluster: Cluster): boolean {
  if (cluster.sight.feeds.some(({ kind, state }) => kind === 'Application' && state !== 'live')) return true;
  return lookUp<ApplicationFact>(cluster, by.unreadList(workload.namespace)).some((app) =>
    namesOf(cluster).includes(destinationName(app.destination)),
  );
}

function answerFor(workload: WorkloadFact, cluster: Cluster): Answer {
  if (isExempt(workload, cluster) || !isGateOpen(cluster)) return EXCLUDED;
  if (isManaged(workload, cluster)) return CLEAR;
  if (mayBeListed(workload, cluster)) return UNKNOWN;
  const release = workload.annotations?.['meta.helm.sh/release-name'];
  return found({
    reason: release ? 'HelmOnlyWorkload' : 'UnmanagedWorkload',
    subject: subjectOf(workload),
    traits: { labels: workload.labels, destinationNamespace: workload.namespace },
    story: {
      what: `${subjectName(workload)} has been running outside GitOps`,
      why: release ? `: only the Helm release ${release} claims it` : ': no Application lists or claims it',
      action: 'Add it to Git, delete it, or annotate it with driftbell.io/ignore: "true".',
    },
  });
}

function judgeWorkload(target: string, { cluster }: Context): Judgement {
  const [kind = '', namespace = '', name = ''] = target.split('/');
  if (!isWorkloadKind(kind)) return { verdicts: [] };
  const workload = canRead(cluster.sight, kind, namespace) && factAt(cluster, kind, namespace, name);
  if (!workload || workload.controller?.deleted) {
    return { verdicts: [], otherwise: answerForMissing(cluster, kind, namespace) };
  }
  return {
    verdicts: [{ key: issueKey('coverage', subjectOf(workload)), uid: workload.uid, ...answerFor(workload, cluster) }],
  };
}

export const coverageJudge: Judge = {
  name: 'coverage',
  concerns(fact, cluster) {
    const allIn = (namespace = ''): string[] => lookUp<WorkloadFact>(cluster, by.workloadsIn(namespace)).map(targetOf);
    let targets: string[] = [];
    if (isWorkload(fact)) targets = [targetOf(fact)];
    else if (fact.kind === 'Namespace') targets = allIn(fact.name);
    else if (fact.kind === 'Application') targets = fact.workloads ?? allIn(fact.destination.namespace);
    return targets.map((target) => [cluster.name, target]);
  },
  premise: (cluster) => String(isGateOpen(cluster)),
  judge: judgeWorkload,
};
