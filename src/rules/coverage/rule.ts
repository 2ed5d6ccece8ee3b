import { isOptedOut } from '../../argocd/install.ts';
import { MINUTE } from '../../lib/time.ts';
import { by, factAt, lookUp, type Cluster } from '../../model/cluster.ts';
import {
  isWorkloadKind,
  type ApplicationFact,
  type ManagerFact,
  type ResourceRef,
  type WorkloadFact,
} from '../../model/facts.ts';
import { issueKey, type NotChecked } from '../../model/issue.ts';
import { isWorkloadRef, objectAt, subjectName, WORKLOAD_GROUPS } from '../../model/resource.ts';
import { EXCLUDED, UNKNOWN, type Answer, type Evaluation, type Result } from '../../model/result.ts';
import { canRead } from '../../model/watch.ts';
import { ownershipOf, type Ownership } from '../../ownership/answer.ts';
import { deployersOf, isTrusted, managersBy, type Deployers } from '../../ownership/deployers.ts';
import { answerForMissing, subjectOf, type Context, type Rule } from '../rule.ts';
import { evaluateContest, OWNERSHIP_REASONS, type Contest, type OwnershipReason } from './contested.ts';
import { isExempt, isExemptByName } from './exempt.ts';
import { sharedInputs } from './shared-inputs.ts';
import { ELSEWHERE, targets, targetsOfChange } from './targets.ts';
import { COVERAGE_REASONS, doubtAbout, evaluateCoverage, isManagedByGitOps, type CoverageReason } from './unmanaged.ts';

type ResourceReason = CoverageReason | OwnershipReason;

/** A "not checked" note names one unreadable manager. No event says when it should name another, so it is refreshed. */
const REVIEW_DOUBT_EVERY = 10 * MINUTE;

const NO_MANAGER =
  'no Application, Kustomization or HelmRelease deploys to it. If Argo CD knows it by a URL or name, give that in clusters[].destinations';

export function ownershipOfWorkload(workload: WorkloadFact, deployers: Deployers): Ownership {
  const { kind, namespace, name, labels, annotations } = workload;
  return ownershipOf(
    { objects: [{ group: WORKLOAD_GROUPS[kind], kind, namespace, name, labels, annotations }] },
    deployers,
  );
}

function contestResult(contest: Contest, { cache }: Context): Result<ResourceReason> {
  const { subject, resource, warners, elsewhere } = contest;
  const type = resource.slice(0, resource.indexOf('/'));
  const key = issueKey('ownership', { ...subject, kind: type }) + (elsewhere ? `/${elsewhere}` : '');
  const isAppOptedOut = (app: ApplicationFact): boolean => {
    const hub = cache.get(app.cluster);
    return hub !== undefined && isOptedOut(app, hub);
  };
  return { key, ...(warners.length > 0 && warners.every(isAppOptedOut) ? EXCLUDED : evaluateContest(contest)) };
}

function subjectAt({ kind, namespace, name }: ResourceRef, cluster: Cluster): Contest['subject'] {
  return { cluster: cluster.name, kind, namespace, name };
}

/** On a destination that we do not watch, Argo CD's warnings are all that there is to go by. */
function evaluateElsewhere(resource: string, elsewhere: string, context: Context): Evaluation<ResourceReason> {
  const { cluster, settings } = context;
  const ref = objectAt(resource);
  const isWatchedNow = cluster.links.named.has(elsewhere);
  if (isWatchedNow || isExemptByName(ref.namespace, settings.coverage)) return { results: [], otherwise: EXCLUDED };
  const warners = lookUp<ApplicationFact>(cluster, by.sharing(elsewhere, resource));
  if (!warners.every((app) => isTrusted(app, cluster))) return { results: [] };
  return { results: [contestResult({ subject: subjectAt(ref, cluster), resource, warners, elsewhere }, context)] };
}

function warnersOf(resource: string, deployers: Deployers): ApplicationFact[] {
  const managers: ManagerFact[] = [...managersBy(deployers, (destination) => by.sharing(destination, resource))];
  return managers.filter((manager) => manager.kind === 'Application');
}

/**
 * For an object with no fact: of an unwatched kind, unreadable or gone. Managers' lists and warnings may still name it.
 */
