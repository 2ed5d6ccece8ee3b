import { groupUnderCause } from '../../engine/causes.ts';
import { applyFact, createEngine, notCheckedBy } from '../../engine/engine.ts';
import { evaluate } from '../../engine/evaluate.ts';
import { isManagerKind, refOf, type Fact, type FactKind } from '../../model/facts.ts';
import { worstFirst, type Issue } from '../../model/issue.ts';
import type { Settings } from '../../model/settings.ts';
import type { Watch } from '../../model/watch.ts';
import { splitByTeam } from '../../routing/team-parts.ts';
import type { Reader } from '../../watcher/evidence/gather.ts';
import { belongsTo, inNamespace, type IssueList } from '../issue-list.ts';
import { addEvidence } from './evidence.ts';

/** All that a scan listed in one cluster. `read` gives its whole objects, for evidence. */
export type ClusterListing = { cluster: string; watches: Watch[]; facts: Fact[]; read?: Reader };

/** Runs the service's own engine once. */
export async function evaluateListings(
  listings: ClusterListing[],
  settings: Settings,
  now: number,
  namespace?: string,
): Promise<IssueList> {
  const engine = createEngine(settings);
  const scanned = new Map<FactKind, number>();
  let isNamespaceSeen = false;
  for (const { cluster: name, watches, facts } of listings) {
    for (const fact of facts) {
      applyFact(engine, name, fact.kind, refOf(fact), fact);
      if (namespace !== undefined && !belongsTo(fact, namespace)) continue;
      isNamespaceSeen = true;
      if (isManagerKind(fact.kind)) scanned.set(fact.kind, (scanned.get(fact.kind) ?? 0) + 1);
    }
    const cluster = engine.cache.get(name);
    if (cluster) cluster.watchStatus = { watched: true, lastEventAt: now, watches };
  }
  const issues = (): Issue[] =>
    inNamespace([...engine.issueIndex.byKey.values()], namespace, engine.cache).sort(worstFirst);
  evaluate(engine, now, [groupUnderCause, splitByTeam]);
  const readers = new Map(listings.flatMap(({ cluster, read }) => (read ? [[cluster, read] as const] : [])));
  const unread = readers.size > 0 ? await addEvidence(engine, issues(), readers) : [];
  evaluate(engine, now, [groupUnderCause, splitByTeam]);

  const notChecked = [...notCheckedBy(engine), ...unread];
  if (namespace !== undefined && !isNamespaceSeen) {
    notChecked.unshift({ what: `Namespace ${namespace}`, why: 'nothing that was read is in it or deploys to it' });
  }
  return { issues: issues(), notChecked, now, scanned };
}
