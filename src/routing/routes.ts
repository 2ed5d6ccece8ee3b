import type { Cache } from '../model/cluster.ts';
import type { Matchable } from '../model/issue.ts';
import { matches } from '../model/match.ts';
import type { Route, Settings, Silence } from '../model/settings.ts';
import { isTeamReceiver, ofTeam, receiversFor } from '../model/teams.ts';
import type { About } from '../rules/team.ts';
import { affectedOf } from './members.ts';
import { asAbout, silenceOn } from './silences.ts';
import { subscribersToIssues } from './subscribers.ts';

/** The routes that an issue matches, and the receivers that subscribe annotations add. */
export type MatchedRoutes = {
  routes: Route[];
  /** For which teams each route was taken. Undefined stands for what has no team. */
  teams: Map<Route, Set<string | undefined>>;
  subscribers: string[];
  /** Its routes say `to: []`, so it needs no fallback. */
  isToNoOne: boolean;
};

/** `members` are the issues that this one covers. */
export type RoutingContext = {
  members: Matchable[];
  cache: Cache;
  settings: Settings;
  silences: Silence[];
  now: number;
};

/** A route that names only `team.NAME` receivers is passed over for a team that has none of them. */
export function isPassedOver({ to }: Route, team: string | undefined, settings: Settings): boolean {
  const namesOnlyTeams = to.length > 0 && to.every((name) => isTeamReceiver(name, settings));
  return namesOnlyTeams && receiversFor(to, team, settings).length === 0;
}

/** The first route that matches, and the next too for as long as each says `continue`. */
export function routesFor<Each extends Route>(issue: Matchable, routes: Each[], settings: Settings): Each[] {
  const taken: Each[] = [];
  for (const route of routes) {
    if (!matches(route.match, issue) || isPassedOver(route, issue.routingLabels.team, settings)) continue;
    taken.push(route);
    if (!route.continue) break;
  }
  return taken;
}

/**
 * A parent issue takes the routes of its members, and those that it would take if it were about each member's subject.
 */
export function matchRoutes(
  issue: Matchable,
  { members, cache, settings, silences, now }: RoutingContext,
): MatchedRoutes {
  const isSilenced = (matchable: Matchable): boolean => silenceOn(matchable, silences, now) !== undefined;
  const asTeamSees = (each: About): Matchable => {
    const { team } = each.routingLabels;
    const part = each !== issue && ofTeam(settings.teams, team) ? ofTeam(issue.teamParts, team) : undefined;
    return part ? { ...asAbout(issue, each), severity: part.severity } : asAbout(issue, each);
  };
  const related = [issue, ...members, ...(issue.followsMembers ? [] : affectedOf(issue, { cache, settings }))];
  const matchables = related.map(asTeamSees).filter((matchable) => !isSilenced(matchable));
  const unsilenced = members.filter((member) => !isSilenced(member));
  const heard = unsilenced.filter((member) => !isSilenced(asAbout(issue, member)));

  const teams: MatchedRoutes['teams'] = new Map();
  /** Returns whether every one of them found a route. */
  function take(all: Matchable[], routes: Route[]): boolean {
    let isEachRouted = true;
    for (const matchable of all.filter(({ severity }) => severity !== 'info')) {
      const taken = routesFor(matchable, routes, settings);
      for (const route of taken) teams.set(route, (teams.get(route) ?? new Set()).add(matchable.routingLabels.team));
      isEachRouted &&= taken.length > 0;
    }
    return isEachRouted;
  }
  const isEachRouted = take(issue.followsMembers ? heard : [...matchables, ...unsilenced], settings.routes);
  // Such a rollup takes a route of its own only if that asks for its reason, so it never falls to a catch-all.
  // Blind clusters have that reason themselves, so their own routes have settled who hears of them.
  if (issue.followsMembers && issue.category !== 'self')
    take(
      matchables,
      settings.routes.filter(({ match }) => match.reason),
    );
  const routes = settings.routes.filter((route) => teams.has(route));
  return {
    routes,
    teams,
    subscribers: subscribersToIssues([...matchables, ...heard], { cache, settings }),
    isToNoOne: isEachRouted && routes.length > 0 && routes.every(({ to }) => to.length === 0),
  };
}
