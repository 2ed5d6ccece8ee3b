import { errorSignatures, KINDS } from '../kinds/index.ts';
import { addTo, removeFrom } from '../lib/multimap.ts';
import { by, indexFor, type Cache, type Cluster, type ClusterLinks, type FactIndex } from '../model/cluster.ts';
import { aliasesOf, listedOn } from '../model/destination.ts';
import { isManager, type Fact, type FactKind } from '../model/facts.ts';
import type { ClusterSettings } from '../model/settings.ts';
import { NOT_WATCHED } from '../model/watch.ts';
import { parentIndexKeys } from './teams.ts';

function indexKeysOf(fact: Fact): string[] {
  // The probe's results are the one kind of fact that is not watched.
  if (fact.kind === 'AdmissionProbe') return fact.warnings.map(({ id }) => by.warning(id));
  const own = parentIndexKeys(fact).concat(KINDS[fact.kind].indexKeys?.(fact) ?? []);
  const errors = errorSignatures(fact);
  return errors.length > 0 ? [...own, ...errors.map(({ signature }) => by.error(signature))] : own;
}

export function createCache(clusters: ClusterSettings[]): Cache {
  const links: ClusterLinks = { named: new Map(), deploying: new Map(), claims: new Map() };
  for (const settings of clusters) for (const alias of aliasesOf(settings)) addTo(links.named, alias, settings.name);
  return new Map(
    clusters.map((settings) => [
      settings.name,
      {
        ...settings,
        aliases: aliasesOf(settings),
        watchStatus: NOT_WATCHED,
        facts: new Map(),
        index: new Map(),
        links,
        evidence: new Map(),
        unreadable: new Map(),
        unindexed: new Map(),
      },
    ]),
  );
}

/** Stores a fact, or removes it when `fact` is undefined. Returns the one that it replaces. If it throws, nothing has changed. */
export function setFact(cluster: Cluster, kind: FactKind, ref: string, fact: Fact | undefined): Fact | undefined {
  let facts = cluster.facts.get(kind);
  if (!facts) cluster.facts.set(kind, (facts = new Map()));
  const previous = facts.get(ref);
  if (fact) {
    const indexKeys = indexKeysOf(fact);
    facts.set(ref, fact);
    for (const indexKey of indexKeys) addToIndex(indexFor(cluster, indexKey), indexKey, fact, previous);
  } else {
    facts.delete(ref);
  }
  if (previous && previous !== fact)
    for (const indexKey of indexKeysOf(previous)) removeFromIndex(indexFor(cluster, indexKey), indexKey, previous);
  for (const each of [previous, fact]) if (each && isManager(each)) updateLink(cluster, listedOn(each));
  return previous;
}

function updateLink({ name, index, links }: Cluster, destination: string): void {
  if (!links.named.has(destination)) return;
  (index.has(by.destination(destination)) ? addTo : removeFrom)(links.deploying, destination, name);
}

/** `replaced` is the previous version of the fact. */
function addToIndex(index: FactIndex, indexKey: string, fact: Fact, replaced: Fact | undefined): void {
  const entry = index.get(indexKey);
  if (entry instanceof Set) entry.add(fact);
  else index.set(indexKey, entry && entry !== replaced && entry !== fact ? new Set([entry, fact]) : fact);
}

function removeFromIndex(index: FactIndex, indexKey: string, fact: Fact): void {
  const entry = index.get(indexKey);
  if (entry === fact || (entry instanceof Set && entry.delete(fact) && entry.size === 0)) index.delete(indexKey);
}
