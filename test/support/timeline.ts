import { parse, stringify } from 'yaml';
import { ConfigFile } from '../../src/config/schema.ts';
import { applyAction } from '../../src/engine/acknowledgements.ts';
import { applyFact, applyIssue, createEngine, notCheckedBy } from '../../src/engine/engine.ts';
import { evaluate, hasWork } from '../../src/engine/evaluate.ts';
import type { Budget } from '../../src/engine/schedule.ts';
import { WATCHED_KINDS } from '../../src/kinds/index.ts';
import { createTracker } from '../../src/kinds/tracker.ts';
import { notifyOptionsFor } from '../../src/model/acknowledgement.ts';
import { decide, lastSentAfter } from '../../src/notify/decide.ts';
import { ISSUE_STAGES } from '../../src/service/pipeline.ts';
import { seenByReceiver } from '../../src/views/team.ts';
import { timestamp } from './objects.ts';

export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const START = Date.parse('2026-03-02T09:00:00Z');

const ROUND = 3 * MINUTE;

/**
 * The pure core on simulated time, fed with Kubernetes objects. `told` is everything that a receiver would get.
 * A working Argo CD compares each Application every three minutes, unless it is frozen.
 */
export function timeline(
  config = {},
  objects: any[] = [],
  { step = 20 * SECOND, budget }: { step?: number; budget?: Budget } = {},
) {
  // The config loader reads every scalar as text.
  const load = (typed) => ConfigFile.parse(parse(stringify(typed), { schema: 'failsafe' }));
  let settings = load(config);
  const names = settings.clusters.map(({ name }) => name);
  const trackers = new Map(
    names.flatMap((name) =>
      WATCHED_KINDS.map(
        (kind) => [`${name} ${kind}`, createTracker(name, kind, settings.errorText, settings.customRules)] as const,
      ),
    ),
  );
  const live = new Map<string, { cluster: string; object: any }>();
  const facts = new Map<string, [string, any, string, any]>();
  const frozen = new Set<string>();
  const watchStates = new Map<string, string>();
  const watchesJson = new WeakMap<object, string>();
  const lastSent = new Map<string, any>();
  const waiting = new Map<string, any>();
  const resolved: any[] = [];
  const told: { at: number; to: string; did: string; issue: any }[] = [];
  let engine = createEngine(settings);
  let now = START;
  let watching = true;
  let working = true;

  function store(cluster, kind, writes) {
    for (const { ref, fact } of writes) {
      // Through JSON, as through Redis.
      const row: [string, any, string, any] = [cluster, kind, ref, fact && JSON.parse(JSON.stringify(fact))];
      facts.set(`${cluster} ${kind} ${ref}`, row);
      applyFact(engine, ...row);
    }
  }

  const idOf = (object, cluster) => `${cluster} ${object.kind} ${object.metadata.namespace} ${object.metadata.name}`;

  function put(object, cluster = names[0], watched = true) {
    live.set(idOf(object, cluster), { cluster, object });
    const tracker = trackers.get(`${cluster} ${object.kind}`)!;
    if (watching) store(cluster, object.kind, tracker.saw(object, { now, watched }));
  }

  function deliver(whole) {
    waiting.delete(whole.id);
    for (const to of whole.receivers) {
      const { issue, isFormer } = seenByReceiver(whole, to, true);
      for (;;) {
        const before = lastSent.get(`${to} ${issue.id}`);
        const notifyOptions = notifyOptionsFor(issue, to);
        const decision = decide(issue, before, { canEdit: true, notifyOptions, isUnrouted: isFormer }, now);
        if (decision.do === 'wait') waiting.set(issue.id, whole);
        if (decision.do === 'skip' || decision.do === 'wait') break;
        lastSent.set(`${to} ${issue.id}`, lastSentAfter(issue, before, decision, notifyOptions, now));
        told.push({ at: now, to, did: issue.resolution ?? decision.do, issue });
      }
    }
  }

  function runWorker() {
    if (!working) return;
    for (const cluster of engine.cache.values()) {
      const watches = WATCHED_KINDS.map((kind) => ({
        kind,
        state: watchStates.get(`${cluster.name} ${kind}`) ?? 'live',
        since: Number(watchStates.get(`${cluster.name} ${kind} since`) ?? START),
        unreadable: trackers.get(`${cluster.name} ${kind}`)!.unreadable(),
      }));
      // As in the mirror, watches that have not changed stay the same array.
      const json = JSON.stringify(watches);
      const kept =
        watchesJson.get(cluster.watchStatus.watches) === json ? cluster.watchStatus.watches : JSON.parse(json);
      watchesJson.set(kept, json);
      cluster.watchStatus = { watched: watching, lastEventAt: now, watches: kept };
    }
    do {
      for (const { live: issue, ended } of evaluate(engine, now, ISSUE_STAGES, budget)) {
        if (ended) resolved.push(ended);
        for (const each of [ended, issue]) if (each) deliver(each);
      }
    } while (hasWork(engine));
    for (const issue of Array.from(waiting.values())) deliver(issue);
  }

  function reconcile() {
    for (const { cluster, object } of live.values()) {
      if (object.kind !== 'Application' || frozen.has(object.metadata.name)) continue;
      if (!(now - Date.parse(object.status?.reconciledAt) >= ROUND)) continue;
      put({ ...object, status: { ...object.status, reconciledAt: timestamp(now) } }, cluster);
    }
  }

  for (const object of objects) put(object, object.cluster, false);
  runWorker();

  return {
    told,
    resolved,
    now: () => now,
    engine: () => engine,
    issues: () => [...engine.issueIndex.byKey.values()],
    issue: (reason) => [...engine.issueIndex.byKey.values()].find((issue) => issue.reason === reason),
    notChecked: () => notCheckedBy(engine),
    /** What people hear: posts, follow-ups and endings, but not silent edits. */
    heard: () =>
      told
        .filter(({ did }) => did !== 'update')
        .map(
          ({ at, did, issue }) => `${Math.floor((at - START) / MINUTE)}m ${did} ${issue.reason} ${issue.subject.name}`,
        ),
    put(...changed) {
      for (const object of changed) put(object, object.cluster);
      runWorker();
    },
    /** Replaces top-level fields of an Application's status. */
    status(name, status) {
      const { cluster, object } = [...live.values()].find(
        ({ object }) => object.kind === 'Application' && object.metadata.name === name,
      )!;
      put({ ...object, status: { ...object.status, ...status } }, cluster);
      runWorker();
    },
    remove(object, cluster = object.cluster ?? names[0]) {
      live.delete(idOf(object, cluster));
      const tracker = trackers.get(`${cluster} ${object.kind}`)!;
      if (watching) store(cluster, object.kind, tracker.sawDeleted(object, { now, watched: true }));
      runWorker();
    },
    wait(ms) {
      for (const end = now + ms; now < end;) {
        now = Math.min(end, now + step);
        reconcile();
        runWorker();
      }
    },
    /** A person acts on every live issue of a subject, in the channel of `teams` if they are given. */
    act(name, action, by = 'dana', teams?) {
      for (const before of [...engine.issueIndex.byKey.values()].filter(({ subject }) => subject.name === name)) {
        const issue = { ...applyAction(before, action, { by, via: 'cli' }, now, teams), version: before.version + 1 };
        applyIssue(engine, issue.key, issue);
        deliver(issue);
      }
      runWorker();
    },
    freeze: (...apps) => apps.forEach((name) => frozen.add(name)),
    unfreeze: (...apps) => apps.forEach((name) => frozen.delete(name)),
    feed(kind, state, cluster = names[0]) {
      watchStates.set(`${cluster} ${kind}`, state).set(`${cluster} ${kind} since`, String(now));
      runWorker();
    },
    stopWatching: () => void (watching = false),
    relist() {
      watching = true;
      for (const tracker of trackers.values()) tracker.listStarted();
      for (const { cluster, object } of live.values()) put(object, cluster, false);
      for (const [name, tracker] of trackers) store(name.split(' ')[0], name.split(' ')[1], tracker.listEnded(now));
      runWorker();
    },
    /** While no worker runs, facts still arrive. */
    setWorking(state) {
      working = state;
      runWorker();
    },
    /** A new watcher under another config, which carries on from what was stored and lists again. */
    reloadWatcher(next) {
      const { errorText, customRules } = load(next);
      for (const name of names)
        for (const kind of WATCHED_KINDS)
          trackers.set(`${name} ${kind}`, createTracker(name, kind, errorText, customRules));
      for (const [cluster, kind, , fact] of facts.values()) if (fact) trackers.get(`${cluster} ${kind}`)!.recall(fact);
      this.relist();
    },
    /** A new worker, with only what was stored, and under another config if one is given. */
    restartWorker(next?: object) {
      if (next) settings = load(next);
      const issues = JSON.parse(JSON.stringify([...engine.issueIndex.byKey.values()]));
      engine = { ...createEngine(settings), recoveries: new Map(JSON.parse(JSON.stringify([...engine.recoveries]))) };
      for (const row of facts.values()) applyFact(engine, ...row);
      for (const issue of issues) applyIssue(engine, issue.key, issue);
      runWorker();
    },
  };
}
