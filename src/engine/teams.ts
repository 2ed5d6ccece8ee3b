import { fitsAny } from '../lib/glob.ts';
import { by, lookUp, remoteHubsOf } from '../model/cluster.ts';
import type { Fact } from '../model/facts.ts';
import { withEntry, type Issue } from '../model/issue.ts';
import type { Settings } from '../model/settings.ts';
import { ofTeam, type TeamChange } from '../model/teams.ts';
import { factOf, findTeam, type About, type FoundTeam, type TeamContext } from '../rules/team.ts';

type MoveContext = { settings: Settings; now: number };

/** An issue keeps its team when the object with the label is deleted, as its Namespace may be in the same accident. */
export function teamFor(about: About, issue: Issue | undefined, context: TeamContext): FoundTeam | undefined {
  const found = findTeam(about, context);
  const team = issue?.routingLabels.team;
  const from = issue?.teamFrom;
  return found ?? (team !== undefined && from && !factOf(from, context.cache) ? { team, from } : undefined);
}

/**
 * Gives an issue to the team that its label now names, with its clock. No one's earlier click may keep the new team from
 * being paged: a snooze ends, and an acknowledgement stays on the issue but does not hold for that team.
 */
export function movedTo(issue: Issue, found: FoundTeam | undefined, { settings, now }: MoveContext): Issue {
  const [before, team] = [issue.routingLabels.team, found?.team];
  // A team that no label gave is the one that all the members of a rollup share.
  if (!found && !issue.teamFrom) return issue;
  const moved = { ...issue, routingLabels: { ...issue.routingLabels, team }, teamFrom: found?.from };
  if (before === team || issue.state !== 'open') return moved;
  // A release that knew no teams stored it, so it may have had this label all along.
  if (before === undefined && !issue.beganWithNoTeam && !issue.teamChanges) return moved;
  const changes = new Map<string, TeamChange>(Object.entries(issue.teamChanges ?? {}));
  if (before !== undefined) changes.set(before, { at: now, ended: 'moved' });
  if (team !== undefined && ofTeam(issue.teamChanges, team)) changes.set(team, { at: now });
  const what = `moved from ${before === undefined ? 'no team' : `team ${before}`} to ${team === undefined ? 'no team' : `team ${team}`}`;
  const next = withEntry(
    { ...moved, teamChanges: changes.size > 0 ? Object.fromEntries(changes) : undefined },
    { at: now, what },
  );
  if (team === undefined || !isRoutedByTeam(team, settings)) return next;
  const teamStates = issue.ack ? { [team]: {}, ...issue.teamStates } : issue.teamStates;
  return { ...next, snooze: undefined, teamStates };
}

/** A label that happens to be called `team` changes nothing under a configuration that does not route by it. */
function isRoutedByTeam(team: string, settings: Settings): boolean {
  return (
    ofTeam(settings.teams, team) !== undefined ||
    settings.routes.some(({ match }) => match.team && fitsAny(match.team, team))
  );
}

/** The objects that may take their team from this one's label. */
export function objectsUnder({ kind, name, cluster: home }: Fact, { cache }: TeamContext): Fact[] {
  const cluster = cache.get(home);
  if (!cluster) return [];
  if (kind === 'ApplicationSet') return lookUp(cluster, by.applicationSet(name));
  if (kind === 'AppProject') return [...lookUp(cluster, by.project(name)), ...lookUp(cluster, by.setsOfProject(name))];
  if (kind !== 'Namespace') return [];
  const deployed = [cluster, ...remoteHubsOf(cluster, cache)].flatMap((hub) => lookUp(hub, by.deployingTo(name)));
  return [...deployed, ...lookUp(cluster, by.namespace(name))];
}

/** The index keys under which `objectsUnder` finds a fact. A Pod has no team, and its workload is found by itself. */
export function parentIndexKeys(fact: Fact): string[] {
  if (fact.kind === 'Application') {
    const { destination, applicationSet } = fact;
    return [
      by.deployingTo(destination.namespace ?? ''),
      ...(applicationSet ? [by.applicationSet(applicationSet)] : []),
    ];
  }
  if (fact.kind === 'Pod' || !fact.namespace) return [];
  const project = fact.kind === 'ApplicationSet' && fact.project;
  return [by.namespace(fact.namespace), ...(project ? [by.setsOfProject(project)] : [])];
}
