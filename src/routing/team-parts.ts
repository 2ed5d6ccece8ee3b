import { groupBy } from '../lib/multimap.ts';
import {
  isFiring,
  milderOf,
  wasRouted,
  worseOf,
  type Issue,
  type Recovery,
  type Resolution,
  type Staged,
} from '../model/issue.ts';
import { MEMBERS_NAMED } from '../model/rollup.ts';
import { ofTeam, type TeamChange, type TeamPart } from '../model/teams.ts';
import { dependsOnMembers, severityForMember } from '../rules/member-overrides.ts';
import { matchingOverride } from '../rules/overrides.ts';
import { definitionOf, isRollup, ruleSettingsOf } from '../rules/registry.ts';
import type { About, TeamContext } from '../rules/team.ts';
import { affectedOf, membersThatRoute } from './members.ts';
import { withoutFormerTeams } from './team-states.ts';

type Context = TeamContext & {
  members: Issue[];
  issueIndex: { byKey: Map<string, Issue> };
  recoveries: Map<string, Recovery>;
  now: number;
};

/** An Application that a cause affects may have no issue yet. */
type Member = About & Partial<Issue>;

// A rollup is stored whole with every change, and may have hundreds of teams.
const DETAILS_KEPT = 3;

function isIssue(member: Member): member is Issue {
  return member.key !== undefined;
}

/** One team's critical member must not page another team. */
function severityFor(rollup: Issue, own: Member[], { settings }: Context): Issue['severity'] {
  const { reason, followsMembers, severity } = rollup;
  const issues = own.filter(isIssue);
  const firing = issues.filter(isFiring);
  const rule = ruleSettingsOf(settings, reason);
  const ofRollup =
    dependsOnMembers(reason, settings) && !matchingOverride(rule, reason, rollup)
      ? own.map((member) => severityForMember(reason, member, settings) ?? definitionOf(reason).severity)
      : [rollup.ruleSeverity];
  const isOfMembers = followsMembers && issues.some((member) => member.reason === reason);
  const worst = [
    ...(isOfMembers ? [] : ofRollup),
    ...(isOfMembers && firing.length === 0 ? issues : firing).map(({ ruleSeverity }) => ruleSeverity),
  ].reduce(worseOf);
  return milderOf(severity, worst);
}

function partOf(rollup: Issue, own: Member[], context: Context): TeamPart {
  const failing = own.filter(({ clearSince }) => clearSince === undefined);
  const counted = failing.length > 0 ? failing : own;
  // An object may have several issues under one rollup. The outermost comes first.
  const bySubject = groupBy(counted, ({ subject }) => `${subject.name} ${subject.namespace} ${subject.kind}`);
  const named = [...bySubject.keys()]
    .sort()
    .slice(0, MEMBERS_NAMED)
    .flatMap((name) => bySubject.get(name)?.[0] ?? []);
  const kinds = new Set(counted.map(({ subject }) => subject.kind));
  const { why, details } = named.find(({ causeKeys }) => causeKeys?.includes(rollup.key))?.description ?? {};
  return {
    affected: bySubject.size,
    memberKind: kinds.size === 1 ? [...kinds].join() : 'object',
    severity: severityFor(rollup, own, context),
    names: named.map(({ subject }) => subject.name),
    keys: named.flatMap(({ key }) => key ?? []).slice(0, rollup.followsMembers ? MEMBERS_NAMED : 1),
    why,
    details: rollup.followsMembers ? details?.slice(0, DETAILS_KEPT) : undefined,
  };
}

/** How a rollup ended for a team that has no member left. Shared infrastructure is broken for all until it is fixed. */
function endingFor(rollup: Issue, team: string, { keys }: TeamPart, context: Context): Resolution | undefined {
  const live = keys.flatMap((key) => context.issueIndex.byKey.get(key) ?? []);
  if (live.some(({ routingLabels }) => routingLabels.team !== team)) return 'moved';
  if (!rollup.followsMembers) return undefined;
  if (live.some(({ clearSince }) => clearSince === undefined)) return 'replaced';
  // A member that is clear may still fail again.
  if (live.length > 0) return undefined;
  return keys.some((key) => context.recoveries.has(key)) ? 'recovered' : 'excluded';
}

function stored<Value>(byTeam: Map<string, Value>): Record<string, Value> | undefined {
  return byTeam.size > 0 ? Object.fromEntries([...byTeam].sort(([a], [b]) => (a < b ? -1 : 1))) : undefined;
}

/** A team that an issue has moved away from is still told of it, if it explains another issue of that team. */
function withTeamsOfMembers(issue: Issue, { members, now }: Context): Issue {
  const back = members.flatMap(({ routingLabels: { team } }) =>
    team !== undefined && ofTeam(issue.teamChanges, team)?.ended ? [[team, { at: now }] as const] : [],
  );
  return back.length > 0 ? { ...issue, teamChanges: { ...issue.teamChanges, ...Object.fromEntries(back) } } : issue;
}

/** Records each team's part of a rollup, and when a team's part ends. */
export function splitByTeam(issue: Issue, context: Context): Staged {
  if (!isRollup(issue) && !definitionOf(issue.reason).affects)
    return { issue: withoutFormerTeams(withTeamsOfMembers(issue, context)) };
  const { members, now } = context;
  const all: Member[] = [...members, ...affectedOf(issue, context)];
  // While it recovers, each team goes on seeing what it last saw.
  if (issue.clearSince !== undefined || (all.length === 0 && !issue.teamParts)) return { issue };

  const routing = new Set(membersThatRoute(issue, members).map(({ routingLabels }) => routingLabels.team));
  const byTeam = groupBy(all, ({ routingLabels }) => routingLabels.team ?? '');
  const parts = new Map<string, TeamPart>();
  const changes = new Map<string, TeamChange>(Object.entries(issue.teamChanges ?? {}));
  for (const [team, own] of byTeam) {
    // A member that is still pending brings in no team, but keeps one that is in already.
    const isIn = routing.has(team) || (wasRouted(issue) && ofTeam(issue.teamParts, team) && !changes.get(team)?.ended);
    if (team === '' || (issue.followsMembers && !isIn)) continue;
    parts.set(team, partOf(issue, own, context));
    if (changes.get(team)?.ended) changes.set(team, { at: now });
  }
  for (const [team, last] of Object.entries(issue.state === 'open' ? (issue.teamParts ?? {}) : {})) {
    if (parts.has(team)) continue;
    parts.set(team, last);
    const ended = !changes.get(team)?.ended && endingFor(issue, team, last, context);
    if (ended) changes.set(team, { at: now, ended });
  }
  const [only] = byTeam.keys();
  const shared = issue.followsMembers && byTeam.size === 1 && only ? only : undefined;
  const team = issue.teamFrom ? issue.routingLabels.team : shared;
  const routingLabels = team === issue.routingLabels.team ? issue.routingLabels : { ...issue.routingLabels, team };
  const next = { ...issue, routingLabels, teamParts: stored(parts), teamChanges: stored(changes) };
  return { issue: withoutFormerTeams(next) };
}
