import { hash } from 'node:crypto';
import { errorReader } from '../argocd/read-error.ts';
import { whyItFailed } from '../lib/failure.ts';
import { fields, type Fields } from '../lib/fields.ts';
import { UserError } from '../lib/user-error.ts';
import type { CustomCheck } from '../model/custom-rule.ts';
import {
  isWorkload,
  refOf,
  type Compared,
  type Fact,
  type FactHistory,
  type FactWrite,
  type WatchedKind,
} from '../model/facts.ts';
import type { ErrorTextMode } from '../model/settings.ts';
import { dependsOnTime, isComparedSinceSync } from './application/deployments.ts';
import { readEventBytes } from './application/event-bytes.ts';
import { recordDeployments } from './deployment-records.ts';
import { KINDS } from './index.ts';
import type { KindModule, Observation } from './kind.ts';
import { readMetadata } from './metadata.ts';
import { onlyWaits, withoutLastSpell, withReading } from './transitions.ts';
import { verdictRecorder } from './verdicts.ts';

/** An API server allows less. A saved file can hold anything. */
const LONGEST_REF = 1024;

/** Just enough of a stored fact to tell what an event changes. Only a controller is kept whole. */
type Known = {
  uid?: string;
  digest: string;
  reconciledAt?: number;
  history?: FactHistory;
  controller?: Fact;
  /** The digest of an Application's last event, if reading that changed nothing but `reconciledAt` and `isPolled`. */
  eventDigest?: string;
};

/** Turns the objects of one list and watch into the writes that keep the store in step with them. */
export type Tracker = {
  /** Loads a fact that an earlier watcher stored. */
  recall(fact: Fact): void;
  listStarted(): void;
  /** `line` is the watch event that brought the object. */
  saw(object: unknown, observation: Observation, line?: Buffer): FactWrite[];
  /** Takes in an event from its bytes, if `saw` would find only a later `reconciledAt`. Otherwise it does nothing. */
  skim(line: Buffer, now: number): (Compared & { resourceVersion: string }) | undefined;
  sawDeleted(object: unknown, observation: Observation): FactWrite[];
  /** Removes whatever the list did not hold. */
  listEnded(now: number): FactWrite[];
  size(): number;
  /** Why each object that threw cannot be read. It is the same value until that changes. */
  unreadable(): Record<string, string> | undefined;
};

/** Leaves out `reconciledAt`, by blanking it for a moment: a copy of the fact would cost as much as the hash. */
function hashOf(fact: Fact & { reconciledAt?: number }): string {
  const { reconciledAt } = fact;
  if (reconciledAt !== undefined) fact.reconciledAt = 0;
  const digest = hash('sha1', JSON.stringify(fact), 'base64');
  if (reconciledAt !== undefined) fact.reconciledAt = reconciledAt;
  return digest;
}

function knownOf(fact: Fact): Known {
  return {
    uid: fact.uid,
    digest: hashOf(fact),
    reconciledAt: fact.kind === 'Application' ? fact.reconciledAt : undefined,
    history: fact.history,
    controller: isWorkload(fact) && fact.controller ? fact : undefined,
    eventDigest: undefined,
  };
}

/** The first comparison that we see sets `isPolled`. No later update reads that, so it need not be parsed twice. */
function isOnlyNewlyPolled(fact: Fact, before: Known | undefined): boolean {
  const deployments = fact.history?.deployments;
  if (!before || !deployments?.isPolled || before.history?.deployments?.isPolled) return false;
  const history = { ...fact.history, deployments: { ...deployments, isPolled: undefined } };
  return hashOf({ ...fact, history }) === before.digest;
}

function eventDigestOf(fact: Fact, line: Buffer): string | undefined {
  if (fact.kind !== 'Application' || !isComparedSinceSync(fact)) return undefined;
  const bytes = readEventBytes(line);
  return bytes && bytes.reconciledAt === fact.reconciledAt && bytes.isUnambiguous() ? bytes.digest() : undefined;
}

/** `previous` is undefined for an object that is new to us. */
function recordHistory(
  kind: KindModule,
  fact: Fact,
  previous: FactHistory | undefined,
  observation: Observation,
): void {
  const history = kind.remember?.(fact, previous, observation) ?? { transitions: previous?.transitions };
  fact.history = history;
  let waiting = previous?.waiting ?? [];
  for (const [name, reading] of Object.entries(kind.signals?.(fact) ?? {})) {
    const before = history.transitions?.[name] ?? [];
    const waited = waiting.includes(name);
    const after = withReading(before, reading, observation, previous === undefined);
    const transitions = waited && reading.signal === 'clear' ? withoutLastSpell(after, before) : after;
    if (onlyWaits(before, reading, waited) !== waited)
      waiting = waited ? waiting.filter((each) => each !== name) : [...waiting, name];
    if (transitions.length > 0) history.transitions = { ...history.transitions, [name]: transitions };
  }
  if (waiting.length > 0) history.waiting = waiting;
}

