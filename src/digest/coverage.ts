import { fleetIgnores } from '../argocd/ignore-rules.ts';
import type { Engine } from '../engine/engine.ts';
import { fitsAny } from '../lib/glob.ts';
import { clustersAt, factsOf, type Cache } from '../model/cluster.ts';
import { destinationName } from '../model/destination.ts';
import type { DigestCoverage } from '../model/digest.ts';
import type { Category, RoutingLabels, Subject } from '../model/issue.ts';
import { matches } from '../model/match.ts';
import type { Matcher } from '../model/settings.ts';
import { coverageByNamespace } from '../rules/coverage/share.ts';
import { about } from '../rules/rule.ts';

const NAMESPACES_LISTED = 10;

/** Whether the matcher selects this object, leaving aside its severity, reason and category. */
function isAbout(match: Matcher, object: { subject: Subject; routingLabels: RoutingLabels }): boolean {
  const anyIssue = { severity: 'info', reason: 'OutOfSync', category: 'drift' } as const;
  return matches({ ...match, severity: undefined, reason: undefined, category: undefined }, { ...anyIssue, ...object });
}

function takes({ category: globs }: Matcher, category: Category): boolean {
  return !globs || fitsAny(globs, category);
}

/** A namespace has no project, so a team's namespaces are those that its Applications deploy to. */
function deployedTo(cache: Cache, match: Matcher): Set<string> {
  const namespaces = new Set<string>();
  for (const hub of cache.values()) {
    for (const app of factsOf(hub, 'Application')) {
      if (!isAbout(match, about(app))) continue;
      for (const { name } of clustersAt(destinationName(app.destination), hub, cache)) {
        namespaces.add(`${name}/${app.destination.namespace}`);
      }
    }
  }
  return namespaces;
}

export function coverageFor({ cache, settings }: Engine, match: Matcher): DigestCoverage | null {
  if (!takes(match, 'coverage')) return null;
  const namespaces = deployedTo(cache, match);
  const shares = coverageByNamespace(cache, settings).filter(({ cluster, namespace }) => {
    const subject = { cluster, kind: 'Namespace', namespace, name: namespace };
    return (
      namespaces.has(`${cluster}/${namespace}`) ||
      isAbout(match, { subject, routingLabels: { destinationNamespace: namespace } })
    );
  });
  if (shares.length === 0) return null;
  const gaps = shares.filter(({ managed, judged }) => managed < judged);
  return {
    managed: shares.reduce((sum, { managed }) => sum + managed, 0),
    judged: shares.reduce((sum, { judged }) => sum + judged, 0),
    namespaces: shares.length,
    withGaps: gaps.length,
    gaps: gaps.slice(0, NAMESPACES_LISTED),
  };
}

export function ignoreRulesText({ cache }: Engine, match: Matcher): string | null {
  if (!takes(match, 'ignore')) return null;
  return fleetIgnores(cache, (app) => isAbout(match, about(app)))?.text ?? null;
}
