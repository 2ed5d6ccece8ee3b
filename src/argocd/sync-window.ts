import { CronExpressionParser } from 'cron-parser';
import { fitsGoGlob } from '../lib/go-glob.ts';
import { MAX_CRON_LENGTH } from '../lib/schedule.ts';
import { UserError } from '../lib/user-error.ts';
import { factAt, type Cluster } from '../model/cluster.ts';
import type { ApplicationFact, SyncWindow } from '../model/facts.ts';
import { selects } from '../model/selector.ts';
import { projectOf } from './install.ts';

type WindowState = {
  /** The window that blocks auto-sync now. */
  blockedBy?: SyncWindow;
  /** When auto-sync last became possible again. */
  openedAt?: number;
  changesAt?: number;
};

/** The first run that has not ended by some time, and the end of the run before it. */
type Run = { start: number; end: number; previousEnd: number };

/** Each window is compared with every other. */
const MOST_WINDOWS = 200;

/** A cache: one window can block thousands of Applications, and cron arithmetic in a time zone is slow. */
const knownRuns = new WeakMap<SyncWindow, Run[]>();
const broken = new WeakSet<SyncWindow>();

/** Undefined for a schedule or time zone that cannot be read. */
function runAt(window: SyncWindow, at: number): Run | undefined {
  if (window.schedule.length > MAX_CRON_LENGTH)
    throw new UserError(`a sync window's schedule is longer than ${MAX_CRON_LENGTH} characters`);
  if (broken.has(window)) return undefined;
  const runs = knownRuns.get(window) ?? [];
  const known = runs.find(({ previousEnd, end }) => previousEnd <= at && at < end);
  if (known) return known;
  try {
    const { schedule, duration, timeZone } = window;
    const times = CronExpressionParser.parse(schedule, { currentDate: at - duration, tz: timeZone });
    const start = times.next().getTime();
    const run = { start, end: start + duration, previousEnd: times.prev().getTime() + duration };
    knownRuns.set(window, [run, ...runs.slice(0, 3)]);
    return run;
  } catch {
    broken.add(window);
    return undefined;
  }
}

function appliesTo({ applications, namespaces, clusters, andOperator }: SyncWindow, app: ApplicationFact): boolean {
  const { name, server, namespace } = app.destination;
  const tests: [string[], (string | undefined)[]][] = [
    [applications, [app.name]],
    // To Argo CD a missing namespace is the empty one, which "*" matches.
    [namespaces, [namespace ?? '']],
    [clusters, [name, server]],
  ];
  const results = tests
    .filter(([globs]) => globs.length > 0)
    .map(([globs, values]) =>
      values.some((value) => value !== undefined && globs.some((glob) => fitsGoGlob(glob, value))),
    );
  return results.includes(true) && !(andOperator && results.includes(false));
}

function windowsOf(app: ApplicationFact, cluster: Cluster): SyncWindow[] {
  const project = projectOf(app, cluster);
  if (!project) return [];
  const globals = (factAt(cluster, 'ConfigMap', project.namespace, 'argocd-cm')?.globalProjects ?? [])
    .filter(({ selector }) => selects(selector, project.labels))
    .map(({ name }) => factAt(cluster, 'AppProject', project.namespace, name));
  return [project, ...globals].flatMap((each) => each?.windows ?? []).filter((window) => appliesTo(window, app));
}

/** An active deny blocks. Otherwise, if there are allow windows, one of them must be active. */
function blockerAt(windows: SyncWindow[], at: number): SyncWindow | undefined {
  const isActive = (window: SyncWindow): boolean => (runAt(window, at)?.start ?? Infinity) <= at;
  const allows = windows.filter(({ kind }) => kind === 'allow');
  const deny = windows.find((window) => window.kind === 'deny' && isActive(window));
  return deny ?? (allows.some(isActive) ? undefined : allows[0]);
}

export function windowStateOf(app: ApplicationFact, cluster: Cluster, now: number): WindowState {
  const applying = windowsOf(app, cluster);
  if (applying.length > MOST_WINDOWS) throw new UserError(`over ${MOST_WINDOWS} sync windows apply to it`);
  const windows = applying.filter((window) => runAt(window, now));
  if (windows.length === 0) return {};
  const edges = windows.flatMap((window) => Object.values(runAt(window, now) ?? {}) as number[]);
  const blockedBy = blockerAt(windows, now);
  const past = blockedBy ? [] : [...new Set(edges)].filter((edge) => edge <= now).sort((a, b) => b - a);
  return {
    blockedBy,
    openedAt: past.find((edge) => blockerAt(windows, edge - 1)),
    changesAt: Math.min(...edges.filter((edge) => edge > now)),
  };
}