export function createTracker(
  cluster: string,
  kind: WatchedKind,
  errorText?: ErrorTextMode,
  customRules: CustomCheck[] = [],
): Tracker {
  const recordVerdicts = verdictRecorder(kind, customRules);
  const maySkim = kind === 'Application' && !customRules.some((rule) => rule.kind === kind && rule.when.readsVolatile);
  const known = new Map<string, Known>();
  let unlisted = new Set<string>();
  /** This watcher or an earlier one has, so an object that is not known has appeared since. */
  let hasListed = false;
  const failures = new Map<string, string>();
  let unreadable: Record<string, string> | undefined;

  /** An object that throws causes no write, so what was last stored about it stays. */
  function isolated(ref: string, read: () => FactWrite[]): FactWrite[] {
    try {
      if (ref.length > LONGEST_REF) throw new UserError(`its namespace and name are over ${LONGEST_REF} characters`);
      const writes = read();
      if (failures.delete(ref)) unreadable = undefined;
      return writes;
    } catch (error) {
      const why = whyItFailed(error);
      if (failures.get(ref) !== why) unreadable = undefined;
      failures.set(ref, why);
      return [];
    }
  }

  function put(fact: Fact, observation: Observation, object?: Fields, line?: Buffer): FactWrite[] {
    const ref = refOf(fact);
    const before = known.get(ref);
    const previous = before && before.uid === fact.uid ? (before.history ?? {}) : undefined;
    recordHistory(KINDS[kind], fact, previous, observation);
    const reconciledBefore = before?.reconciledAt;
    if (object) recordDeployments(KINDS[kind], fact, object, previous, { ...observation, reconciledBefore }, hasListed);
    if (object) recordVerdicts?.(fact, object, previous?.verdicts, observation);
    const after = knownOf(fact);
    const quiet = after.digest === before?.digest;
    const isNewlyPolled = isOnlyNewlyPolled(fact, before);
    if (line && maySkim && (quiet || isNewlyPolled)) after.eventDigest = eventDigestOf(fact, line);
    known.set(ref, after);
    if (isNewlyPolled) return [{ ref, fact, isNewlyPolled }];
    return quiet && after.reconciledAt === before?.reconciledAt ? [] : [{ ref, fact, quiet }];
  }

  function remove(ref: string): FactWrite[] {
    return known.delete(ref) ? [{ ref }] : [];
  }

  function deleted(ref: string, observation: Observation): FactWrite[] {
    if (failures.delete(ref)) unreadable = undefined;
    const fact = known.get(ref)?.controller;
    if (!fact || !isWorkload(fact) || !fact.controller) return remove(ref);
    return put({ ...fact, controller: { ...fact.controller, deleted: true } }, observation);
  }

  return {
    // A newer `reconciledAt` may be stored separately, so it is treated as unknown and the next list writes it again.
    recall(fact) {
      known.set(refOf(fact), { ...knownOf(fact), reconciledAt: undefined });
      hasListed = true;
    },
    listStarted: () => void (unlisted = new Set([...known.keys(), ...failures.keys()])),
    saw(object, observation, line) {
      const metadata = readMetadata(cluster, fields(object));
      if (!metadata) return [];
      const ref = refOf(metadata);
      unlisted.delete(ref);
      return isolated(ref, () => {
        const fact = KINDS[kind].toFact(metadata, fields(object), {
          readError: errorReader(fields(object), errorText),
          history: known.get(ref)?.history,
        });
        return fact ? put(fact, observation, fields(object), line) : remove(ref);
      });
    },
    skim(line, now) {
      const bytes = maySkim ? readEventBytes(line) : undefined;
      const last = bytes && known.get(bytes.ref);
      if (!bytes || !last?.eventDigest || failures.has(bytes.ref)) return undefined;
      const { ref, reconciledAt, resourceVersion } = bytes;
      const gap = reconciledAt - (last.reconciledAt ?? Infinity);
      if (gap <= 0 || dependsOnTime(last.history?.deployments ?? {}, gap, now)) return undefined;
      if (bytes.digest() !== last.eventDigest) return undefined;
      last.reconciledAt = reconciledAt;
      return { ref, reconciledAt, resourceVersion };
    },
    sawDeleted(object, observation) {
      const metadata = readMetadata(cluster, fields(object));
      return metadata ? deleted(refOf(metadata), observation) : [];
    },
    listEnded(now) {
      const writes = [...unlisted].flatMap((ref) => deleted(ref, { now, watched: false }));
      unlisted.clear();
      hasListed = true;
      return writes;
    },
    size: () => known.size,
    unreadable: () => (failures.size > 0 ? (unreadable ??= Object.fromEntries(failures)) : undefined),
  };
}

/** The fact that a watcher would store on first seeing an object. Undefined when it is of no interest. Throws if it cannot be read. */
export function factFrom(
  cluster: string,
  kind: WatchedKind,
  object: unknown,
  now: number,
  errorText?: ErrorTextMode,
  customRules?: CustomCheck[],
): Fact | undefined {
  const tracker = createTracker(cluster, kind, errorText, customRules);
  const [write] = tracker.saw(object, { now, watched: false });
  const [why] = Object.values(tracker.unreadable() ?? {});
  if (why) throw new UserError(why);
  return write?.fact;
}
