import { ConfigFile } from '../src/config/schema.ts';
import { buildDigest } from '../src/digest/build.ts';
import { applyFact, createEngine, type Engine } from '../src/engine/engine.ts';
import { evaluate } from '../src/engine/evaluate.ts';
import { WATCHED_KINDS } from '../src/kinds/index.ts';
import { createTracker } from '../src/kinds/tracker.ts';
import { HOUR } from '../src/lib/time.ts';
import { trendDays, type Digest } from '../src/model/digest.ts';
import type { Issue } from '../src/model/issue.ts';
import { ISSUE_STAGES } from '../src/service/pipeline.ts';
import { application, appProject, argocdConfigMap, deployment } from '../test/support/objects.ts';
import type { KubeObject } from './rig/kube-client.ts';

const NOW = Date.parse('2026-03-03T08:00:00Z');
const TIMEZONE = 'Europe/Berlin';
const OPEN_BY_DAY = [null, null, 14, 13, 15, 11, 9, 9, 10, 7, 6, 6, 5];

const DRIFTED = { sync: 'OutOfSync' } as const;
const IGNORES_IMAGES = {
  ignoreDifferences: [{ group: 'apps', kind: 'Deployment', jsonPointers: ['/spec/template/spec/containers/0/image'] }],
};

/** An Application's name and project, and what is wrong with it from so many hours ago until so many. */
const APPS: [string, string, Parameters<typeof application>[1], number, number?][] = [
  ['checkout', 'payments', { health: 'Degraded' }, 3],
  ['ledger', 'payments', DRIFTED, 220],
  ['search', 'storefront', DRIFTED, 100],
  ['reports', 'data', DRIFTED, 70],
  ['catalog', 'storefront', DRIFTED, 40, 6],
  ['gateway', 'platform', { spec: IGNORES_IMAGES }, 220],
];

function fleetAt(hoursAgo: number): KubeObject[] {
  return [
    argocdConfigMap(),
    deployment('debug-proxy', { namespace: 'search' }),
    ...APPS.flatMap(([name, project, trouble, from, until = -1]) => {
      const manages = ['api', 'worker'].map((part) => deployment(`${name}-${part}`, { namespace: name }));
      const options = { project, manages, reconciledAt: NOW - hoursAgo * HOUR };
      const app = application(name, { ...options, ...(hoursAgo <= from && hoursAgo > until && trouble) });
      return [appProject(project), app, ...manages];
    }),
  ];
}

/** Plays the last ten days, hour by hour, and returns what ended. */
function play(engine: Engine): Issue[] {
  const trackers = new Map(WATCHED_KINDS.map((kind) => [kind, createTracker('prod', kind)]));
  const watches = WATCHED_KINDS.map((kind) => ({ kind, state: 'live' as const, since: 0 }));
  const ended: Issue[] = [];
  for (let hoursAgo = 240; hoursAgo >= 0; hoursAgo--) {
    const now = NOW - hoursAgo * HOUR;
    engine.cache.get('prod')!.watchStatus = { watched: true, lastEventAt: now, watches };
    for (const object of fleetAt(hoursAgo)) {
      const kind = object.kind as (typeof WATCHED_KINDS)[number];
      for (const { ref, fact } of trackers.get(kind)!.saw(object, { now, watched: hoursAgo < 240 })) {
        applyFact(engine, 'prod', kind, ref, fact);
      }
    }
    ended.push(...evaluate(engine, now, ISSUE_STAGES).flatMap((change) => change.ended ?? []));
  }
  return ended;
}

export function sampleFleetDigest(): Digest {
  const engine = createEngine(ConfigFile.parse({ clusters: [{ name: 'prod' }] }));
  const resolved = play(engine);
  const word = { by: 'payments-oncall', via: 'cli', at: NOW, severity: 'warning' } as const;
  for (const issue of engine.issueIndex.byKey.values()) {
    if (issue.subject.name === 'ledger') issue.ack = word;
    if (issue.subject.name === 'reports') issue.snooze = { ...word, by: 'data-oncall', until: NOW + 24 * HOUR };
  }
  const days = trendDays(NOW, TIMEZONE);
  const openOn = new Map(OPEN_BY_DAY.flatMap((open, index) => (open === null ? [] : [[days[index]!, open] as const])));
  const request = { from: NOW - 24 * HOUR, to: NOW, timezone: TIMEZONE, match: {} };
  return buildDigest(engine, { resolved, resolvedOverflow: false, openOn }, request);
}