function evaluateUnseen(resource: string, deployers: Deployers, context: Context): Evaluation<ResourceReason> {
  const { cluster, settings, issuesInScope } = context;
  const ref = objectAt(resource);
  const { kind, namespace } = ref;
  const otherwise: Answer<ResourceReason> =
    isWorkloadRef(ref) && isWorkloadKind(kind) ? answerForMissing(cluster, kind, namespace, ref.name) : UNKNOWN;
  const warners = warnersOf(resource, deployers);
  if (warners.length === 0) {
    const isDeleted = otherwise.answer === 'gone' && otherwise.resolution === 'deleted';
    const listers = [...managersBy(deployers, (destination) => by.listing(destination, resource))];
    if (isDeleted || (listers.length < 2 && issuesInScope().length === 0)) return { results: [], otherwise };
  }
  if (isExempt({ namespace }, cluster, settings.coverage)) return { results: [], otherwise: EXCLUDED };
  const ownership = ownershipOf({ objects: [ref] }, deployers);
  // For other kinds we only ever know of Argo CD's warning, so an unreadable resource list is not a gap.
  if (!isWorkloadRef(ref))
    ownership.gaps = deployers.unread.filter((gap) => gap.kind === 'Application').map(({ why }) => why);
  const result = contestResult({ subject: subjectAt(ref, cluster), resource, warners, ownership }, context);
  // A disagreement lies in the object's own metadata, so without the object it is not known to be over.
  const isHidden = result.answer === 'clear' && context.issueAt(result.key)?.reason === 'OwnershipDisagrees';
  return { results: isHidden ? [] : [result], otherwise };
}

function noteOn(cluster: Cluster, why: string): NotChecked {
  return { what: `Coverage of ${cluster.name}`, why };
}

function evaluateWorkload(
  resource: string,
  workload: WorkloadFact,
  deployers: Deployers,
  context: Context,
): Evaluation<ResourceReason> {
  const { cluster, now } = context;
  const { uid, platform } = workload;
  const subject = subjectOf(workload);
  const ownership = ownershipOfWorkload(workload, deployers);
  const contest = contestResult(
    { subject, resource, warners: warnersOf(resource, deployers), ownership, platform },
    context,
  );
  const doubt = isManagedByGitOps(ownership) ? undefined : doubtAbout(ownership, cluster.name);
  const coverage = {
    key: issueKey('coverage', subject),
    ...(doubt ? UNKNOWN : evaluateCoverage(workload, ownership, context)),
  };
  const results = [coverage, contest].map((result) => ({ ...result, uid }));
  if (!doubt) return { results };
  // A whole kind that cannot be read is one note, and not one for each workload.
  const note = deployers.unread[0]
    ? noteOn(cluster, deployers.unread[0].why)
    : { what: `Coverage of ${subjectName(workload)} in ${cluster.name}`, why: doubt };
  return { results, notChecked: [note], evaluateAt: now + REVIEW_DOUBT_EVERY };
}

function workloadAt(resource: string, cluster: Cluster): WorkloadFact | undefined {
  const [kind = '', namespace = '', name = ''] = resource.split('/', 3);
  if (!isWorkloadKind(kind) || !canRead(cluster.watchStatus, kind, namespace)) return undefined;
  const workload = factAt(cluster, kind, namespace, name);
  return workload?.controller?.deleted ? undefined : workload;
}

function evaluateResource(target: string, context: Context): Evaluation<ResourceReason> {
  const { cluster, cache, settings } = context;
  const [resource = '', elsewhere] = target.split(ELSEWHERE);
  if (elsewhere !== undefined) return evaluateElsewhere(resource, elsewhere, context);
  const deployers = deployersOf(cluster, cache);
  const workload = workloadAt(resource, cluster);
  if (workload && isExempt(workload, cluster, settings.coverage)) return { results: [], otherwise: EXCLUDED };
  const cannotTell = (why: string): Evaluation<ResourceReason> => ({
    results: [],
    notChecked: workload && [noteOn(cluster, why)],
  });
  if (deployers.lost) return cannotTell(deployers.lost);
  if (!workload) return evaluateUnseen(resource, deployers, context);
  if (deployers.isManaged) return evaluateWorkload(resource, workload, deployers, context);
  if (deployers.unread[0]) return cannotTell(deployers.unread[0].why);
  // A hub that only deploys elsewhere is a usual set-up. A spoke that nothing deploys to is probably misnamed.
  const isHub = cluster.aliases.length === 0 && cache.size > 1 && Boolean(cluster.facts.get('Application')?.size);
  return {
    results: [],
    otherwise: EXCLUDED,
    notChecked: [{ ...noteOn(cluster, NO_MANAGER), harmless: isHub || undefined }],
  };
}

/** Evaluates one object for both coverage and ownership, as both depend on who manages it. */
export const coverageRule: Rule<ResourceReason> = {
  name: 'coverage',
  reasons: { ...COVERAGE_REASONS, ...OWNERSHIP_REASONS },
  order: 'last',
  targets,
  targetsOfChange,
  sharedInputs,
  evaluate: evaluateResource,
};
