import { someOf } from '../../lib/text.ts';
import { HOUR, MINUTE } from '../../lib/time.ts';
import { refOf, type ApplicationFact, type ManagerFact } from '../../model/facts.ts';
import type { Subject } from '../../model/issue.ts';
import { subjectName } from '../../model/resource.ts';
import { CLEAR, found, UNKNOWN, type Answer } from '../../model/result.ts';
import { claimsAmong, listsAmong, type Ownership } from '../../ownership/answer.ts';
import { managerName, managerOf, signText } from '../../ownership/sign.ts';
import { about, type Reasons } from '../rule.ts';
import type { About } from '../team.ts';

export const OWNERSHIP_REASONS = {
  SharedOwnership: {
    category: 'ownership',
    for: 15 * MINUTE,
    severity: 'warning',
    when: 'Two managers list a workload, or Argo CD warns that an object of any kind is shared',
    action: 'Keep it in one source',
  },
  OwnershipDisagrees: {
    category: 'ownership',
    for: HOUR,
    severity: 'warning',
    when: 'One manager lists a workload, and its metadata names another',
    action: "Remove the other's labels or annotations",
  },
} satisfies Reasons;

export type OwnershipReason = keyof typeof OWNERSHIP_REASONS;

/** An object that several managers may claim. `warners` have, or last had, a SharedResourceWarning about it. */
export type Contest = {
  subject: Subject;
  resource: string;
  warners: ApplicationFact[];
  /** Absent on a destination that is not watched, which `elsewhere` then names. */
  ownership?: Ownership;
  elsewhere?: string;
  /** As on the workload. */
  platform?: string;
};

function titleOf({ subject, elsewhere }: Contest): string {
  return subjectName(subject) + (elsewhere ? ` on ${elsewhere}` : '');
}

/** It is routed like the first of the Applications that claim it. */
function routingOf({ subject }: Contest, managers: (ManagerFact | undefined)[]): Omit<About, 'subject'> {
  const apps = managers.filter((manager) => manager?.kind === 'Application');
  const [app] = apps.sort((a, b) => (refOf(a) < refOf(b) ? -1 : 1));
  const like = app && about(app);
  const routingLabels = { ...like?.routingLabels, destinationNamespace: subject.namespace || undefined };
  return { routingLabels, application: like?.subject };
}

function shared(contest: Contest): Answer<OwnershipReason> | undefined {
  const { subject, resource, warners, ownership } = contest;
  const listers = listsAmong(ownership?.signs ?? []).flatMap(({ fact }) => fact ?? []);
  const warnings = warners.flatMap((app) =>
    (app.shared ?? []).filter((each) => each.resource === resource).map((each) => ({ app, ...each })),
  );
  if (listers.length < 2 && warnings.length === 0) return undefined;
  // A warning names the other Application without its namespace when that is the controller's.
  const rivals = warnings.map(({ app, other }) => {
    const [name = '', namespace = app.controllerNamespace ?? app.namespace] = other.split('/').toReversed();
    return { ...managerOf(app), namespace, name };
  });
  const known = [...listers, ...warnings.map(({ app }) => app)];
  const names = [...known.map(managerOf), ...rivals].map((manager) => managerName(manager, subject.cluster));
  const times = warnings.flatMap(({ since }) => since ?? []);
  return found({
    reason: 'SharedOwnership',
    subject,
    ...routingOf(contest, known),
    onset: times.length > 0 ? { at: Math.min(...times), exact: false } : undefined,
    description: {
      what: `${titleOf(contest)} has been claimed by several managers`,
      why: `: ${someOf([...new Set(names)].sort(), 4)}`,
      action:
        "Keep it in the source of only one. Until then, each sync overwrites the other's, and a prune may delete it.",
    },
  });
}

function disagreement(contest: Contest, { signs }: Ownership): Answer<OwnershipReason> {
  const lists = listsAmong(signs);
  const conflicting = [...lists, ...claimsAmong(signs).filter(({ check }) => check !== 'recorded')];
  return found({
    reason: 'OwnershipDisagrees',
    subject: contest.subject,
    ...routingOf(contest, [lists[0]?.fact]),
    severity: contest.platform ? 'info' : undefined,
    description: {
      what: `${titleOf(contest)} has had conflicting owners`,
      why: `: ${conflicting.map((sign) => signText(sign, contest.subject.cluster)).join(', but ')}`,
      action:
        "Decide which one manages it, and remove the other's labels or annotations from the object and its source.",
    },
  });
}

export function evaluateContest(contest: Contest): Answer<OwnershipReason> {
  const { ownership, warners } = contest;
  const answer = shared(contest);
  if (answer) return answer;
  // An Application whose comparison fails drops its warning, and lists only what it tracks.
  if (warners.length > 0) return UNKNOWN;
  if (ownership?.state === 'disagree') return disagreement(contest, ownership);
  return ownership?.gaps.length ? UNKNOWN : CLEAR;
}
