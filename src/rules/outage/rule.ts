import { explained } from '../../argocd/error-text.ts';
import { isOptedOut } from '../../argocd/install.ts';
import { hostOf, repositoryName } from '../../argocd/sources.ts';
import { comparisonError } from '../../kinds/application/signals.ts';
import { count, someOf } from '../../lib/text.ts';
import { MINUTE } from '../../lib/time.ts';
import { by, isUnreadable, lookUp, type Cluster } from '../../model/cluster.ts';
import { ARGO_REDIS, REPO_SERVER, type ApplicationFact, type Outage } from '../../model/facts.ts';
import { wasRouted } from '../../model/issue.ts';
import { CLEAR, found, UNKNOWN, type Answer, type Evaluation } from '../../model/result.ts';
import { affectedLine, FEWEST_IN_ROLLUP } from '../../model/rollup.ts';
import { badSince, type Onset } from '../../model/transitions.ts';
import { canRead } from '../../model/watch.ts';
import type { Context, Reasons, Rule } from '../rule.ts';
import { comparisonIssueOf, outageKey, outageKeys, outageSubject } from './keys.ts';

const REASONS = {
  SourceUnreachable: {
    category: 'comparison',
    for: 10 * MINUTE,
    severity: 'critical',
    when: '3 or more Applications cannot reach or log in to one Git or Helm host, the repo server or its Redis',
    action: 'Check the host, the network and the credentials',
    memberReasons: { argocd: 'ComparisonError', flux: 'FluxSourceFailed' },
  },
  DestinationUnreachable: {
    category: 'comparison',
    for: 10 * MINUTE,
    severity: 'critical',
    when: '3 or more cannot reach one destination cluster',
    action: 'Check its API server and its credentials in Argo CD',
    memberReasons: { argocd: 'ComparisonError' },
  },
} satisfies Reasons;

type OutageReason = keyof typeof REASONS;

/** Applications notice that a host is back at their next comparison, which by default is at most this far off. */
const RECOVERY_ROUND = 6 * MINUTE;

function actionFor({ kind, name }: Outage): string {
  if (kind === 'Destination')
    return "Check the cluster's API server, the network path to it, and its credentials in Argo CD.";
  if (name === ARGO_REDIS)
    return "Check Argo CD's Redis pod and its password, then restart the repo server and the controller.";
  return name === REPO_SERVER
    ? 'Check that the argocd-repo-server pods are Ready and not overloaded.'
    : 'Check the host, the network path from the repo server, and the repository credentials.';
}

/** The repositories that the host refuses, if that is all that is wrong and it is known to serve another. */
function refusedRepositories(
  host: string,
  apps: ApplicationFact[],
  cluster: Cluster,
): { names: string[]; servesOthers: boolean } {
  if (!apps.every(({ outage }) => outage?.refused)) return { names: [], servesOthers: false };
  const names = new Set(apps.flatMap(({ outage }) => outage?.refused ?? []));
  const isServed = ({ sync, outage, repoURLs = [] }: ApplicationFact): boolean =>
    sync !== 'Unknown' && !outage && repoURLs.some((url) => hostOf(url) === host && !names.has(repositoryName(url)));
  return { names: [...names].sort(), servesOthers: lookUp<ApplicationFact>(cluster, by.repoHost(host)).some(isServed) };
}

function whatFails({ kind, name }: Outage, refused: string[], servesOthers: boolean): string {
  if (kind === 'Destination') return `reach or log in to cluster ${name}`;
  if (name === ARGO_REDIS) return 'use its Redis';
  if (servesOthers) return `log in to ${refused.length === 1 ? 'repository' : 'repositories'} ${someOf(refused, 3)}`;
  return `${refused.length > 0 ? 'log in to' : 'reach or log in to'} ${name}`;
}

/** An Application that was already failing with another error dates the outage from when its error changed. */
function onsetOf(app: ApplicationFact, context: Context): Onset | undefined {
  const { issueAt, now } = context;
  const wasFailing = comparisonIssueOf(app, context)?.causeKeys.some(
    (key) => issueAt(key)?.subject.kind === 'Error' && issueAt(key)?.state === 'open',
  );
  return wasFailing ? { at: now, exact: true } : badSince(app.history?.transitions?.comparison);
}

