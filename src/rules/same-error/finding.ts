import { count, plural, someOf } from '../../lib/text.ts';
import { LOCAL_DESTINATION } from '../../model/destination.ts';
import { severityRank, wasRouted, type Issue } from '../../model/issue.ts';
import { subjectName } from '../../model/resource.ts';
import { found, UNKNOWN, type Answer, type Finding } from '../../model/result.ts';
import { affectedLine, largestOf } from '../../model/rollup.ts';
import { configuredFor } from '../overrides.ts';
import type { Context } from '../rule.ts';
import type { Candidate } from './members.ts';

function shared<Member>(members: Member[], valueOf: (member: Member) => string | undefined): string | undefined {
  const [first, ...others] = new Set(members.map(valueOf));
  return others.length === 0 ? first : undefined;
}

function memberName({ subject, description: { resource } }: Issue | Finding): string {
  return resource ? `${subject.name} (${resource})` : subject.name;
}

export function findingFor(
  sample: Candidate[],
  issues: Issue[],
  context: Context,
  rollup?: Issue,
  laterSignatures?: string[],
): Answer {
  const findings = sample.map(({ finding }) => finding);
  const members: (Issue | Finding)[] =
    issues.length >= findings.length
      ? issues.toSorted(
          (a, b) => severityRank(b.ruleSeverity) - severityRank(a.ruleSeverity) || (a.key < b.key ? -1 : 1),
        )
      : findings;
  const [example] = members;
  if (!example) return UNKNOWN;
  const { why, action, details = [] } = example.description;
  const kind = shared(members, ({ subject }) => subject.kind) ?? 'object';
  const destination = shared(members, ({ routingLabels }) => routingLabels.destination);
  const destinations = [...new Set(members.flatMap(({ routingLabels }) => routingLabels.destination || []))].sort();
  const where = destination && destination !== LOCAL_DESTINATION ? ` on cluster ${destination}` : '';
  const onsets = sample.flatMap(({ onset }) => onset?.at ?? []);
  const what = `${count(members.length, kind)}${where} ${members.length === 1 ? 'has' : 'have'} been failing with the same error`;
  const listed = affectedLine(members.map(memberName).sort());
  return found({
    reason: example.reason,
    subject: { cluster: context.cluster.name, kind: 'Error', namespace: '', name: `same error in ${plural(kind)}` },
    routingLabels: { destination, project: shared(members, ({ routingLabels }) => routingLabels.project) },
    source: {
      repoURL: shared(members, ({ source }) => source?.repoURL),
      chart: shared(members, ({ source }) => source?.chart),
      revision: shared(members, ({ source }) => source?.revision),
    },
    followsMembers: true,
    severity:
      'ruleSeverity' in example
        ? example.ruleSeverity
        : (configuredFor(example.reason, example, context).severity ?? example.severity),
    onset: onsets.length > 0 ? { at: onsets.reduce((a, b) => Math.min(a, b)), exact: false } : undefined,
    wait: 0,
    timerFrom: issues.length > 0 ? issues.reduce((first, { dueAt }) => Math.min(first, dueAt), Infinity) : undefined,
    // The first member that would now be sent by itself opens the rollup.
    held: !issues.some((issue) => issue.state === 'open' && issue.rewordedAt === undefined && !wasRouted(issue)),
    laterSignatures,
    affected: members.length,
    description: {
      what,
      largest: largestOf(rollup, { affected: members.length, what, listed }),
      why,
      action,
      memberKind: kind,
      details: [
        listed,
        ...(destinations.length > 1 ? [`Destinations: ${someOf(destinations, 8)}`] : []),
        `The error is quoted from ${subjectName(example.subject)}`,
        ...details,
      ],
    },
  });
}
