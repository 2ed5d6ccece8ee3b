import type { ApplicationFact, Dating, Fact, Signal, Stamps, Trail } from '../model/facts.ts';

/** A signal now, with the time of its last change if the object tells it. */
export type Reading = { signal: Signal; since?: number; exact?: boolean };

/** `watched` means that the object came as a watch event, so whatever changed has only just changed. */
export type Moment = { now: number; watched: boolean };

const TRAIL_LENGTH = 8;

export function driftReading({ sync }: ApplicationFact): Reading {
  return { signal: sync === 'OutOfSync' ? 'bad' : sync === 'Synced' ? 'clear' : 'unknown' };
}

function readingsOf(fact: Fact): Record<string, Reading> {
  if (fact.kind === 'Application') return { drift: driftReading(fact) };
  if (fact.kind !== 'Pod' && 'controller' in fact && fact.controller) {
    const { ready, desired, deleted } = fact.controller;
    return {
      stalled: { signal: ready === 0 || desired === 0 || deleted ? 'bad' : 'clear' },
    };
  }
  return {};
}

function appended(trail: Trail, at: number, signal: Signal, dating: Dating): Trail {
  // Marks are applied by time, so no two may share one.
  const after = (trail.at(-1)?.[0] ?? -Infinity) + 1;
  return [...trail.slice(1 - TRAIL_LENGTH), [Math.max(at, after), signal, dating]];
}

function extended(trail: Trail, { signal, since, exact }: Reading, { now, watched }: Moment, isNew: boolean): Trail {
  const last = trail.at(-1)?.[1];
  if (signal === last || (last === undefined && (signal === 'clear' || signal === 'unknown'))) return trail;
  // An object can be created with a past, as when it is restored from a backup.
  const hasPast = isNew && since !== undefined;
  if (watched && !hasPast) return appended(trail, now, signal, 'watched');
  return appended(trail, Math.min(since ?? now, now), signal, since !== undefined && exact ? 'dated' : 'seen');
}

function lastSyncedAt({ operation }: ApplicationFact): number | undefined {
  return operation?.phase === 'Succeeded' && !operation.dryRun ? operation.finishedAt : undefined;
}

/** What to remember about an object, given what was remembered. `previous` is undefined at first sight. */
export function stampsFor(fact: Fact, previous: Stamps | undefined, moment: Moment): Stamps {
  const stamps: Stamps = {};
  const trails = { ...previous?.trails };
  if (fact.kind === 'Application') {
    stamps.syncedAt = lastSyncedAt(fact) ?? previous?.syncedAt;
    const last = trails.drift?.at(-1);
    const missedSync = !moment.watched && stamps.syncedAt !== previous?.syncedAt;
    if (trails.drift && last && missedSync && stamps.syncedAt !== undefined && stamps.syncedAt > last[0]) {
      // The drift that we knew probably ended with that sync, so a pending clock starts again.
      trails.drift = appended(trails.drift, Math.min(stamps.syncedAt, moment.now), 'clear', 'seen');
    }
  }
  for (const [name, reading] of Object.entries(readingsOf(fact))) {
    const trail = extended(trails[name] ?? [], reading, moment, previous === undefined);
    if (trail.length > 0) (stamps.trails ??= {})[name] = trail;
  }
  return stamps;
}