function answerFor(outage: Outage, key: string, context: Context): Answer<OutageReason> {
  const { cluster } = context;
  const all = lookUp<ApplicationFact>(cluster, by.outage(outage)).filter(
    (app) => !isOptedOut(app, cluster) && outageKeys(app, context)[0] === key,
  );
  const apps = all.filter(
    (app) => canRead(cluster.watchStatus, 'Application', app.namespace) && !isUnreadable(cluster, app),
  );
  if (apps.length < FEWEST_IN_ROLLUP) {
    // A member whose error is gone has not recovered until Argo CD reports it Synced or OutOfSync.
    const unrecovered = context.issuesCoveredBy(key).filter(({ clearSince }) => clearSince === undefined);
    const own = unrecovered.filter(({ causeKeys }) => causeKeys[0] === key);
    if (Math.max(all.length, own.length) >= FEWEST_IN_ROLLUP) return UNKNOWN;
    return { answer: 'clear', settle: unrecovered.length > 0 ? RECOVERY_ROUND : 0 };
  }
  const wasTold = (app: ApplicationFact): boolean => {
    const issue = comparisonIssueOf(app, context);
    return issue !== undefined && wasRouted(issue) && issue.clearSince === undefined;
  };
  // Each one's own message already gives the error, so a new rollup would only repeat them.
  if (!context.issueAt(key) && apps.every(wasTold)) return CLEAR;
  const { names: refused, servesOthers } = refusedRepositories(outage.name, apps, cluster);
  const [onlyRefused] = servesOthers && refused.length === 1 ? refused : [];
  const repoURLs = new Set(apps.map((app) => app.repoURLs?.[0]));
  apps.sort((a, b) => (a.name < b.name ? -1 : 1));
  const onsets = apps
    .map((app) => onsetOf(app, context))
    .filter((onset) => onset !== undefined)
    .sort((a, b) => a.at - b.at);
  const { why, details } = explained(apps[0] && comparisonError(apps[0])?.message);
  // An error from Argo CD's own parts quotes the repository that it was reading, which is not at fault.
  const isArgoPart = outage.name === ARGO_REDIS || outage.name === REPO_SERVER;
  return found({
    reason: outage.kind === 'Source' ? 'SourceUnreachable' : 'DestinationUnreachable',
    subject: outageSubject(cluster.name, { ...outage, name: onlyRefused ?? outage.name }),
    followsMembers: servesOthers,
    source: repoURLs.size === 1 ? { repoURL: apps[0]?.repoURLs?.[0] } : undefined,
    routingLabels: outage.kind === 'Destination' ? { destination: outage.name } : {},
    onset: onsets[FEWEST_IN_ROLLUP - 1],
    affected: apps.length,
    objects: apps,
    description: {
      what: `Argo CD has been unable to ${whatFails(outage, refused, servesOthers)}`,
      why: `, so ${count(apps.length, 'Application')} cannot be compared or synced${isArgoPart ? '' : why}`,
      action: servesOthers
        ? 'Renew the credentials that Argo CD has for it. Other repositories on the host work.'
        : actionFor(outage),
      details: [
        ...(isArgoPart ? [`For example${why}`] : []),
        ...(refused.length > 0 && !servesOthers ? [`Refused: ${someOf(refused, 3)}`] : []),
        affectedLine(apps.map(({ name }) => name)),
        ...details,
      ],
    },
  });
}

function evaluateOutage(target: string, context: Context): Evaluation<OutageReason> {
  const [kind, ...name] = target.split('/');
  const outage = { kind: kind as Outage['kind'], name: name.join('/') };
  const key = outageKey(context.cluster.name, outage);
  return { results: [{ key, ...answerFor(outage, key, context) }] };
}

/** Rolls up the Applications that cannot reach one Git or Helm host, or one destination. */
export const outageRule: Rule<OutageReason> = {
  name: 'outage',
  reasons: REASONS,
  order: 'rollup',
  targets: (fact) =>
    fact.kind === 'Application' && fact.outage ? [[fact.cluster, `${fact.outage.kind}/${fact.outage.name}`]] : [],
  evaluate: evaluateOutage,
};
