import { trackDeployments } from '../../src/deployments/track.ts';
import { applyDeployment, createTracking, markStored } from '../../src/deployments/tracking.ts';
import { progressOf, type Deployment } from '../../src/model/deployment.ts';
import { application, timestamp } from './objects.ts';
import { SECOND, START, timeline } from './timeline.ts';

const sha = (letter: string) => letter.repeat(40);
export const [A, B, C, D] = ['a', 'b', 'c', 'd'].map(sha);
export const REPO = 'https://git.example.com/acme/apps.git';

/** A timeline whose worker also tracks deployments, and stores them as JSON. `states` is all that each one has said. */
export function deploying(config = {}, objects: any[] = []) {
  const world = timeline(config, objects, { step: 5 * SECOND });
  const stored = new Map<string, string>();
  const states = new Map<string, string[]>();
  const all = (): Deployment[] => [...stored.values()].map((json) => JSON.parse(json));
  let tracking;
  let isWorking = true;

  function line(deployment) {
    const { state, cause, done, total } = progressOf(deployment);
    return `${state} ${done}/${total}${cause ? ` ${cause}` : ''}`;
  }

  function work(budget = Infinity) {
    if (!isWorking) return;
    if (tracking?.engine !== world.engine()) {
      tracking = createTracking(world.engine());
      for (const each of all()) applyDeployment(tracking, each.id, each, world.now());
    }
    const { changes, failures } = trackDeployments(tracking, world.now(), budget);
    markStored(tracking, changes);
    for (const { deployment } of changes) {
      stored.set(deployment.id, JSON.stringify(deployment));
      const said = states.get(deployment.id) ?? [];
      if (said.at(-1) !== line(deployment)) states.set(deployment.id, [...said, line(deployment)]);
    }
    if (failures.length > 0) throw new Error(JSON.stringify(failures));
    return changes;
  }

  const then =
    (act) =>
    (...args) => {
      act(...args);
      work();
    };
  work();
  return {
    world,
    now: world.now,
    work,
    all,
    states: () => [...states.values()],
    /** Each deployment as it is now. */
    lines: () =>
      all().map((each) => {
        const names = each.applications.map(({ subject }) => subject.name).sort();
        return `${each.chart ? `${each.chart} ${each.revision}` : each.revision[0]} ${line(each)} ${names.join(',')}`;
      }),
    put: then(world.put.bind(world)),
    remove: then(world.remove.bind(world)),
    relist: then(world.relist.bind(world)),
    feed: then(world.feed.bind(world)),
    restartWorker: then(world.restartWorker.bind(world)),
    reloadWatcher: then(() => world.reloadWatcher(config)),
    setWorking(state, budget?) {
      isWorking = state;
      work(budget);
    },
    wait(ms) {
      for (const end = world.now() + ms; world.now() < end;) {
        world.wait(Math.min(5 * SECOND, end - world.now()));
        work();
      }
    },
  };
}

/**
 * An Application that has deployed commit A, and the updates that Argo CD 3.4 makes to it, in the order in which it makes
 * them. `on(world)` says where they go.
 */
export function argoApp(name: string, options: any = {}) {
  const { cluster, sources, source, revision = A, ...rest } = options;
  const spec = sources
    ? { source: undefined, sources }
    : { source: { repoURL: REPO, path: name, targetRevision: 'main', ...source } };
  const at = (revisions) => (Array.isArray(revisions) ? { revisions } : { revision: revisions });
  const resource = (status, of = name) => ({ group: 'apps', kind: 'Deployment', namespace: name, name: of, status });
  const image = (tag) => `registry.example/${name}:${tag}`;
  const long = timestamp(START - 3600 * SECOND);
  let object: any = {
    ...application(name, {
      automated: { prune: true },
      reconciledAt: START - SECOND,
      ...rest,
      spec: { ...spec, ...rest.spec },
      status: {
        sync: { status: 'Synced', ...at(revision) },
        resources: [resource('Synced')],
        summary: { images: [image(1)] },
        history: [{ id: 0, ...at(revision), deployStartedAt: long, deployedAt: long }],
        ...rest.status,
      },
    }),
    cluster,
  };
  let world;
  const now = () => timestamp(world.now());

  const comparedTo = () => ({ source: object.spec.source, sources: object.spec.sources });
  object.status.sync = { ...object.status.sync, comparedTo: comparedTo() };

  const app = {
    object: () => object,
    on: (target) => ((world = target), app),
    status(status) {
      const sync = status.sync && { sync: { ...status.sync, comparedTo: comparedTo() } };
      object = { ...object, status: { ...object.status, ...status, ...sync } };
      world.put(object);
      return app;
    },
    edit(change) {
      object = { ...object, ...change(object) };
      world.put(object);
      return app;
    },
    compares: (revisions, status = 'Synced', names = [name]) =>
      app.status({
        sync: { status, ...at(revisions) },
        resources: names.map((each) => resource(status, each)),
        conditions: undefined,
        reconciledAt: now(),
      }),
    starts: (revisions, { by, ...sync }: any = {}) =>
      app.status({ operationState: undefined }).status({
        operationState: {
          phase: 'Running',
          startedAt: now(),
          operation: { initiatedBy: by ? { username: by } : { automated: true }, sync: { ...at(revisions), ...sync } },
        },
      }),
    ends({ phase = 'Succeeded', tag, result = 'configured', hooks = [], ...state }: any = {}) {
      const { operationState, history = [] } = object.status;
      const { sync, initiatedBy } = operationState.operation;
      const revisions = at(sync.revisions ?? sync.revision);
      const applied = {
        ...resource(phase === 'Succeeded' ? 'Synced' : 'SyncFailed'),
        message: `deployment.apps/${name} ${result}`,
        images: tag && [image(tag)],
      };
      const entry = {
        id: history.length,
        ...revisions,
        initiatedBy,
        deployStartedAt: operationState.startedAt,
        deployedAt: now(),
      };
      return app.status({
        history: phase === 'Succeeded' && !sync.resources && !sync.dryRun ? [...history, entry] : history,
        operationState: {
          ...operationState,
          phase,
          finishedAt: now(),
          syncResult: { ...revisions, resources: [applied, ...hooks] },
          ...state,
        },
      });
    },
    /** The comparison that follows a sync. */
    turns(health, tags?, sync?) {
      const { operationState } = object.status;
      return app.status({
        health: { status: health, lastTransitionTime: now() },
        sync: sync ?? {
          status: 'Synced',
          ...at(operationState.syncResult.revisions ?? operationState.syncResult.revision),
        },
        resources: [resource(sync?.status ?? 'Synced')],
        summary: tags ? { images: tags.map(image) } : object.status.summary,
        reconciledAt: now(),
      });
    },
    /** An automated sync, up to the start of the rollout. */
    syncs: (revisions, tag?) =>
      app.starts(revisions).compares(revisions, 'OutOfSync').ends({ tag }).turns('Progressing'),
    deploys: (revisions, tag?) => app.syncs(revisions, tag).turns('Healthy', tag && [tag]),
  };
  return app;
}

export function fleet(apps: ReturnType<typeof argoApp>[], config = {}, others: any[] = []) {
  const world = deploying(config, [...others, ...apps.map((app) => app.object())]);
  for (const app of apps) app.on(world);
  return world;
}
