import { isUnreadable, type Cache, type Cluster } from '../model/cluster.ts';
import { destinationName } from '../model/destination.ts';
import type { ApplicationFact, Fact, FactKind } from '../model/facts.ts';
import type { Category, Issue, Reason, Severity, Subject } from '../model/issue.ts';
import { DELETED, EXCLUDED, UNKNOWN, type Answer, type Evaluation, type Finding } from '../model/result.ts';
import type { SelfStatus } from '../model/self-status.ts';
import type { RuleSettings, Settings } from '../model/settings.ts';
import { watchState } from '../model/watch.ts';

export type Context = {
  cache: Cache;
  cluster: Cluster;
  settings: Settings;
  selfStatus?: SelfStatus;
  now: number;
  /** The pending or open issue under a key. Rollups need it to stay whole while a fleet recovers. */
  issueAt: (key: string) => Issue | undefined;
  /** The pending and open issues of the scope that is being evaluated. */
  issuesInScope: () => Issue[];
  issuesCoveredBy: (key: string) => Issue[];
  firstCoveredBy: (key: string) => Issue | undefined;
  /** When the last issue under a key recovered, if that was within the hour. */
  recoveredAt: (key: string) => number | undefined;
};

/** What the engine, routing and the config know about a reason, so that a new one needs no change in them. */
export type ReasonDefinition = {
  category: Category;
  /** The default timer, in milliseconds. */
  for: number;
  /** How long it may hold back an open issue while it is itself pending, if not for the usual time. */
  holdsFor?: number;
  severity: Severity;
  /** For the table in docs/rules.md, in Markdown and with no full stop. */
  when: string;
  action: string;
  /** The Applications that it affects before they have issues of their own. Their teams are notified too. */
  affects?(subject: Subject, cluster: Cluster): ApplicationFact[];
  /** For a rollup, the reasons of its members' own issues. An override that lowers one lowers the rollup too. */
  memberReasons?: { argocd: Reason; flux?: Reason };
  /** Its subject is a receiver, so it is sent to the other receivers. */
  aboutReceiver?: true;
  /**
   * It depends on the age of a timestamp, so saved files raise it falsely unless `scan` is told when they were saved.
   */
  isFromAge?: true;
  /** The digest lists it here, in place of new or still open. */
  digestSection?: 'blindSpots';
};

export type Reasons<R extends Reason = Reason> = Record<R, ReasonDefinition>;

/** What a rule evaluates at one time, named as the rule likes: an Application, a Git host, a whole cluster. */
export type Target = [cluster: string, target: string];

/** When `summary` changes, the targets of the facts in `affects` are evaluated again. By default, the whole cluster is. */
export type SharedInput = { summary: string; affects?: () => Iterable<Fact> };

/** A rollup must exist before the issues that it covers. What is `last` can wait while a backlog is worked off. */
export const RULE_ORDER = ['first', 'rollup', 'normal', 'last'] as const;

/** A pure function of facts, settings and the time. A rule, a cluster and a target make a scope. */
export type Rule<R extends Reason = Reason> = {
  /** Stored in each issue's `scope`, so it never changes. */
  name: string;
  reasons: Reasons<R>;
  /** `normal` unless given. */
  order?: (typeof RULE_ORDER)[number];
  /** The targets whose results may change when this fact comes, goes or changes. */
  targets(fact: Fact, cluster: Cluster, cache: Cache): Target[];
  /** Fewer targets, for a fact that replaces another. Undefined means the targets of both. */
  targetsOfChange?(before: Fact, after: Fact, cluster: Cluster, cache: Cache): Target[] | undefined;
  /** For a rule that evaluates objects one at a time, the target that is about this object alone, if there is one. */
  ownTarget?(object: Subject): string | undefined;
  /** Targets that exist whatever the facts are. */
  fixedTargets?: string[];
  /** It also runs while the cluster's watches are down. */
  runsWhileBlind?: true;
  /**
   * What many targets in a cluster depend on. These may read the state of the watches, Namespaces, argocd-cm, the
   * controllers, and which managers exist and where they deploy. They are asked for only when one of those changes.
   */
  sharedInputs?(cluster: Cluster, cache: Cache): SharedInput[];
  evaluate(target: string, context: Context): Evaluation<R>;
};

export const NO_STATUS = 'no status to check; save it from the cluster, not from Git';

/** For one object, ask `isEnabledFor`. */
export function isOnAnywhere({ enabled, overrides = [] }: RuleSettings = {}): boolean {
  return enabled !== false || overrides.some((override) => override.enabled);
}

export function subjectOf({ cluster, kind, namespace, name }: Fact): Subject {
  return { cluster, kind, namespace, name };
}

/** The answer for an object that we have no trustworthy fact about. Only a live watch proves a deletion. */
export function answerForMissing(cluster: Cluster, kind: FactKind, namespace: string, name: string): Answer<never> {
  const state = watchState(cluster.watchStatus, kind, namespace);
  if (state === undefined) return EXCLUDED;
  return state === 'live' && !isUnreadable(cluster, { kind, namespace, name }) ? DELETED : UNKNOWN;
}

/** Rounds up to a multiple of `period`, so that periodic rules are due together and one job serves them all. */
export function nextTick(now: number, period: number): number {
  return (Math.floor(now / period) + 1) * period;
}

/** The part of a finding that says which object it is about. */
export function about(fact: Fact): Pick<Finding, 'subject' | 'routingLabels' | 'source'> {
  const { labels } = fact;
  if (fact.kind === 'ApplicationSet')
    return {
      subject: subjectOf(fact),
      routingLabels: { project: fact.project, labels },
      source: fact.repoURL ? { repoURL: fact.repoURL } : undefined,
    };
  if (fact.kind !== 'Application') return { subject: subjectOf(fact), routingLabels: { labels } };
  const { project, destination } = fact;
  const [source, ...others] = fact.sources ?? [{ repoURL: fact.repoURLs?.[0], revision: fact.revision }];
  return {
    subject: subjectOf(fact),
    routingLabels: {
      project,
      destination: destinationName(destination),
      destinationNamespace: destination.namespace,
      labels,
    },
    source: others.length > 0 ? { ...source, others } : source,
  };
}
