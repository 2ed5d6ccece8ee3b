import { ignoreRulesFor, ignoreSummaryFor } from '../../argocd/ignore-rules.ts';
import { clustersAt, type Cache, type Cluster } from '../../model/cluster.ts';
import { destinationName } from '../../model/destination.ts';
import { NOT_ASKED, type Evidence, type EvidenceRequest, type Inspection } from '../../model/evidence.ts';
import { refOf, type ApplicationFact, type ResourceRef } from '../../model/facts.ts';
import { appliesTo } from '../../model/ignore-rule.ts';
import { issueKey } from '../../model/issue.ts';
import { objectKey } from '../../model/resource.ts';
import { subjectOf, type Context } from '../rule.ts';
import { keptUntil, showsLess } from './evidence-kept.ts';

const RESOURCES_SHOWN = 5;

type Drifted = NonNullable<ApplicationFact['drifted']>['first'][number];

function destinationOf(app: ApplicationFact, cluster: Cluster, cache: Cache): Cluster | undefined {
  const name = destinationName(app.destination);
  return cluster.aliases.includes(name) ? cluster : clustersAt(name, cluster, cache)[0];
}

/** What to report for a resource that will not be read. Undefined means that it should be read. */
function withoutReading(resource: Drifted, destination: Cluster | undefined): Inspection | undefined {
  const { group, kind, namespace, name, prune, missing } = resource;
  if (prune) return {};
  if (missing) return { missing };
  if (group === '' && kind === 'Secret') return { unread: NOT_ASKED.secret };
  if (!destination) return { unread: NOT_ASKED.cluster };
  if (name === '') return { unread: 'Argo CD does not name it' };
  const isWatched = namespace === '' || (destination.namespaces?.includes(namespace) ?? true);
  return isWatched ? undefined : { unread: NOT_ASKED.namespace };
}

/** Argo CD has compared what we do not read. */
function hasOnlyDiff(resource: Drifted, destination: Cluster | undefined): boolean {
  return resource.name !== '' && withoutReading(resource, destination)?.unread !== undefined;
}

function bare({ group, kind, namespace, name }: ResourceRef): ResourceRef {
  return { group, kind, namespace, name };
}

/** Undefined when there is nothing that we may read. */
export function evidenceRequestFor(app: ApplicationFact, cluster: Cluster, cache: Cache): EvidenceRequest | undefined {
  const destination = destinationOf(app, cluster, cache);
  const shown = app.drifted?.first.slice(0, RESOURCES_SHOWN) ?? [];
  const readable = shown.filter((each) => !withoutReading(each, destination));
  const unread = cluster.argocd?.token ? shown.filter((each) => hasOnlyDiff(each, destination)).map(bare) : undefined;
  if (readable.length === 0 && !unread?.length) return undefined;
  const rules = ignoreRulesFor(app, cluster);
  const episode = [app.history?.syncedAt, app.history?.transitions?.drift?.at(-1)?.[0]].join(' ');
  return {
    cluster: cluster.name,
    app: refOf(app),
    destination: destination?.name ?? '',
    occasion: [app.uid, app.revision, episode].join(' '),
    resources: readable.map((each) => ({ ...bare(each), rules: rules.filter((rule) => appliesTo(rule, each)) })),
    unread,
    drift: unread && { uid: app.uid, episode },
  };
}

/** A self-heal or a partial sync adds nothing to the history, so the last operation counts too. */
export function isDeployed({ revision, deployedRevision, operation }: ApplicationFact): boolean {
  const synced = operation?.phase === 'Succeeded' && !operation.dryRun ? operation.revision : undefined;
  return revision !== undefined && (revision === deployedRevision || revision === synced);
}

/** What is known of an Application's drift, and what is still to be read. At `reviewAt`, kept evidence is dropped. */
export function evidenceFor(
  app: ApplicationFact,
  context: Context,
): { evidence: Evidence; evidenceToRead?: EvidenceRequest; reviewAt?: number } {
  const { cluster, cache, issueAt, now } = context;
  const request = evidenceRequestFor(app, cluster, cache);
  const answer = cluster.evidence.get(refOf(app));
  const isCurrent = answer !== undefined && answer.asked === JSON.stringify(request);
  // An open issue keeps its last evidence until the next arrives, so that its message is edited once and not twice.
  const issue = issueAt(issueKey('drift', subjectOf(app)));
  const last = issue?.state === 'open' && issue.uid === app.uid ? issue.description.evidence : undefined;
  const inspectionOf = (key: string): Inspection | undefined =>
    isCurrent ? answer.inspections[key] : last?.resources.find((each) => objectKey(each) === key);
  const destination = destinationOf(app, cluster, cache);
  const diffOf = (resource: Drifted): Inspection | undefined =>
    request?.unread && hasOnlyDiff(resource, destination) ? inspectionOf(objectKey(resource)) : undefined;
  const resources = (app.drifted?.first.slice(0, RESOURCES_SHOWN) ?? []).map((resource) => ({
    ...bare(resource),
    ...(diffOf(resource) ?? withoutReading(resource, destination) ?? inspectionOf(objectKey(resource))),
    prune: resource.prune,
  }));
  const ignoreRules = ignoreSummaryFor(app, cluster);
  const evidence = {
    resources,
    total: app.drifted?.total ?? 0,
    gitMoved: app.revision !== undefined && app.deployedRevision !== undefined && !isDeployed(app),
    ignoreRules: ignoreRules && { ...ignoreRules, respectedBySync: app.respectsIgnores === true },
  };
  const evidenceToRead = isCurrent ? undefined : request;
  const reviewAt = keptUntil(app, answer?.at);
  if (last && now < reviewAt && showsLess(evidence, last)) return { evidence: last, evidenceToRead, reviewAt };
  return { evidence, evidenceToRead };
}
