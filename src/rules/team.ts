import { installNamespaces, projectOf } from '../argocd/install.ts';
import { KINDS } from '../kinds/index.ts';
import { clustersAt, factAt, type Cache, type Cluster } from '../model/cluster.ts';
import { destinationName } from '../model/destination.ts';
import type { Fact, FactKind } from '../model/facts.ts';
import type { Issue, Subject } from '../model/issue.ts';
import { receiverNamed, type Settings } from '../model/settings.ts';
import { ofTeam } from '../model/teams.ts';
import { subjectOf } from './rule.ts';

/** What a finding or an issue is about. */
export type About = Pick<Issue, 'subject' | 'routingLabels' | 'application'>;

export type TeamContext = { cache: Cache; settings: Settings };

/** `from` is the object that has the label. */
export type FoundTeam = { team: string; from: Subject };

export function factOf({ cluster: name, kind, namespace, name: object }: Subject, cache: Cache): Fact | undefined {
  const cluster = cache.get(name);
  return cluster && factAt(cluster, kind as FactKind, namespace, object);
}

export function teamLabelOf(object: Pick<Fact, 'labels'> | undefined, { teamLabel }: Settings): string | undefined {
  return ofTeam(object?.labels, teamLabel) || undefined;
}

/** The objects whose label counts when this one has none, nearest first. */
function parentsOf(fact: Fact, cluster: Cluster, cache: Cache): (Fact | undefined)[] {
  if (fact.kind === 'Application') {
    const { applicationSet, destination, namespace } = fact;
    return [
      applicationSet === undefined ? undefined : factAt(cluster, 'ApplicationSet', namespace, applicationSet),
      projectOf(fact, cluster),
      // A namespace of the same name in the hub says nothing about one in another cluster.
      ...clustersAt(destinationName(destination), cluster, cache).map((each) =>
        factAt(each, 'Namespace', '', destination.namespace ?? ''),
      ),
    ];
  }
  const project = fact.kind === 'ApplicationSet' ? fact.project : undefined;
  if (project === undefined) return [];
  return [fact.namespace, ...installNamespaces(cluster)].map((each) => factAt(cluster, 'AppProject', each, project));
}

function firstLabelled(facts: (Fact | undefined)[], settings: Settings): FoundTeam | undefined {
  for (const fact of facts) {
    const team = teamLabelOf(fact, settings);
    if (fact && team) return { team, from: subjectOf(fact) };
  }
  return undefined;
}

/**
 * The label on the object, else on the Application that it is routed like, its ApplicationSet, its AppProject or its
 * Namespace. A failing receiver is its own team's issue, and a rollup is no one's.
 */
export function findTeam(
  { subject, routingLabels, application }: About,
  { cache, settings }: TeamContext,
): FoundTeam | undefined {
  if (subject.kind === 'Receiver') {
    const team = receiverNamed(settings, subject.name)?.team;
    return team === undefined ? undefined : { team, from: subject };
  }
  const object = factOf(subject, cache);
  const own = firstLabelled([object], settings);
  if (own) return own;
  const app = application && factOf(application, cache);
  const child = app ?? object;
  const hub = child && cache.get(child.cluster);
  const isInNamespace =
    subject.kind !== 'Application' && (Object.hasOwn(KINDS, subject.kind) || routingLabels.destinationNamespace);
  const namespace = isInNamespace
    ? factOf({ cluster: subject.cluster, kind: 'Namespace', namespace: '', name: subject.namespace }, cache)
    : undefined;
  return firstLabelled([app, ...(hub ? parentsOf(child, hub, cache) : []), namespace], settings);
}

export function withTeam<Thing extends About>(about: Thing, context: TeamContext): Thing {
  const team = about.routingLabels.team ?? findTeam(about, context)?.team;
  return team === undefined ? about : { ...about, routingLabels: { ...about.routingLabels, team } };
}
