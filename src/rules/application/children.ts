import { MINUTE } from '../../lib/time.ts';
import { clustersAt, liveFactAt, type Cluster } from '../../model/cluster.ts';
import { listedOn } from '../../model/destination.ts';
import type { ApplicationFact } from '../../model/facts.ts';
import { issueKey } from '../../model/issue.ts';
import { objectAt } from '../../model/resource.ts';
import type { Finding } from '../../model/result.ts';
import { isVisible } from '../../model/watch.ts';
import { subjectOf, type Context } from '../rule.ts';

const LONGEST_WAIT_FOR_LIST = MINUTE;

/** Where an Application's children are, whether or not we can see them now. */
export function clustersOfChildren(app: ApplicationFact, { cluster, cache }: Context): Cluster[] {
  return app.children ? clustersAt(listedOn(app), cluster, cache) : [];
}

/**
 * The issues of the child Applications and ApplicationSets that would explain a parent's health. A parent follows its
 * children with a delay, so a child that has just recovered still counts for as long as its issue is open. So does one
 * that we have lost sight of, or each restart could send the parent while the spoke is still being listed.
 */
export function childKeys(app: ApplicationFact, context: Context): string[] {
  const earlier = new Set(context.issueAt(issueKey('health', subjectOf(app)))?.causeKeys);
  return clustersOfChildren(app, context).flatMap((cluster) => {
    const canSee = isVisible(cluster.watchStatus);
    return (app.children ?? []).flatMap((each) => {
      const { kind, namespace, name } = objectAt(each);
      const isApplication = kind === 'Application';
      const child = canSee ? liveFactAt(cluster, isApplication ? kind : 'ApplicationSet', namespace, name) : undefined;
      if (child === app) return [];
      const key = issueKey(isApplication ? 'health' : 'sync', { cluster: cluster.name, kind, namespace, name });
      const issue = context.issueAt(key);
      if (!child) return issue && earlier.has(key) ? key : [];
      const explains = child.kind === 'Application' ? child.health === app.health : child.failure !== undefined;
      return explains || (issue?.state === 'open' && earlier.has(key)) ? key : [];
    });
  });
}

/** At a start, a hub may be listed before the spoke that has the child. */
export function heldForChildren(app: ApplicationFact, context: Context): Pick<Finding, 'held' | 'reviewAt'> {
  const watches = clustersOfChildren(app, context).flatMap(({ watchStatus }) => watchStatus.watches);
  const ends = watches.flatMap(({ state, since }) => (state === 'listing' ? since + LONGEST_WAIT_FOR_LIST : []));
  const reviewAt = Math.max(0, ...ends);
  return context.now < reviewAt ? { held: true, reviewAt } : {};
}
