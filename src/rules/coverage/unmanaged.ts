import { capitalised } from '../../lib/text.ts';
import { HOUR } from '../../lib/time.ts';
import type { WorkloadFact } from '../../model/facts.ts';
import { issueKey, wasRouted, type Description } from '../../model/issue.ts';
import { subjectName } from '../../model/resource.ts';
import { CLEAR, found, type Answer } from '../../model/result.ts';
import { claimsAmong, type Ownership } from '../../ownership/answer.ts';
import { managerName, signText, type Sign } from '../../ownership/sign.ts';
import { isEnabledFor } from '../overrides.ts';
import { subjectOf, type Context, type Reasons } from '../rule.ts';
import type { About } from '../team.ts';

export const COVERAGE_REASONS = {
  UnmanagedWorkload: {
    category: 'coverage',
    for: HOUR,
    severity: 'warning',
    when: 'No manager lists or claims a top-level workload',
    action: 'Add it to Git, delete it, or opt it out',
  },
  HelmOnlyWorkload: {
    category: 'coverage',
    for: HOUR,
    severity: 'info',
    when: 'Only a plain Helm release claims it',
    action: 'Move the release into Git, or opt it out',
  },
  DanglingClaim: {
    category: 'coverage',
    for: HOUR,
    severity: 'warning',
    when: 'Its metadata names a manager that is gone, or that does not list it',
    action: 'Put it back in Git, or delete it',
  },
  PlatformWorkload: {
    category: 'coverage',
    for: HOUR,
    severity: 'info',
    when: 'Any of the above, for a stock part of Argo CD, Flux, a cloud or a Kubernetes distribution',
    action: 'Nothing, unless you want it in Git',
  },
} satisfies Reasons;

export type CoverageReason = keyof typeof COVERAGE_REASONS;

const OR_IGNORE = 'annotate it with driftbell.io/ignore: "true"';

/** Whether GitOps manages the object. For a HelmRelease that keeps no list, the object's Flux labels are enough. */
export function isManagedByGitOps({ signs }: Ownership): boolean {
  return signs.some(
    ({ counts, source, check }) => counts && (source === 'list' || (source === 'flux-labels' && check === 'no-list')),
  );
}

/** Why an object that seems unmanaged may still be managed. */
export function doubtAbout({ signs, gaps }: Ownership, cluster: string): string | undefined {
  const undecided = claimsAmong(signs).find(({ check }) => check === 'unreadable' || check === 'remote');
  return undecided ? signText(undecided, cluster) : gaps[0];
}

function findingFor(workload: WorkloadFact, { signs }: Ownership): [CoverageReason, Omit<Description, 'what'>] {
  const textOf = (sign: Sign): string => signText(sign, workload.cluster);
  const [claim] = claimsAmong(signs);
  const details = signs.filter((sign) => sign !== claim).map((sign) => capitalised(textOf(sign)));
  if (!claim) {
    const action = `Add it to Git, delete it, or ${OR_IGNORE}.`;
    return ['UnmanagedWorkload', { why: ': no Application or Flux object lists or claims it', action, details }];
  }
  if (claim.source === 'helm-annotations') {
    const why = `: only ${managerName(claim.manager, workload.cluster)} claims it`;
    return ['HelmOnlyWorkload', { why, action: `Deploy the chart from Git, or ${OR_IGNORE}.`, details }];
  }
  const action = `It was left behind, so nothing updates it. Put it back in Git, delete it, or ${OR_IGNORE}.`;
  return ['DanglingClaim', { why: `: ${textOf(claim)}`, action, details }];
}

function platformFinding(platform: string): [CoverageReason, Omit<Description, 'what'>] {
  return [
    'PlatformWorkload',
    { why: `: it is part of ${platform}`, action: `Leave it to whatever installs ${platform}.` },
  ];
}

export function aboutWorkload(workload: WorkloadFact): About {
  const { labels, namespace } = workload;
  return { subject: subjectOf(workload), routingLabels: { labels, destinationNamespace: namespace } };
}

/** Call this only for a workload that is managed, or for which `doubtAbout` finds nothing. */
export function evaluateCoverage(
  workload: WorkloadFact,
  ownership: Ownership,
  context: Context,
): Answer<CoverageReason> {
  if (isManagedByGitOps(ownership)) return CLEAR;
  const usual = findingFor(workload, ownership);
  // A reason of its own keeps it quiet under any severity that is configured for the user's workloads.
  // An issue that people were told of keeps its reason, as their silences and routes may name that.
  const issue = context.issueAt(issueKey('coverage', subjectOf(workload)));
  const platform = issue && wasRouted(issue) && issue.reason !== 'PlatformWorkload' ? undefined : workload.platform;
  const [reason, description] =
    platform && isEnabledFor(usual[0], aboutWorkload(workload), context) ? platformFinding(platform) : usual;
  const isOperated = reason === 'UnmanagedWorkload' && ownership.signs.some(({ source }) => source === 'managed-by');
  return found({
    reason,
    ...aboutWorkload(workload),
    severity: isOperated ? 'info' : undefined,
    description: { what: `${subjectName(workload)} has been running outside GitOps`, ...description },
  });
}
