import { fleetIgnores } from '../argocd/ignore-rules.ts';
import { notCheckedBy, type Engine } from '../engine/engine.ts';
import { fitsAny } from '../lib/glob.ts';
import { clustersAt, factsOf } from '../model/cluster.ts';
import { destinationName } from '../model/destination.ts';
import type { DigestCoverage } from '../model/digest.ts';
import type { Category, NotChecked } from '../model/issue.ts';
import { matches } from '../model/match.ts';
import type { Matcher } from '../model/settings.ts';
import { coverageByNamespace } from '../rules/coverage/share.ts';
import { about } from '../rules/rule.ts';
import { factOf, findTeam, withTeam, type About, type TeamContext } from '../rules/team.ts';

const NAMESPACES_LISTED = 10;

/** Whether the matcher selects this object, leaving aside its severity, reason and category. */
function isAbout(match: Matcher, given: About, context: TeamContext): boolean {
  const object = match.team ? withTeam(given, context) : given;
  const anyIssue = { severity: 'info', reason: 'OutOfSync', category: 'drift' } as const;
  return matches({ ...match, severity: undefined, reason: undefined, category: undefined }, { ...anyIssue, ...object });
}

function takes({ category: globs }: Matcher, category: Category): boolean {
  return !globs || fitsAny(globs, category);
}

/** A namespace has no project, so a team's namespaces are those that its Applications deploy to. */
function deployedTo(engine: Engine, match: Matcher): Set<string> {
  const { cache } = engine;
  const namespaces = new Set<string>();
  for (const hub of cache.values()) {
    for (const app of factsOf(hub, 'Application')) {
      if (!isAbout(match, about(app), engine)) continue;
      for (const { name } of clustersAt(destinationName(app.destination), hub, cache)) {
        namespaces.add(`${name}/${app.destination.namespace}`);
      }
    }
  }
  return namespaces;
}

export function coverageFor(engine: Engine, match: Matcher): DigestCoverage | null {
  if (!takes(match, 'coverage')) return null;
  const namespaces = deployedTo(engine, match);
  const shares = coverageByNamespace(engine.cache, engine.settings).filter(({ cluster, namespace }) => {
    const subject = { cluster, kind: 'Namespace', namespace, name: namespace };
    return (
      namespaces.has(`${cluster}/${namespace}`) ||
      isAbout(match, { subject, routingLabels: { destinationNamespace: namespace } }, engine)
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

export function ignoreRulesText(engine: Engine, match: Matcher): string | null {
  if (!takes(match, 'ignore')) return null;
  return fleetIgnores(engine.cache, (app) => isAbout(match, about(app), engine))?.text ?? null;
}

/** A note about one object ends with it, as `Kind namespace/name` or as a rule's target, and may name its cluster. */
const OBJECT_NOTE = /(?:^| for | of )(?:([A-Z]\w*)[ /])?([^ /]+)\/([^ /]+)(?: in (\S+))?$/;
const NAMESPACE_NOTE = /^(Namespace) ()([^ /]+)(?: in (\S+))?$/;

/** The teams of the object that a note names. Only the target of an Application's rule leaves out the kind. */
function teamsOfNote({ what }: NotChecked, engine: Engine): (string | undefined)[] {
  const { cache } = engine;
  const [, kind = 'Application', namespace = '', name, inCluster] =
    NAMESPACE_NOTE.exec(what) ?? OBJECT_NOTE.exec(what) ?? [];
  if (name === undefined) return [];
  return (inCluster ? [inCluster] : [...cache.keys()]).flatMap((cluster) => {
    const subject = { cluster, kind, namespace, name };
    // An object that is not watched, or could never be read, is its Namespace's. Without a label there it may be anyone's.
    const team = findTeam({ subject, routingLabels: { destinationNamespace: namespace } }, engine)?.team;
    return team !== undefined || factOf(subject, cache) ? [team] : [];
  });
}

/** A team is told of what could not be checked in a whole cluster, and of its own objects. */
export function notCheckedFor(engine: Engine, { team: globs }: Matcher): NotChecked[] {
  return notCheckedBy(engine).filter((note) => {
    if (!globs) return true;
    const teams = teamsOfNote(note, engine);
    return teams.length === 0 || teams.some((team) => fitsAny(globs, team));
  });
}
