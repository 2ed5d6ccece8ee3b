import type { Fact } from './facts.ts';

/** Most terms name one fact, and a set of one would cost more memory than the fact's own entry. */
export type FactIndex = Map<string, Fact | Set<Fact>>;

export function factsUnder(index: FactIndex, term: string): Iterable<Fact> {
  const entry = index.get(term);
  return entry instanceof Set ? entry : entry ? [entry] : [];
}

export function countUnder(index: FactIndex, term: string): number {
  const entry = index.get(term);
  return entry instanceof Set ? entry.size : Number(entry !== undefined);
}

/** `replaced` is the fact's earlier self, whose place it takes. */
export function file(index: FactIndex, term: string, fact: Fact, replaced: Fact | undefined): void {
  const entry = index.get(term);
  if (entry instanceof Set) entry.add(fact);
  else index.set(term, entry && entry !== replaced && entry !== fact ? new Set([entry, fact]) : fact);
}

export function unfile(index: FactIndex, term: string, fact: Fact): void {
  const entry = index.get(term);
  if (entry === fact || (entry instanceof Set && entry.delete(fact) && entry.size === 0)) index.delete(term);
}
