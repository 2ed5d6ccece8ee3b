import { factsOf } from '../model/cluster.ts';
import type { Fact } from '../model/facts.ts';
import { withEntry, type Issue } from '../model/issue.ts';
import { ofTeam, type TeamChange } from '../model/teams.ts';
import { factOf, findTeam, type About, type FoundTeam, type TeamContext } from '../rules/team.ts';

/** An issue keeps its team when the object with the label is deleted, as its Namespace may be in the same accident. */
export function teamFor(about: About, issue: Issue | undefined, context: TeamContext): FoundTeam | undefined {
  const found = findTeam(about, context);
  const team = issue?.routingLabels.team;
  const from = issue?.teamFrom;
  return found ?? (team !== undefined && from && !factOf(from, context.cache) ? { team, from } : undefined);
}

/**
 * Gives an issue to the team that its label now names. Its clock and its acknowledgement stay. The old team's snooze
 * ends, since it would keep the new team from hearing of it.
 */
export function movedTo(issue: Issue, found: FoundTeam | undefined, now: number): Issue {
  const [before, team] = [issue.routingLabels.team, found?.team];
  // A team that no label gave is the one that all the members of a rollup share.
  if (!found && !issue.teamFrom) return issue;
  const moved = { ...issue, routingLabels: { ...issue.routingLabels, team }, teamFrom: found?.from };
  if (before === team || issue.state !== 'open') return moved;
  // An issue that an earlier release stored has no team, so finding its first is no move.
  if (before === undefined && !issue.teamChanges) return moved;
  const changes = new Map<string, TeamChange>(Object.entries(issue.teamChanges ?? {}));
  if (before !== undefined) changes.set(before, { at: now, ended: 'moved' });
  if (team !== undefined && ofTeam(issue.teamChanges, team)) changes.set(team, { at: now });
  const what = `moved from ${before === undefined ? 'no team' : `team ${before}`} to ${team === undefined ? 'no team' : `team ${team}`}`;
  return withEntry(
    {
      ...moved,
      snooze: team === undefined ? moved.snooze : undefined,
      teamChanges: changes.size > 0 ? Object.fromEntries(changes) : undefined,
    },
    { at: now, what },
  );
}

/** The objects that may take their team from this one's label. */
export function objectsUnder({ kind, name, cluster: home }: Fact, { cache }: TeamContext): Fact[] {
  if (kind !== 'Namespace' && kind !== 'AppProject' && kind !== 'ApplicationSet') return [];
  const isUnder = (fact: Fact): boolean => {
    if (kind === 'AppProject') return 'project' in fact && fact.project === name;
    if (fact.kind !== 'Application') return kind === 'Namespace' && fact.namespace === name;
    return (kind === 'Namespace' ? fact.destination.namespace : fact.applicationSet) === name;
  };
  const found: Fact[] = [];
  for (const cluster of cache.values()) {
    const lists =
      cluster.name === home
        ? [...cluster.facts.values()].map((facts) => facts.values())
        : kind === 'Namespace'
          ? [factsOf(cluster, 'Application')]
          : [];
    for (const facts of lists) for (const fact of facts) if (isUnder(fact)) found.push(fact);
  }
  return found;
}
