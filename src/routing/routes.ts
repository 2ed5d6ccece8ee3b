import { CONSOLE_RECEIVER, type Route } from '../model/settings.ts';
import { matches, type Matchable } from './match.ts';

/** The first route that matches, and the next too for as long as each says `continue`. */
export function routesFor(issue: Matchable, routes: Route[]): Route[] {
  const taken: Route[] = [];
  for (const route of routes) {
    if (!matches(route.match, issue)) continue;
    taken.push(route);
    if (!route.continue) break;
  }
  return taken;
}

/** A cover reaches whoever would have heard of a member, or of the cover had it been about that member. */
export function receiversFor(issue: Matchable, members: Matchable[], routes: Route[]): string[] {
  const guises = members.flatMap((member) => [member, { ...issue, subject: member.subject, traits: member.traits }]);
  const taken = new Set(
    [issue, ...guises].flatMap((guise) => (guise.severity === 'info' ? [] : routesFor(guise, routes))),
  );
  return taken.size > 0 ? [...new Set([...taken].flatMap(({ to }) => to))] : [CONSOLE_RECEIVER];
}
