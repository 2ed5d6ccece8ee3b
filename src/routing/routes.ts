import type { Route } from '../model/settings.ts';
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

/** The routes that any of an issue's guises takes, in the order of the configuration. */
export function routesForAny(guises: Matchable[], routes: Route[]): Route[] {
  const taken = new Set(guises.flatMap((guise) => (guise.severity === 'info' ? [] : routesFor(guise, routes))));
  return routes.filter((route) => taken.has(route));
}
